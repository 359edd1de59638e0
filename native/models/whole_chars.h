// Lets byte-level BPE start from a whole character instead of its bytes, where that is exact.
//
// While a character is still in parts, one of its own merges is always waiting, so only a merge of
// lower rank can cross its edge. Its entry names the neighbouring bytes with which such a merge
// exists. Beside any other bytes it is bound to become whole, and leaving out its own merges does
// not change the order of the rest. Built by builders/whole_char_builder.cpp.
#pragma once

#include "kernels/utf8.h"
#include "lookups.h"

namespace tokenloom {

struct ByteSet {
  uint64_t bits[4];

  bool has(uint8_t byte) const { return bits[byte / 64] >> (byte % 64) & 1; }
  void add(uint8_t byte) { bits[byte / 64] |= uint64_t{1} << (byte % 64); }
  auto operator<=>(const ByteSet&) const = default;
};

struct WholeChar {
  uint32_t entry;  // One more than its id; 0 if its bytes do not merge into one token.
  uint16_t unsafe_before;
  uint16_t unsafe_after;
};

class WholeChars {
 public:
  explicit WholeChars(const Tables& tables) : sets_(tables.array<ByteSet>("sets")) {
    chars_ = take_map<WholeChar>(tables, "chars", [&](WholeChar c) {
      return c.entry <= kIdLimit && std::max(c.unsafe_before, c.unsafe_after) < sets_.size();
    });
  }

  // The id of the character at `at`, or kNoId if it must start as bytes.
  uint32_t find(Bytes word, size_t at, utf8::Char character) const {
    const WholeChar whole = chars_[character.code];
    const size_t end = at + character.bytes;
    const bool unsafe = (at > 0 && sets_[whole.unsafe_before].has(word[at - 1])) ||
                        (end < word.size() && sets_[whole.unsafe_after].has(word[end]));
    return unsafe ? kNoId : whole.entry - 1;
  }

 private:
  std::span<const ByteSet> sets_;
  CodePointMap<WholeChar> chars_;
};

}  // namespace tokenloom
