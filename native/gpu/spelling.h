// Decoding by lookup: a row's text is its tokens' spellings, end to end.
// The tables are those of native/decode/decoder.h.
#pragma once

#include "common.h"

namespace tokenloom::gpu {

struct Spellings {
  const uint32_t* starts;
  const uint8_t* bytes;
};

struct Spelling {
  const uint8_t* bytes;
  uint32_t size;
};

struct IdRows {
  const int64_t* ids;
  const int64_t* mask;  // May be null.
  int64_t width;
  int64_t ignored_id, skipped_traits;
  int64_t* first_cells;  // For each row, the first cell that is kept.

  const uint8_t* traits;
  int64_t id_count;
  Spellings middle, first;

  TOKENLOOM_DEVICE bool is_read(int64_t cell) const {
    return (!mask || mask[cell] != 0) && ids[cell] != ignored_id;
  }

  TOKENLOOM_DEVICE bool is_known(int64_t cell) const {
    return ids[cell] >= 0 && ids[cell] < id_count;
  }

  TOKENLOOM_DEVICE bool is_kept(int64_t cell) const {
    return is_read(cell) && is_known(cell) && !(traits[ids[cell]] & skipped_traits);
  }

  TOKENLOOM_DEVICE Spelling spelling(int64_t cell) const {
    if (!is_kept(cell)) return {nullptr, 0};
    const Spellings place = first_cells[cell / width] == cell ? first : middle;
    const uint32_t* start = place.starts + ids[cell];
    return {place.bytes + start[0], start[1] - start[0]};
  }
};

// A thread for each row.
struct FindFirstCells {
  IdRows rows;

  TOKENLOOM_DEVICE void run(int64_t row) const {
    int64_t cell = row * rows.width;
    while (cell < (row + 1) * rows.width && !rows.is_kept(cell)) ++cell;
    rows.first_cells[row] = cell;
  }
};

// A thread for each cell.
struct MeasureSpellings {
  IdRows rows;
  int64_t* sizes;
  int64_t* has_unknown_ids;

  TOKENLOOM_DEVICE void run(int64_t cell) const {
    if (rows.is_read(cell) && !rows.is_known(cell)) *has_unknown_ids = 1;
    sizes[cell] = rows.spelling(cell).size;
  }
};

// A thread for each cell.
struct WriteSpellings {
  IdRows rows;
  const int64_t* starts;
  uint8_t* text;

  TOKENLOOM_DEVICE void run(int64_t cell) const {
    const Spelling spelling = rows.spelling(cell);
    uint8_t* out = text + starts[cell];
    for (uint32_t i = 0; i < spelling.size; ++i) out[i] = spelling.bytes[i];
  }
};

}  // namespace tokenloom::gpu
