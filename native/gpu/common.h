// What the kernels of this folder share.
//
// A kernel is a struct of arguments with a `run(thread)` method. _runtime/cuda/structs.py reads
// the declarations and fills their members by name, so a member must be an integer, an enum, a
// pointer or another such struct. No thread waits for another, and within a launch threads meet
// only in atomics, whose order does not change the result.
#pragma once

#include "../shared/portable.h"

#define TOKENLOOM_DEVICE __device__ inline

namespace tokenloom::gpu {

struct TOKENLOOM_GPU_ALIGNED Span {
  int32_t start;
  int32_t end;
};

// One entry for each token. The last two are null unless aligning.
struct TokenArrays {
  const int32_t* ids;
  const Span* spans;
  const int32_t* word_ids;
};

template <typename T>
TOKENLOOM_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
TOKENLOOM_DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

// The row that holds `cell`: the last of `rows` rows that starts at or before it.
TOKENLOOM_DEVICE int64_t row_at(const int64_t* splits, int64_t rows, int64_t cell) {
  int64_t low = 0;
  for (int64_t high = rows; high - low > 1;) {
    const int64_t middle = (low + high) / 2;
    if (splits[middle] <= cell) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace tokenloom::gpu
