// A Bloom filter of the pairs that merge. Most pairs do not, and this is small enough to stay in
// the processor's cache, which the merge table is not.
#pragma once

#include <vector>

#include "models/merge_table.h"

namespace tokenloom {

class PairFilter {
 public:
  struct View {
    std::span<const uint32_t> words;

    bool may_have(uint64_t pair) const {
      const uint64_t hash = MergeTable::hash(pair);
      return (~words[reduce(hash >> 32, words.size())] & bits_of(hash)) == 0;
    }
  };

  explicit PairFilter(const MergeTable& merges) : words_(merges.slots.size() / kPairsPerWord + 1) {
    for (const MergeTable::Slot& slot : merges.slots) {
      const uint64_t hash = MergeTable::hash(slot.pair);
      words_[reduce(hash >> 32, words_.size())] |= bits_of(hash);
    }
  }

  View view() const { return {words_}; }

 private:
  static constexpr size_t kPairsPerWord = 5;

  static uint32_t bits_of(uint64_t hash) {
    return 1u << (hash >> 32 & 31) | 1u << (hash >> 27 & 31);
  }

  std::vector<uint32_t> words_;
};

}  // namespace tokenloom
