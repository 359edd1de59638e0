// The text of a row as it is generated: what follows a prompt, up to a stop string.
#pragma once

#include "decode/stop_finder.h"
#include "decode/writer.h"

namespace tokenloom::decode {

// Every text that it returns is valid UTF-8, and lasts until the next call.
class Stream {
 public:
  // The prompt's ids are the start of the first row, but their text is not returned.
  Stream(const Decoder& decoder, const Options& options, std::span<const int64_t> prompt,
         const std::vector<std::string>& stops);

  // The new text that no later id can change. The ids must be inside the vocabulary.
  std::string_view push(std::span<const int64_t> ids);

  // The rest of the row's text. The next push starts a new row.
  std::string_view flush();

  // Which stop string ended the row. It stays known after `flush`, until the next row starts.
  std::optional<size_t> stop() const { return stops_.found(); }

 private:
  std::string_view pass(std::string_view text, bool is_last);
  std::string_view without_prompt(std::string_view text);

  Writer writer_;
  StopFinder stops_;
  std::string prompt_end_;  // The end of the prompt's own text, which the writer still holds back.
  bool is_flushed_ = false;
};

}  // namespace tokenloom::decode
