// One bit for each byte of a chunk, and one word of bits for each thread's span of bytes.
#pragma once

#include "common.h"

namespace tokenloom::gpu {

inline constexpr uint32_t kSpanBytes = TOKENLOOM_SPAN_BYTES;
static_assert(kSpanBytes >= 1 && kSpanBytes <= 32);

// The lowest `count` bits, up to all 32.
TOKENLOOM_DEVICE uint32_t low_bits(uint32_t count) {
  return static_cast<uint32_t>((uint64_t{1} << count) - 1);
}

struct Bitmap {
  uint32_t* words;

  TOKENLOOM_DEVICE bool operator[](uint32_t at) const {
    return words[at / kSpanBytes] >> at % kSpanBytes & 1;
  }

  // Returns whether the bit was set already.
  TOKENLOOM_DEVICE bool claim(uint32_t at) const {
    const uint32_t bit = 1u << at % kSpanBytes;
    return atomicOr(words + at / kSpanBytes, bit) & bit;
  }

  TOKENLOOM_DEVICE void set(uint32_t at, uint32_t count = 1) const {
    while (count > 0) {
      const uint32_t here = lesser(count, kSpanBytes - at % kSpanBytes);
      atomicOr(words + at / kSpanBytes, low_bits(here) << at % kSpanBytes);
      at += here;
      count -= here;
    }
  }
};

// Numbers the set bits of a bitmap, going on from the chunks before.
struct Ranks {
  const uint32_t* words;
  const int32_t* sums;  // Running totals of the bits before each word, from any starting value.
  int64_t first;        // Where the chunk's own bytes begin.
  int64_t carried;      // The bits before that, in the whole column.

  // The bits before `at`, in the whole column.
  TOKENLOOM_DEVICE int64_t before(uint32_t at) const { return carried + sum(at) - sum(first); }

  TOKENLOOM_DEVICE int32_t sum(uint32_t at) const {
    return sums[at / kSpanBytes] + __popc(words[at / kSpanBytes] & low_bits(at % kSpanBytes));
  }
};

// A thread for each word. A running sum over `counts` then gives the `sums` of Ranks.
struct CountBits {
  const uint32_t* words;
  int32_t* counts;

  TOKENLOOM_DEVICE void run(int64_t word) const {
    counts[word] = word == 0 ? 0 : __popc(words[word - 1]);
  }
};

}  // namespace tokenloom::gpu
