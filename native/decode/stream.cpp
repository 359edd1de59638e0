#include "decode/stream.h"

#include <utility>

#include "decode/characters.h"

namespace tokenloom::decode {

Stream::Stream(const Decoder& decoder, const Options& options, std::span<const int64_t> prompt,
               const std::vector<std::string>& stops)
    : writer_(decoder, options), stops_(stops) {
  writer_.feed(prompt);
  writer_.take();
  prompt_end_ = Writer(writer_).finish();
}

std::string_view Stream::push(std::span<const int64_t> ids) {
  if (std::exchange(is_flushed_, false)) stops_.start_new_text();
  if (ids.size() == 1) return pass(writer_.step(ids[0]), /*is_last=*/false);
  writer_.feed(ids);
  return pass(writer_.take(), /*is_last=*/false);
}

std::string_view Stream::flush() {
  if (std::exchange(is_flushed_, true)) return {};
  const std::string_view rest = pass(writer_.finish(), /*is_last=*/true);
  prompt_end_.clear();
  return rest;
}

std::string_view Stream::pass(std::string_view text, bool is_last) {
  if (!prompt_end_.empty()) text = without_prompt(text);
  return stops_.has_stops() ? stops_.pass(text, is_last) : text;
}

// New ids can change the end of the prompt's text: clean-up may delete its spaces, and its last
// bytes may become a character. What they leave as it was is dropped, and the rest is new text.
std::string_view Stream::without_prompt(std::string_view text) {
  while (!text.empty() && !prompt_end_.empty()) {
    const size_t size = read_character(text).size;
    if (prompt_end_.starts_with(text.substr(0, size))) {
      prompt_end_.erase(0, size);
      text.remove_prefix(size);
    } else if (prompt_end_.starts_with(' ')) {
      prompt_end_.erase(0, 1);
    } else {
      prompt_end_.clear();
    }
  }
  return text;
}

}  // namespace tokenloom::decode
