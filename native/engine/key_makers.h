// Making the cache keys of a block of fragments.
#pragma once

#include "engine/fragment_key.h"

namespace tokenloom {

struct KeyBlock {
  static constexpr uint32_t kFragments = 64;

  alignas(64) uint64_t lows[kFragments];
  uint64_t highs[kFragments];
  uint64_t places[kFragments];  // In the cache.

  FragmentKey key(size_t i) const { return {lows[i], highs[i]}; }
};

struct KeyRecipe {
  const FragmentKey::Shapes& shapes;
  KeyPlaces places;
};

// Fragment i is text[bounds[i], bounds[i + 1]). The 128 bytes from each fragment's start must be
// readable.
using KeyMaker = void(const uint8_t* text, const uint32_t* bounds, size_t count,
                      const KeyRecipe& recipe, KeyBlock& out);

KeyMaker make_keys_scalar, make_keys_avx2, make_keys_avx512;

}  // namespace tokenloom
