// Tells roughly whether a hash has come before, from one bit for each.
#pragma once

#include <cstdint>

#include "base/buffer.h"

namespace tokenloom {

class Doorkeeper {
 public:
  // Notes `hash`, whose high bits must be good.
  bool has_seen(uint64_t hash) {
    if (noted_ % kMostNoted == 0) words_ = Buffer<uint64_t>((1 << kBits) / 64, 0);
    const size_t place = hash >> (64 - kBits);
    const uint64_t bit = uint64_t{1} << place % 64;
    const bool seen = words_[place / 64] & bit;
    words_[place / 64] |= bit;
    noted_ += !seen;
    return seen;
  }

 private:
  static constexpr int kBits = 20;
  static constexpr size_t kMostNoted = (1 << kBits) / 8;  // Then it starts afresh.

  Buffer<uint64_t> words_;
  size_t noted_ = 0;
};

}  // namespace tokenloom
