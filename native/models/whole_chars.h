// Lets byte-level BPE start from a whole character instead of its bytes, where that is exact.
//
// While a character is still in parts, one of its own merges is always waiting, so only a merge of
// lower rank can cross its edge. Its entry names the neighbouring bytes with which such a merge
// exists. Beside any other bytes it is bound to become whole, and leaving out its own merges does
// not change the order of the rest.
//
// Built by builders/whole_char_builder.cpp.
#pragma once

#include <array>

#include "base/lookups.h"
#include "shared/utf8.h"

namespace tokenloom {

// Not zero for its members. Bits would be smaller, but take twice the instructions to read.
using ByteSet = std::array<uint8_t, 256>;

struct WholeChar {
  uint32_t entry;  // One more than its id; 0 if its bytes do not merge into one token.
  uint16_t unsafe_before;
  uint16_t unsafe_after;
};

class WholeChars {
 public:
  // Stands for the byte before a word. No character ends with it.
  static constexpr uint8_t kNothingBefore = 0xFF;

  explicit WholeChars(const Tables& tables)
      : sets_(tables.array<ByteSet>("sets")),
        joined_bytes_(tables.array<uint8_t>("joined_bytes", 256 * 256 / 8).data()) {
    chars_ = take_map<WholeChar>(tables, "chars", [&](WholeChar c) {
      return c.entry <= kIdLimit && std::max(c.unsafe_before, c.unsafe_after) < sets_.size();
    });
  }

  // The character's id between these two bytes, or kNoId if it must start as bytes.
  uint32_t find(uint8_t before, uint32_t code, uint8_t after) const {
    const WholeChar& whole = chars_.at(code);
    const bool unsafe = sets_[whole.unsafe_before][before] | sets_[whole.unsafe_after][after];
    return unsafe ? kNoId : whole.entry - 1;
  }

  // Whether some merge joins a token that ends with one byte to a token that starts with the other.
  bool may_join(uint8_t left, uint8_t right) const {
    return joined_bytes_[left * 32 + right / 8] >> right % 8 & 1;
  }

 private:
  std::span<const ByteSet> sets_;
  const uint8_t* joined_bytes_;
  CodePointMap<WholeChar> chars_;
};

}  // namespace tokenloom
