// BPE's merges in a perfect hash table. Built by builders/merge_builder.cpp.
//
// About half of all lookups find nothing, in no pattern, so a lookup has no branch: a pair has
// exactly one possible slot, chosen with the help of its bucket's pilot.
#pragma once

#include "base/hash.h"
#include "base/tables.h"

namespace tokenloom {

struct Merge {
  uint32_t rank;
  uint32_t id;
};

inline constexpr uint32_t kNoRank = (1u << 24) - 1;  // Above every real rank.

struct MergeTable {
  struct Slot {
    uint64_t pair;
    Merge merge;
  };
  static constexpr Slot kFree{UINT64_MAX, {kNoRank, 0}};

  std::span<const uint16_t> pilots;
  std::span<const Slot> slots;

  static MergeTable take(const Tables& tables) {
    const MergeTable table{tables.array<uint16_t>("pilots"), tables.array<Slot>("slots")};
    tables.require(!table.pilots.empty(), "pilots");
    bool sound = !table.slots.empty();
    for (const Slot& slot : table.slots) {
      const bool joins_ids = (slot.pair >> 32 | uint32_t(slot.pair)) <= kIdLimit;
      sound &= (slot.merge.rank == kNoRank) | (joins_ids & (slot.merge.rank < kNoRank));
      sound &= slot.merge.id < kIdLimit;
    }
    tables.require(sound, "slots");
    return table;
  }

  static uint64_t pair(uint32_t left, uint32_t right) { return uint64_t{left} << 32 | right; }
  static uint64_t hash(uint64_t pair) { return (pair ^ pair >> 27) * kOddA; }
  size_t bucket(uint64_t hash) const { return reduce(hash >> 32, pilots.size()); }
  size_t slot(uint64_t hash, uint16_t pilot) const {
    return reduce((hash ^ pilot * kOddA) * kOddB >> 32, slots.size());
  }

  size_t slot_of(uint64_t pair) const {
    const uint64_t hashed = hash(pair);
    return slot(hashed, pilots[bucket(hashed)]);
  }

  // The rank is kNoRank if the two do not merge.
  Merge read(size_t slot, uint64_t pair) const {
    const Slot& found = slots[slot];
    return {found.merge.rank | (-uint32_t{found.pair != pair} & kNoRank), found.merge.id};
  }

  Merge find(uint32_t left, uint32_t right) const {
    return read(slot_of(pair(left, right)), pair(left, right));
  }
};

}  // namespace tokenloom
