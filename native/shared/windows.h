// Which tokens of a segment are kept by truncation, and by each window after the first.
#pragma once

#include "portable.h"

namespace tokenloom {

struct TokenRange {
  int64_t begin;
  int64_t size;
};

// Invariant: kept <= tokens, and overlap < kept unless the segment is kept whole.
struct Windows {
  int64_t tokens;
  int64_t kept;
  int64_t overlap;
  bool from_end;

  TOKENLOOM_SHARED int64_t count() const {
    if (kept == tokens) return 1;
    const int64_t step = kept - overlap;
    return 1 + (tokens - kept + step - 1) / step;
  }

  TOKENLOOM_SHARED TokenRange operator[](int64_t window) const {
    const int64_t skipped = window * (kept - overlap);
    const int64_t size = tokens - skipped < kept ? tokens - skipped : kept;
    return {from_end ? tokens - skipped - size : skipped, size};
  }
};

}  // namespace tokenloom
