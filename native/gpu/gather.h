// From a tile's scattered slots to ragged rows.
#pragma once

#include "tile.h"

namespace tokenloom::gpu {

// A bitmap's ranks, and what they are at the start of each row and at the column's end.
struct RowRanks {
  Ranks ranks;
  int64_t* splits;  // Null if this bitmap is not in use.

  TOKENLOOM_DEVICE int32_t within(int64_t row, uint32_t at) const {
    return static_cast<int32_t>(ranks.before(at) - splits[row]);
  }
};

// A thread for each offset.
struct RankRows {
  Tile tile;
  RowRanks tokens, words, chars;

  TOKENLOOM_DEVICE void run(int64_t row) const {
    rank(tokens, row, 0);
    if (!tile.aligned()) return;
    rank(words, row, 1);
    rank(chars, row, 2);
  }

  TOKENLOOM_DEVICE void rank(const RowRanks& counted, int64_t row, int which) const {
    if (row == 0) tile.summary->counts[which] = counted.ranks.before(tile.own_end);
    const int64_t offset = tile.offsets[row];
    if (offset < tile.origin + tile.own_begin || offset > tile.origin + tile.own_end) return;
    counted.splits[row] = counted.ranks.before(offset - tile.origin);
  }
};

// A thread for each stripe. The outputs hold this tile's tokens alone.
struct GatherTokens {
  Tile tile;
  RowRanks tokens, words, chars;
  uint32_t* ids;
  Span* spans;
  int32_t* word_ids;

  TOKENLOOM_DEVICE void run(int64_t stripe) const {
    const uint32_t first = stripe * kStripeBytes;
    int64_t out = tokens.ranks.before(first) - tokens.ranks.carried;
    for (uint32_t bits = tile.tokens.words[stripe]; bits != 0; bits &= bits - 1, ++out) {
      const uint32_t slot = first + __ffs(bits) - 1;
      if (!tile.owns(slot)) continue;
      ids[out] = tile.slots[slot];
      if (!tile.aligned()) continue;
      const int64_t row = row_at(tile.offsets, tile.rows, tile.origin + slot);
      const Span bytes = tile.slot_spans[slot];
      spans[out] = {chars.within(row, bytes.start), chars.within(row, bytes.end)};
      word_ids[out] = words.within(row, slot + 1) - 1;
    }
  }
};

}  // namespace tokenloom::gpu
