// Making the cache keys of a block of chunks.
#pragma once

#include "engine/chunk_key.h"

namespace tokenloom {

struct KeyBlock {
  static constexpr uint32_t kChunks = 64;

  alignas(64) uint64_t lows[kChunks];
  uint64_t highs[kChunks];
  uint64_t places[kChunks];  // In the cache.

  ChunkKey key(size_t i) const { return {lows[i], highs[i]}; }
};

struct KeyRecipe {
  const ChunkKey::Shapes& shapes;
  KeyPlaces places;
};

// Chunk i is text[bounds[i], bounds[i + 1]). The 128 bytes from each chunk's start must be
// readable.
using KeyMaker = void(const uint8_t* text, const uint32_t* bounds, size_t count,
                      const KeyRecipe& recipe, KeyBlock& out);

KeyMaker make_keys_scalar, make_keys_avx2, make_keys_avx512;

}  // namespace tokenloom
