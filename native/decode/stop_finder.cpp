#include "decode/stop_finder.h"

#include <algorithm>
#include <stdexcept>

#include "decode/characters.h"

namespace tokenloom::decode {

StopFinder::Stop::Stop(std::string stop) : text(std::move(stop)), borders(text.size()) {
  if (text.empty() || !is_utf8(text)) throw std::invalid_argument("a stop string must be text");
  for (size_t i = 1; i < text.size(); ++i) borders[i] = extend(borders[i - 1], text[i]);
}

size_t StopFinder::Stop::extend(size_t size, char byte) const {
  while (size > 0 && text[size] != byte) size = borders[size - 1];
  return size + (text[size] == byte);
}

StopFinder::StopFinder(const std::vector<std::string>& stops)
    : stops_(stops.begin(), stops.end()) {}

std::string_view StopFinder::pass(std::string_view part, bool is_last) {
  if (found_) return {};
  text_.erase(0, passed_).append(part);
  passed_ = search(text_.size() - part.size());
  if (is_last && !found_) passed_ = text_.size();
  return {text_.data(), passed_};
}

void StopFinder::start_new_text() {
  for (Stop& stop : stops_) stop.matched = 0;
  found_.reset();
  passed_ = text_.size();
}

// Reads text_ from `from`. Returns where a stop string starts, or else where one still may.
size_t StopFinder::search(size_t from) {
  for (size_t at = from; at < text_.size(); ++at) {
    for (Stop& stop : stops_) {
      stop.matched = stop.extend(stop.matched, text_[at]);
      if (stop.matched < stop.text.size()) continue;
      found_ = &stop - stops_.data();
      return at + 1 - stop.matched;
    }
  }
  size_t longest = 0;
  for (const Stop& stop : stops_) longest = std::max(longest, stop.matched);
  return text_.size() - longest;
}

}  // namespace tokenloom::decode
