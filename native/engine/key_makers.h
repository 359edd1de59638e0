// Making the keys of a block of fragments, to look them up in the seed table.
#pragma once

#include "engine/fragment_key.h"

namespace tokenloom {

struct KeyBlock {
  static constexpr uint32_t kFragments = 64;

  alignas(64) uint64_t lows[kFragments];
  uint64_t highs[kFragments];
  uint64_t slots[kFragments];  // Each key's hash, shifted right.

  FragmentKey key(size_t i) const { return {lows[i], highs[i]}; }
};

// Fragment i is text[bounds[i], bounds[i + 1]). The 128 bytes from each one's start must be
// readable. A short fragment gets its key with a context of 0, and any other one kNeverStored.
using KeyMaker = void(const uint8_t* text, const uint32_t* bounds, size_t count, int shift,
                      KeyBlock& out);

KeyMaker make_keys_scalar, make_keys_avx2, make_keys_avx512;

}  // namespace tokenloom
