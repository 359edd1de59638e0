// One bit for each byte of a tile, and one word of bits for each thread's stripe of bytes.
#pragma once

#include "common.h"

namespace tokenloom::gpu {

inline constexpr uint32_t kStripeBytes = TOKENLOOM_STRIPE_BYTES;
static_assert(kStripeBytes >= 1 && kStripeBytes <= 32);

// The lowest `count` bits, up to all 32.
TOKENLOOM_DEVICE uint32_t low_bits(uint32_t count) {
  return static_cast<uint32_t>((uint64_t{1} << count) - 1);
}

struct Bitmap {
  uint32_t* words;

  TOKENLOOM_DEVICE bool operator[](uint32_t at) const {
    return words[at / kStripeBytes] >> at % kStripeBytes & 1;
  }

  // Returns whether the bit was set already.
  TOKENLOOM_DEVICE bool claim(uint32_t at) const {
    const uint32_t bit = 1u << at % kStripeBytes;
    return atomicOr(words + at / kStripeBytes, bit) & bit;
  }

  TOKENLOOM_DEVICE void set(uint32_t at, uint32_t count = 1) const {
    while (count > 0) {
      const uint32_t here = lesser(count, kStripeBytes - at % kStripeBytes);
      atomicOr(words + at / kStripeBytes, low_bits(here) << at % kStripeBytes);
      at += here;
      count -= here;
    }
  }
};

// Numbers the set bits of a bitmap, going on from the tiles before.
struct Ranks {
  const uint32_t* words;
  const int32_t* sums;  // Running totals of the bits before each word, from any starting value.
  int64_t first;        // Where the tile's own bytes begin.
  int64_t carried;      // The bits before that, in the whole column.

  // The bits before `at`, in the whole column.
  TOKENLOOM_DEVICE int64_t before(uint32_t at) const { return carried + sum(at) - sum(first); }

  TOKENLOOM_DEVICE int32_t sum(uint32_t at) const {
    return sums[at / kStripeBytes] + __popc(words[at / kStripeBytes] & low_bits(at % kStripeBytes));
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
