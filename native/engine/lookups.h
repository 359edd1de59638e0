// Finds the tokens of a round of fragments: in the seed table, or else in the cache, or else by
// running the pipeline on all the misses together.
//
// The tables outgrow the processor's caches. So each pass is a short loop without unpredictable
// branches, which lists what is left for the next pass and prefetches what that will read.
#pragma once

#include "engine/fragment_cache.h"
#include "engine/key_makers.h"
#include "engine/seed_table.h"
#include "engine/tile.h"
#include "pipeline/text_batch.h"

namespace tokenloom {

// The tokens of consecutive fragments of a tile, which are numbered here from 0.
template <bool Aligned>
struct Round {
  static constexpr uint32_t kMostFragments = 32 << 10;

  uint32_t first = 0;  // In the tile.
  uint32_t size = 0;
  Buffer<int32_t> seeded_ids;            // By fragment. kIdSlack more can be read.
  Buffer<uint32_t> unseeded;             // The other fragments, in order, and then UINT32_MAX.
  Buffer<PackedTokens<Aligned>> tokens;  // Of each of those.
};

template <bool Aligned>
struct LookupScratch {
  using Table = CacheTable<Aligned>;

  // A read of the cache whose bucket has been prefetched.
  struct Probe {
    FragmentKey key;
    const typename Table::Bucket* bucket;
  };

  struct Miss {
    FragmentKey key;  // kNeverStored if the cache is not to learn it.
    uint32_t place;   // An index of the round's `unseeded`.
    uint32_t text;    // In the batch. Equal fragments can share one.
  };

  Round<Aligned> round;
  KeyBlock blocks[2] = {};     // One is read while the other's slots are prefetched.
  Buffer<Probe> probes;        // For each unseeded fragment.
  Buffer<uint32_t> unsettled;  // Places of those that missed, and of long ones that seem to hit.
  Buffer<Miss> misses;
  std::array<uint16_t, 4096> recent{};  // By hash, an index of `misses`. It may be stale.
  Buffer<TextTokens> texts;
  Buffer<typename Table::Entry> entries;
};

template <bool Aligned>
class Lookups {
 public:
  using Table = CacheTable<Aligned>;

  struct Sources {
    const SeedTable* seeds;  // May be null, and must be if aligning.
    KeyMaker* make_keys;
    FragmentCache<Aligned>& cache;
    size_t call_bytes;
    bool split_special;
  };

  Lookups(const Sources& sources, const Tile& tile, TextBatch<Aligned> batch,
          LookupScratch<Aligned>& scratch)
      : sources_(sources), tile_(tile), batch_(batch), scratch_(scratch), round_(scratch.round) {}

  // A round from the tile's fragment `first` on, valid until the next call. Where a cut proves
  // unsafe, the fragments after it get no tokens of their own. Throws TextError.
  const Round<Aligned>& find(uint32_t first);

 private:
  using Probe = typename LookupScratch<Aligned>::Probe;
  using Miss = typename LookupScratch<Aligned>::Miss;

  void probe_tables();
  const KeyBlock& make_keys(uint32_t fragment, const uint32_t*& opener);
  void queue_probes(size_t end);
  void read_probes(size_t end);
  void list_misses();
  bool repeats_earlier_miss(Miss& miss);
  void add_to_batch(Miss& miss);
  void resolve_misses();
  void empty_absorbed_fragments();

  uint32_t fragment_at(uint32_t place) const { return round_.first + round_.unseeded[place]; }
  Bytes text_at(uint32_t place) const { return tile_.fragment(fragment_at(place)); }

  const Sources sources_;
  const Tile& tile_;
  TextBatch<Aligned> batch_;
  LookupScratch<Aligned>& scratch_;
  Round<Aligned>& round_;
  std::shared_ptr<Table> table_;
  size_t queued_ = 0;  // Of the unseeded fragments, so many have a probe.
  size_t read_ = 0;    // And so many have had it read.
  // Ranges of the round's fragments that an earlier one took in, because a cut was unsafe.
  std::vector<std::pair<uint32_t, uint32_t>> absorbed_;
};

}  // namespace tokenloom
