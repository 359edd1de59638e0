// Lets byte-level BPE start from a whole character instead of its bytes, where that is exact.
//
// While a character is still in parts, one of its own merges is always waiting, so only a merge of
// lower rank can cross its edge. Its entry names the neighbouring bytes with which such a merge
// exists. Beside any other bytes it is bound to become whole, and leaving out its own merges does
// not change the order of the rest.
//
// Two whole characters that stand side by side in no token can never be joined, so a word falls
// into short runs there. Built by builders/whole_char_builder.cpp.
#pragma once

#include <array>

#include "base/hash.h"
#include "base/lookups.h"
#include "shared/utf8.h"

namespace tokenloom {

// Not zero for its members. Bits would be smaller, but take twice the instructions to read.
using ByteSet = std::array<uint8_t, 256>;

// A Bloom filter of pairs of characters. Its size is fixed, which makes it quicker to read.
struct Neighbours {
  static constexpr int kWordBits = 13;

  uint64_t words[1 << kWordBits];

  void add(uint32_t left, uint32_t right) {
    const uint64_t hash = hash_of(left, right);
    words[word_of(hash)] |= uint64_t{1} << bit_of(hash, 1) | uint64_t{1} << bit_of(hash, 2);
  }

  bool may_have(uint32_t left, uint32_t right) const {
    const uint64_t hash = hash_of(left, right), word = words[word_of(hash)];
    return word >> bit_of(hash, 1) & word >> bit_of(hash, 2) & 1;
  }

 private:
  static uint64_t hash_of(uint64_t left, uint64_t right) { return (left << 21 | right) * kOddA; }
  static size_t word_of(uint64_t hash) { return hash >> (64 - kWordBits); }
  static int bit_of(uint64_t hash, int which) { return hash >> (64 - kWordBits - 6 * which) & 63; }
};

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
        neighbours_(tables.array<Neighbours>("neighbours", 1).data()) {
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

  bool may_join(uint32_t left_code, uint32_t right_code) const {
    return neighbours_->may_have(left_code, right_code);
  }

 private:
  std::span<const ByteSet> sets_;
  const Neighbours* neighbours_;
  CodePointMap<WholeChar> chars_;
};

}  // namespace tokenloom
