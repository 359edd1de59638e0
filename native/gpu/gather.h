// From a chunk's scattered slots to ragged rows.
#pragma once

#include "chunk.h"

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
  Chunk chunk;
  RowRanks tokens, words, chars;

  TOKENLOOM_DEVICE void run(int64_t row) const {
    rank(tokens, row, 0);
    if (!chunk.aligned()) return;
    rank(words, row, 1);
    rank(chars, row, 2);
  }

  TOKENLOOM_DEVICE void rank(const RowRanks& counted, int64_t row, int which) const {
    if (row == 0) chunk.summary->counts[which] = counted.ranks.before(chunk.own_end);
    const int64_t offset = chunk.offsets[row];
    if (offset < chunk.origin + chunk.own_begin || offset > chunk.origin + chunk.own_end) return;
    counted.splits[row] = counted.ranks.before(offset - chunk.origin);
  }
};

// A thread for each span. The outputs hold this chunk's tokens alone.
struct GatherTokens {
  Chunk chunk;
  RowRanks tokens, words, chars;
  uint32_t* ids;
  Span* spans;
  int32_t* word_ids;

  TOKENLOOM_DEVICE void run(int64_t span) const {
    const uint32_t first = span * kSpanBytes;
    int64_t out = tokens.ranks.before(first) - tokens.ranks.carried;
    for (uint32_t bits = chunk.tokens.words[span]; bits != 0; bits &= bits - 1, ++out) {
      const uint32_t slot = first + __ffs(bits) - 1;
      if (!chunk.owns(slot)) continue;
      ids[out] = chunk.slots[slot];
      if (!chunk.aligned()) continue;
      const int64_t row = row_at(chunk.offsets, chunk.rows, chunk.origin + slot);
      const Span bytes = chunk.slot_spans[slot];
      spans[out] = {chars.within(row, bytes.start), chars.within(row, bytes.end)};
      word_ids[out] = words.within(row, slot + 1) - 1;
    }
  }
};

}  // namespace tokenloom::gpu
