// The fragments that are known at compile time: those that spell one piece of the vocabulary, and
// that the pipeline turns into one token. They are nine in ten of the words of English.
//
// It is a direct-mapped table that all threads read and none writes, so it is warm from the first
// call. Built by builders/seed_builder.cpp.
#pragma once

#include <bit>

#include "engine/fragment_key.h"

namespace tokenloom {

class SeedTable {
 public:
  static constexpr size_t kLongest = 11;  // For these, the top half of a key's `high` is zero.
  // At most 2**17 slots. A larger table is no faster, since it spreads over more pages.
  static constexpr int kMostBits = 17;

  struct Slot {
    uint64_t low = 0;
    uint32_t high = FragmentKey::kFree;
    int32_t id = 0;

    bool is_free() const { return high == FragmentKey::kFree; }
    bool holds(FragmentKey key) const {
      return ((low ^ key.low) | (high ^ uint32_t(key.high))) == 0;
    }
  };

  // The ids are only copied to the output, so they need no check.
  explicit SeedTable(const Tables& tables) : slots_(tables.array<Slot>("seeds")) {
    tables.require(slots_.size() > 1 && std::has_single_bit(slots_.size()), "seeds");
  }

  // A key's slot is its hash shifted right by so many bits.
  static int shift_for(size_t slots) { return 64 - std::countr_zero(slots); }
  int shift() const { return shift_for(slots_.size()); }
  const Slot* slots() const { return slots_.data(); }

 private:
  std::span<const Slot> slots_;
};

}  // namespace tokenloom
