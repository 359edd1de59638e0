// Divides text into parts that each fit a number of tokens when they are tokenized alone.
#pragma once

#include "budget/boundaries.h"
#include "budget/ruler.h"

namespace tokenloom::budget {

// In code points.
struct Part {
  uint32_t begin, end;
  size_t tokens;
};

// The longest start of the text that fits and splits no cluster, or the longest such end.
Part truncate(const Counter& counter, const BoundaryRules& rules, const Source& text, size_t limit,
              bool keeps_end);

// A code point that has more tokens than a chunk may.
struct DoesNotFit {
  uint32_t place, code;
  size_t tokens;
};

// Parts that cover the text, each of which shares at most `overlap` tokens with the one before.
// Throws DoesNotFit.
std::vector<Part> chunk(const Counter& counter, const BoundaryRules& rules, const Source& text,
                        size_t limit, size_t overlap);

}  // namespace tokenloom::budget
