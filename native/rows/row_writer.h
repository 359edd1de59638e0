// Copies planned rows into the output arrays, padded to one width or end to end.
#pragma once

#include "rows/row_plan.h"

namespace tokenloom {

// One cell for each token or pad. An array that is not wanted is null; the last three come
// together.
template <typename Int>
struct RowArrays {
  Int* ids = nullptr;
  Int* attention_mask = nullptr;
  Int* type_ids = nullptr;
  Span* spans = nullptr;
  int32_t* words = nullptr;
  int32_t* sequences = nullptr;
};

void write_padded(const RowPlan& plan, int64_t width, const RowArrays<int64_t>& out,
                  unsigned threads);

// `row_splits` has one more entry than there are rows.
void write_ragged(const RowPlan& plan, int64_t* row_splits, const RowArrays<int32_t>& out,
                  unsigned threads);

}  // namespace tokenloom
