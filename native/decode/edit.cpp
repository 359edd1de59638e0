#include "decode/edit.h"

#include <algorithm>

#include "decode/characters.h"

namespace tokenloom::decode {

Edit::Edit(const Tables& tables)
    : strips_(tables.has("most_at_start")), pattern_(tables.text("pattern")) {
  tables.require(!pattern_.empty() && is_utf8(pattern_), "pattern");
  // Spaces and letters are common in text, so any other byte is found with fewer false starts.
  anchor_ =
      std::min(pattern_.find_first_not_of(" abcdefghijklmnopqrstuvwxyz"), pattern_.size() - 1);
  if (strips_) {
    most_at_start_ = tables.integer("most_at_start", 0, INT64_MAX);
    most_at_end_ = tables.integer("most_at_end", 0, INT64_MAX);
  } else {
    content_ = tables.text("content");
    tables.require(is_utf8(content_), "content");
  }
}

void Edit::apply(std::string& part, Progress& progress, bool is_last) const {
  if (!progress.held.empty()) {
    part.insert(0, progress.held);
    progress.held.clear();
  }
  const size_t undecided = strips_ ? strip(part, progress.stripped) : replace(part, is_last);
  if (is_last) progress.stripped = 0;
  if (undecided == 0) return;
  if (!is_last) progress.held.assign(part, part.size() - undecided);
  part.resize(part.size() - undecided);
}

size_t Edit::replace(std::string& part, bool is_last) const {
  size_t unmatched = part.size();  // The bytes after the last match.
  if (size_t match = find(part, 0); match != part.npos) {
    std::string replaced;
    replaced.reserve(part.size());
    size_t done = 0;
    for (; match != part.npos; match = find(part, done)) {
      replaced.append(part, done, match - done).append(content_);
      done = match + pattern_.size();
    }
    unmatched -= done;
    part.assign(replaced.append(part, done));
  }
  size_t begun = is_last ? 0 : std::min(unmatched, pattern_.size() - 1);
  while (begun > 0 &&
         !(part[part.size() - begun] == pattern_[0] && part.ends_with(pattern_.substr(0, begun)))) {
    --begun;
  }
  return begun;
}

size_t Edit::strip(std::string& part, size_t& stripped) const {
  std::string_view rest = part;
  for (; stripped < most_at_start_ && rest.starts_with(pattern_); ++stripped) {
    rest.remove_prefix(pattern_.size());
  }
  if (!rest.empty()) stripped = most_at_start_;
  part.erase(0, part.size() - rest.size());

  rest = part;
  for (size_t count = 0; count < most_at_end_ && rest.ends_with(pattern_); ++count) {
    rest.remove_suffix(pattern_.size());
  }
  return part.size() - rest.size();
}

size_t Edit::find(std::string_view text, size_t from) const {
  for (size_t at = from + anchor_; (at = text.find(pattern_[anchor_], at)) != text.npos; ++at) {
    const size_t start = at - anchor_;
    if (text[start] == pattern_[0] && text.substr(start).starts_with(pattern_)) return start;
  }
  return text.npos;
}

}  // namespace tokenloom::decode
