// What the kernels of this folder share.
//
// A kernel is a struct of arguments with a `run(thread)` method. Every field takes eight bytes, so
// that Device.launch can fill the struct without knowing its layout. No thread waits for another,
// and within a launch threads meet only in atomics, whose order does not change the result.
#pragma once

#include "../shared/portable.h"

#define TOKENLOOM_DEVICE __device__ inline

namespace tokenloom::gpu {

struct Span {
  int32_t start;
  int32_t end;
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
