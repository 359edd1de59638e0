// BPE's merges in a hash table. Built by builders/merge_builder.cpp.
//
// The table is larger than the processor's cache, so a lookup reads one slot, whose address follows
// from the pair alone and can be prefetched. Collisions are resolved by linear probing. The merges
// were inserted in order of rank, so the common ones are in their home slots, and each home slot
// has a small Bloom filter of the pairs that were displaced from it.
#pragma once

#include <algorithm>

#include "base/hash.h"
#include "base/tables.h"

namespace tokenloom {

inline constexpr uint32_t kNoRank = (1u << 24) - 1;  // Above every real rank.

struct MergeTable {
  static constexpr uint32_t kMostProbes = 64;

  struct Slot {
    uint32_t tag = 0;
    uint32_t rank_and_filter = kNoRank;  // The top byte is the filter.

    uint32_t rank() const { return rank_and_filter & kNoRank; }
    static uint32_t filter_bit(uint32_t tag) { return 1u << 24 << tag % 8; }
  };

  // A pair is numbered `left * id_count + right`. The tag is a one-to-one hash of that number's low
  // 32 bits, and each unit of its high bits moves the home by kMostProbes slots. So two pairs with
  // one tag never probe the same slot, and a slot need not store its pair.
  struct Address {
    uint32_t home;
    uint32_t tag;
  };

  std::span<const Slot> slots;  // The last kMostProbes are free.
  // By rank, the id that the merge gives. If those rise with the rank, as they usually do, the ids
  // serve as the ranks and this is empty, which saves each merge a read from memory.
  std::span<const uint32_t> ids;
  uint32_t id_count;  // Above every id that is looked up.
  uint32_t homes;
  uint32_t multiplier;  // Odd.

  static MergeTable take(const Tables& tables) {
    const MergeTable table{tables.array<Slot>("slots"), tables.array<uint32_t>("ids"),
                           uint32_t(tables.integer("id_count", 0, kIdLimit)),
                           uint32_t(tables.integer("homes", 0, UINT32_MAX)),
                           uint32_t(tables.integer("multiplier", 0, UINT32_MAX))};
    uint32_t ranks = 0, ids = 0;  // One more than the largest of each.
    for (const Slot& slot : table.slots) ranks = std::max(ranks, (slot.rank() + 1) & kNoRank);
    for (const uint32_t id : table.ids) ids = std::max(ids, std::min(id, kIdLimit) + 1);
    tables.require(
        table.slots.size() >= kMostProbes && (table.ids.empty() || ranks <= table.ids.size()),
        "slots");
    tables.require(ids <= kIdLimit, "ids");
    return table;
  }

  uint32_t id_of(uint32_t rank) const { return ids.empty() ? rank : ids[rank]; }

  // As if the table were long enough for any pair.
  Address unbounded_address(uint32_t left, uint32_t right) const {
    const uint64_t number = uint64_t{left} * id_count + right;
    const uint32_t tag = uint32_t(number) * multiplier;
    return {reduce(tag, homes) + uint32_t(number >> 32) * kMostProbes, tag};
  }

  Address address(uint32_t left, uint32_t right) const {
    const Address found = unbounded_address(left, right);
    return {std::min(found.home, uint32_t(slots.size() - kMostProbes)), found.tag};
  }

  // kNoRank if the two do not merge. Whether they do is unpredictable, so that takes no branch.
  uint32_t rank_at(Address at) const {
    const Slot slot = slots[at.home];
    const uint32_t differs = -uint32_t{slot.tag != at.tag};
    if (slot.rank_and_filter & Slot::filter_bit(at.tag) & differs) [[unlikely]]
      return displaced_rank(&slots[at.home], at.tag);
    return (slot.rank_and_filter | differs) & kNoRank;
  }

  uint32_t rank(uint32_t left, uint32_t right) const { return rank_at(address(left, right)); }

 private:
  static uint32_t displaced_rank(const Slot* home, uint32_t tag) {
    for (const Slot& slot : std::span(home + 1, kMostProbes - 1)) {
      if (slot.tag == tag || slot.rank() == kNoRank) return slot.rank();
    }
    return kNoRank;
  }
};

}  // namespace tokenloom
