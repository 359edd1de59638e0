// A stream of random numbers that is the same on every platform: SplitMix64.
#pragma once

#include "base/hash.h"
#include "base/lookups.h"

namespace tokenloom {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // Makes all that follows depend on these bytes too.
  void absorb(Bytes bytes) { state_ = next() ^ hash_bytes(bytes.data(), bytes.size()); }

  // From 0 up to but not including 1.
  double uniform() { return int64_t(next() >> 11) * 0x1p-53; }

 private:
  uint64_t next() {
    uint64_t bits = state_ += kOddA;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  uint64_t state_;
};

}  // namespace tokenloom
