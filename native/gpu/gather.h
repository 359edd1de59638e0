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
    rank(tokens, row, tile.summary->tokens);
    if (!tile.aligned()) return;
    rank(words, row, tile.summary->words);
    rank(chars, row, tile.summary->chars);
  }

  TOKENLOOM_DEVICE void rank(const RowRanks& counted, int64_t row, int64_t& total) const {
    if (row == 0) total = counted.ranks.before(tile.own_end);
    const int64_t offset = tile.offsets[row];
    if (offset < tile.origin + tile.own_begin || offset > tile.origin + tile.own_end) return;
    counted.splits[row] = counted.ranks.before(offset - tile.origin);
  }
};

// Where tokens go. If the CPU has redone some rows, the kernels' tokens fall into stretches: those
// of the redone rows are dropped, and those between them move to make room.
struct Placement {
  static constexpr int64_t kDropped = -1;

  int32_t* ids;
  Span* spans;  // These two are null unless aligning.
  int32_t* word_ids;
  int64_t first;           // The number of the first token that this launch places.
  const int64_t* starts;   // The number of each stretch's first token. Null if nothing moves.
  const int64_t* targets;  // Where that token goes, or kDropped.
  int64_t stretches;

  TOKENLOOM_DEVICE int64_t operator[](int64_t token) const {
    const int64_t number = first + token;
    if (!starts) return number;
    const int64_t stretch = row_at(starts, stretches, number);
    return targets[stretch] == kDropped ? kDropped : targets[stretch] + number - starts[stretch];
  }
};

// A thread for each stripe.
struct GatherTokens {
  Tile tile;
  RowRanks tokens, words, chars;
  Placement to;

  TOKENLOOM_DEVICE void run(int64_t stripe) const {
    const uint32_t first = stripe * kStripeBytes;
    int64_t token = tokens.ranks.before(first) - tokens.ranks.carried;
    for (uint32_t bits = tile.tokens.words[stripe]; bits != 0; bits &= bits - 1, ++token) {
      const uint32_t slot = first + __ffs(bits) - 1;
      const int64_t out = tile.owns(slot) ? to[token] : Placement::kDropped;
      if (out == Placement::kDropped) continue;
      to.ids[out] = tile.slots[slot];
      if (!tile.aligned()) continue;
      const int64_t row = row_at(tile.offsets, tile.rows, tile.origin + slot);
      const Span bytes = tile.slot_spans[slot];
      to.spans[out] = {chars.within(row, bytes.start), chars.within(row, bytes.end)};
      to.word_ids[out] = words.within(row, slot + 1) - 1;
    }
  }
};

// A thread for each token of an earlier tile, or of the rows that the CPU has redone.
struct MoveTokens {
  TokenArrays tokens;
  Placement to;

  TOKENLOOM_DEVICE void run(int64_t token) const {
    const int64_t out = to[token];
    if (out == Placement::kDropped) return;
    to.ids[out] = tokens.ids[token];
    if (!to.spans) return;
    to.spans[out] = tokens.spans[token];
    to.word_ids[out] = tokens.word_ids[token];
  }
};

// Lays the text of some rows end to end, for the CPU. A thread for each of their bytes.
struct CopyRows {
  const uint8_t* text;
  const int64_t* begins;  // Of each row, in `text`.
  const int64_t* splits;  // Of the rows, in `copy`.
  int64_t rows;
  uint8_t* copy;

  TOKENLOOM_DEVICE void run(int64_t at) const {
    const int64_t row = row_at(splits, rows, at);
    copy[at] = text[begins[row] + at - splits[row]];
  }
};

}  // namespace tokenloom::gpu
