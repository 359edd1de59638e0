// Finds the tokens of the fragments that the hot loop left: in the cache's arena, or by running the
// pipeline on them all together. Each pass asks for the memory that the next will read.
#pragma once

#include <array>

#include "engine/fragment_cache.h"
#include "engine/tile.h"
#include "pipeline/text_batch.h"

namespace tokenloom {

template <bool Aligned>
struct Miss {
  uint32_t fragment;
  uint32_t end_fragment;  // Later than the next fragment if cuts did not hold.
  uint32_t part_end;
  Position position;
  bool is_new = false;  // Whether the cache should learn it.
  FragmentKey key{};
  const CacheSlot<Aligned>* slot = nullptr;  // If null, it is `text` of the batch.
  uint32_t text = 0;
};

template <bool Aligned>
struct MissScratch {
  Buffer<Miss<Aligned>> list;
  std::array<uint16_t, 4096> recent{};  // By hash, a place in the list. It may be stale.
};

template <bool Aligned>
class Misses {
 public:
  using Cache = FragmentCache<Aligned>;

  Misses(const Tile& tile, Cache& cache, TextBatch<Aligned> batch, MissScratch<Aligned>& scratch,
         bool split_special)
      : tile_(tile),
        cache_(cache),
        batch_(batch),
        list_(scratch.list),
        recent_(scratch.recent),
        split_special_(split_special) {}

  void clear() { list_.clear(); }

  // In order of fragment.
  void add(uint32_t fragment, uint32_t part_end, Position position) {
    const FragmentKey key =
        FragmentKey::of(tile_.fragments(fragment, fragment + 1), position, split_special_);
    cache_.sets().prefetch(key);
    list_.push_back({fragment, fragment + 1, part_end, position, false, key});
  }

  // Leaves out those that an earlier one has taken in. Throws TextError.
  std::span<const Miss<Aligned>> resolve() {
    if (list_.empty()) return {};
    for (Miss<Aligned>& miss : list_) miss.slot = cache_.find(miss.key);
    batch_.clear();
    size_t kept = 0;
    for (Miss<Aligned> miss : list_) {
      if (kept != 0 && miss.fragment < list_[kept - 1].end_fragment) continue;
      if (miss.slot != nullptr && !cache_.holds(*miss.slot, text_of(miss))) miss.slot = nullptr;
      if (miss.slot == nullptr && !share_with_earlier(miss, kept)) add_to_batch(miss);
      list_[kept++] = miss;
    }
    list_.resize(kept);
    batch_.run_model();
    return list_;
  }

  TextTokens tokens_of(const Miss<Aligned>& miss) {
    return miss.slot ? cache_.read(*miss.slot, unpacked_) : batch_[miss.text];
  }

  // Call this last: it moves the cache's slots.
  void teach_cache() {
    for (const Miss<Aligned>& miss : list_) {
      if (miss.is_new) cache_.insert(text_of(miss), miss.key, batch_[miss.text]);
    }
  }

 private:
  Bytes text_of(const Miss<Aligned>& miss) const {
    return tile_.fragments(miss.fragment, miss.end_fragment);
  }

  // A rare word tends to come again at once, before the cache has learnt it.
  bool share_with_earlier(Miss<Aligned>& miss, size_t place) {
    uint16_t& recent = recent_[reduce(miss.key.hash() >> 32, recent_.size())];
    if (recent < place) {
      const Miss<Aligned>& earlier = list_[recent];
      if (earlier.is_new && !earlier.key.differs(miss.key) &&
          (miss.key.is_short() || std::ranges::equal(text_of(earlier), text_of(miss)))) {
        miss.text = earlier.text;
        return true;
      }
    }
    recent = place;
    return false;
  }

  // If the cut after it does not hold, takes twice as many fragments and tries again. Sticky text
  // is never cached, so a hit needs no check of the cut that follows it.
  void add_to_batch(Miss<Aligned>& miss) {
    miss.text = batch_.size();
    bool sticky = batch_.add(text_of(miss), miss.position);
    miss.is_new = !sticky && text_of(miss).size() <= FragmentKey::kLongest;
    while (sticky && miss.end_fragment != miss.part_end) {
      batch_.drop_last();
      miss.end_fragment +=
          std::min(miss.end_fragment - miss.fragment, miss.part_end - miss.end_fragment);
      sticky = batch_.add(text_of(miss), miss.position);
    }
  }

  const Tile& tile_;
  Cache& cache_;
  TextBatch<Aligned> batch_;
  Buffer<Miss<Aligned>>& list_;
  decltype(MissScratch<Aligned>::recent)& recent_;
  const bool split_special_;
  UnpackedSlot unpacked_;
};

}  // namespace tokenloom
