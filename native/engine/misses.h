// Finds the tokens of the chunks that the hot loop left: in the cache's arena, or by running the
// pipeline on them all together. Each pass asks for the memory that the next will read.
#pragma once

#include <array>

#include "engine/chunk_cache.h"
#include "engine/stage.h"
#include "pipeline/text_batch.h"

namespace tokenloom {

template <bool Aligned>
struct Miss {
  uint32_t chunk;
  uint32_t end_chunk;  // Later than the next chunk if cuts did not hold.
  uint32_t part_end;
  Position position;
  bool is_new = false;  // Whether the cache should learn it.
  ChunkKey key{};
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
  using Cache = ChunkCache<Aligned>;

  Misses(const Stage& stage, Cache& cache, TextBatch<Aligned> batch, MissScratch<Aligned>& scratch,
         bool split_special)
      : stage_(stage),
        cache_(cache),
        batch_(batch),
        list_(scratch.list),
        recent_(scratch.recent),
        split_special_(split_special) {}

  void clear() { list_.clear(); }

  // In order of chunk.
  void add(uint32_t chunk, uint32_t part_end, Position position) {
    const ChunkKey key = ChunkKey::of(stage_.chunks(chunk, chunk + 1), position, split_special_);
    cache_.sets().prefetch(key);
    list_.push_back({chunk, chunk + 1, part_end, position, false, key});
  }

  // Leaves out those that an earlier one has taken in. Throws TextError.
  std::span<const Miss<Aligned>> resolve() {
    if (list_.empty()) return {};
    for (Miss<Aligned>& miss : list_) miss.slot = cache_.find(miss.key);
    batch_.clear();
    size_t kept = 0;
    for (Miss<Aligned> miss : list_) {
      if (kept != 0 && miss.chunk < list_[kept - 1].end_chunk) continue;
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
    return stage_.chunks(miss.chunk, miss.end_chunk);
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

  // If the cut after it does not hold, takes twice as many chunks and tries again. Sticky text is
  // never cached, so a hit needs no check of the cut that follows it.
  void add_to_batch(Miss<Aligned>& miss) {
    miss.text = batch_.size();
    bool sticky = batch_.add(text_of(miss), miss.position);
    miss.is_new = !sticky && text_of(miss).size() <= ChunkKey::kLongest;
    while (sticky && miss.end_chunk != miss.part_end) {
      batch_.drop_last();
      miss.end_chunk += std::min(miss.end_chunk - miss.chunk, miss.part_end - miss.end_chunk);
      sticky = batch_.add(text_of(miss), miss.position);
    }
  }

  const Stage& stage_;
  Cache& cache_;
  TextBatch<Aligned> batch_;
  Buffer<Miss<Aligned>>& list_;
  decltype(MissScratch<Aligned>::recent)& recent_;
  const bool split_special_;
  UnpackedSlot unpacked_;
};

}  // namespace tokenloom
