// Two characters that stand side by side in no token can never be joined, so BPE can merge the text
// on each side of them apart. That turns a clause of Chinese into many short runs.
#pragma once

#include "base/hash.h"

namespace tokenloom {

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

}  // namespace tokenloom
