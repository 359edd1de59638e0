// Divides a run of digits into groups from the right: 1234567 into 1, 234 and 567.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class DigitGroups {
 public:
  DigitGroups(CodePointMap<uint8_t> digits, size_t size) : digits_(digits), size_(size) {}

  // Calls `found(begin, end)` for each group of a match. The compiler has made sure that a match
  // which starts with a digit holds only digits. Any other match is one group.
  template <typename Found>
  void divide(Bytes text, size_t begin, size_t end, Found found) const {
    if (begin == end || !digits_[utf8::read(&text[begin]).code]) return found(begin, end);
    size_t remaining = std::count_if(&text[begin], text.data() + end,
                                     [](uint8_t byte) { return !utf8::is_continuation(byte); });
    InterruptCheck interrupts(begin);
    for (size_t at = begin; at < end; interrupts.reach(at)) {
      at += utf8::length_from_lead(text[at]);
      if (--remaining % size_ == 0) found(std::exchange(begin, at), at);
    }
  }

 private:
  CodePointMap<uint8_t> digits_;
  size_t size_;
};

}  // namespace tokenloom
