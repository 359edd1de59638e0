// Splits after every so many characters.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class FixedLength {
 public:
  explicit FixedLength(const Tables& tables) : length_(tables.integer("length", 1, INT64_MAX)) {}

  void split(Bytes text, size_t base, Buffer<ByteRange>& out) const {
    InterruptCheck interrupts;
    for (size_t at = 0; at < text.size(); interrupts.reach(at)) {
      const size_t begin = at;
      for (int64_t i = 0; i < length_ && at < text.size(); ++i) {
        at += utf8::length_from_lead(text[at]);
      }
      out.push_back({base + begin, base + at});
    }
  }

 private:
  int64_t length_;
};

}  // namespace tokenloom
