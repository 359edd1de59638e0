// A change to a whole text, made as the text arrives in parts.
#pragma once

#include <string>
#include <string_view>

#include "base/tables.h"

namespace tokenloom::decode {

// Either replaces every occurrence of a pattern, or strips some from the two ends.
class Edit {
 public:
  // What an edit remembers of one text.
  struct Progress {
    std::string held;     // The end of the text so far, if it may be the start of a match.
    size_t stripped = 0;  // Occurrences stripped from the start. Set to the limit when done.
  };

  explicit Edit(const Tables& tables);

  bool strips() const { return strips_; }

  // Turns the next part of the input into the next part of the output. Both are whole characters.
  void apply(std::string& part, Progress& progress, bool is_last) const;

 private:
  // Each returns how many bytes at the end of `part` are undecided. They are dropped if the text
  // ends there, and otherwise held for the next part.
  size_t replace(std::string& part, bool is_last) const;
  size_t strip(std::string& part, size_t& stripped) const;

  size_t find(std::string_view text, size_t from) const;

  bool strips_;
  std::string_view pattern_;  // Not empty.
  std::string_view content_;
  size_t anchor_;  // Which byte of the pattern to search for.
  size_t most_at_start_ = 0;
  size_t most_at_end_ = 0;
};

}  // namespace tokenloom::decode
