// A tile: the range of a column's bytes that is tokenized at once, with its working memory.
// Each thread takes one stripe of it, of kStripeBytes.
//
// A tile may begin and end anywhere, even inside a character. So it is tokenized together with a
// margin of its neighbours' bytes, wide enough that nothing that goes wrong at the margin's far
// edge can reach the tile's own bytes, and only what falls on those is kept.
//
// Every byte has a slot for one token. A word's tokens take the slots of its first bytes, so a
// thread can write them without knowing how many tokens come before.
#pragma once

#include "bitmap.h"
#include "letters.h"

namespace tokenloom::gpu {

// What the host reads back after each tile.
struct Summary {
  int64_t tokens, words, chars;  // In the column, up to the tile's end.
  int64_t has_hard_rows;
  int64_t has_bad_offsets;
};

struct Tile {
  const uint8_t* text;  // With the margins. Positions count from here.
  int64_t size;
  int64_t origin;  // Where `text` lies among the column's bytes.
  int64_t own_begin, own_end;
  int64_t reach;           // The furthest that a thread looks from a word's or a token's start.
  const int64_t* offsets;  // Of some of the column's rows, among them all that touch `text`.
  int64_t rows;

  Bitmap tokens;  // The slots that are filled.
  Bitmap words;   // Where words start. Only when aligning.
  Bitmap chars;   // Where characters start. Only when aligning.
  Bitmap row_starts;
  Bitmap taken;  // The bytes of added tokens.
  uint32_t* slots;
  Span* slot_spans;  // In bytes. Null unless aligning.

  uint8_t* hard_rows;
  Summary* summary;
  Letters letters;

  TOKENLOOM_DEVICE bool aligned() const { return slot_spans != nullptr; }
  TOKENLOOM_DEVICE bool owns(int64_t at) const { return own_begin <= at && at < own_end; }
  TOKENLOOM_DEVICE Letter letter(uint32_t at) const { return letters.read(text + at, size - at); }

  TOKENLOOM_DEVICE uint32_t stripe_end(int64_t stripe) const {
    return lesser<int64_t>((stripe + 1) * kStripeBytes, size);
  }

  // Where the character that holds this byte starts.
  TOKENLOOM_DEVICE uint32_t lead_of(uint32_t at) const {
    uint32_t lead = at;
    while (lead > 0 && at - lead < 3 && utf8::is_continuation(text[lead])) --lead;
    return lead < at && lead + utf8::valid_length(text + lead, size - lead) > at ? lead : at;
  }

  // A character belongs to the stripe in which it starts.
  TOKENLOOM_DEVICE uint32_t first_char(int64_t stripe) const {
    const uint32_t at = stripe * kStripeBytes;
    const uint32_t lead = lead_of(at);
    return lead == at ? at : lead + utf8::length_from_lead(text[lead]);
  }

  // Leaves the row that holds this byte to the CPU.
  TOKENLOOM_DEVICE void give_up(uint32_t at) const {
    if (!owns(at)) return;
    hard_rows[row_at(offsets, rows, origin + at)] = 1;
    summary->has_hard_rows = 1;
  }

  TOKENLOOM_DEVICE void add_word(uint32_t at, uint32_t token_count) const {
    tokens.set(at, token_count);
    if (aligned()) words.set(at);
  }

  TOKENLOOM_DEVICE void add_whole_word(uint32_t id, uint32_t begin, uint32_t end) const {
    slots[begin] = id;
    if (aligned()) slot_spans[begin] = {static_cast<int32_t>(begin), static_cast<int32_t>(end)};
    add_word(begin, 1);
  }
};

// A thread for each row.
struct MarkRows {
  static constexpr uint64_t kLongestRow = 0x7FFFFFFF;

  Tile tile;

  TOKENLOOM_DEVICE void run(int64_t row) const {
    const uint64_t start = tile.offsets[row], end = tile.offsets[row + 1];
    if (end - start > kLongestRow) tile.summary->has_bad_offsets = 1;
    const uint64_t at = start - tile.origin;
    if (start == end || at >= static_cast<uint64_t>(tile.size)) return;
    tile.row_starts.set(at);
    if (utf8::is_continuation(tile.text[at])) tile.give_up(at);
  }
};

}  // namespace tokenloom::gpu
