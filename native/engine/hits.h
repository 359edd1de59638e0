// The hot loop: looks up a run of fragments, and writes the tokens of those that fit in their
// slots.
#pragma once

#include "engine/fragment_cache.h"
#include "engine/key_makers.h"
#include "engine/tile.h"

namespace tokenloom {

// The most fragments that are looked up before their misses are dealt with.
inline constexpr uint32_t kRoundFragments = 4096;

template <bool Aligned>
class Hits {
 public:
  using Cache = FragmentCache<Aligned>;

  // At most kRoundFragments.
  void find(const Tile& tile, uint32_t first, uint32_t end, const Cache& cache, bool split_special,
            KeyMaker* make_keys);

  // The fragments that gave no tokens, in order.
  std::span<const uint32_t> missed() const { return missed_; }

  // Where a fragment's tokens begin. The end of the run has a place too.
  uint32_t token_place(uint32_t fragment) const { return places_[fragment - first_].tokens; }

  // Spans and word ids count from the start of the run, as if missed fragments were empty.
  TokenView tokens(uint32_t first, uint32_t end) const {
    return TokenView::of(tokens_, Aligned)
        .slice(token_place(first), token_place(end) - token_place(first));
  }
  Extent extent_before(uint32_t fragment) const {
    if constexpr (Aligned) return places_[fragment - first_].extent;
    return {};
  }

 private:
  struct Place {
    uint32_t tokens = 0;
    [[no_unique_address]] std::conditional_t<Aligned, Extent, NoAlignment> extent;
  };

  class Writer;

  void take(const KeyBlock& block, size_t count, const KeyBlock& next, Place* places,
            const Cache& cache);
  uint32_t take_indirect(const KeyBlock& block, size_t i, const Place* place, const Cache& cache);

  KeyBlock blocks_[2] = {};  // They take turns.
  uint32_t first_ = 0;
  TokenArrays tokens_;
  Buffer<Place> places_;
  Buffer<uint32_t> missed_;
};

// Stores all of a slot's tokens and advances by their count, which needs no branch.
template <bool Aligned>
class Hits<Aligned>::Writer {
 public:
  Writer(TokenArrays& out, Place place)
      : ids_(out.ids.data()),
        spans_(out.spans.data()),
        words_(out.words.data()),
        space_fixes_(out.space_fixes.data()),
        place_(place) {}

  Place place() const { return place_; }

  void write(const typename Cache::Slot& slot) {
    const uint32_t at = place_.tokens;
    place_.tokens += slot.count();
    if constexpr (Aligned) {
      slot.unpack(ids_ + at, spans_ + at, words_ + at, space_fixes_ + at, place_.extent);
    } else {
      slot.unpack(ids_ + at);
    }
  }

  void skip(uint32_t tokens) { place_.tokens += tokens; }

 private:
  int32_t* ids_;
  Span* spans_;
  int32_t* words_;
  uint8_t* space_fixes_;
  Place place_;
};

template <bool Aligned>
void Hits<Aligned>::find(const Tile& tile, uint32_t first, uint32_t end, const Cache& cache,
                         bool split_special, KeyMaker* make_keys) {
  const uint32_t count = end - first;
  first_ = first;
  tokens_.reserve((Aligned ? kSlotTokens : Cache::kMostCopied) * (count + 1), Aligned);
  places_.resize(count + 1);
  places_[0] = {};
  missed_.clear();

  constexpr uint32_t kBlock = KeyBlock::kFragments;
  const KeyRecipe recipe{FragmentKey::shapes(Position::kInside, split_special),
                         cache.sets().places};
  const auto size_at = [&](uint32_t at) { return std::min(kBlock, count - at); };
  const auto keys_at = [&](uint32_t at) {
    KeyBlock& block = blocks_[at / kBlock % 2];
    make_keys(tile.text(), tile.bounds() + first + at, size_at(at), recipe, block);
    return &block;
  };
  const KeyBlock* block = keys_at(0);
  for (uint32_t i = 0; i < size_at(0); ++i) cache.sets().prefetch(block->places[i]);
  for (uint32_t at = 0; at < count; at += kBlock) {
    const KeyBlock* next = at + kBlock < count ? keys_at(at + kBlock) : block;
    take(*block, size_at(at), *next, &places_[at], cache);
    block = next;
  }
}

// The first place is known; this fills in the others, and the one after the block. It prefetches
// the sets of the next block, which is far enough ahead to cover a read from main memory.
template <bool Aligned>
[[gnu::noinline]] void Hits<Aligned>::take(const KeyBlock& block, size_t count,
                                           const KeyBlock& next, Place* places,
                                           const Cache& cache) {
  const typename Cache::Sets sets = cache.sets();
  Writer writer(tokens_, *places);
  for (size_t i = 0; i < count; ++i) {
    sets.prefetch(next.places[i]);
    const auto& slot = sets.at(block.places[i]).likely_way(block.key(i));
    if (!slot.key.differs(block.key(i))) [[likely]] {
      writer.write(slot);
    } else {
      writer.skip(take_indirect(block, i, places + i, cache));
    }
    places[i + 1] = writer.place();
  }
}

// Returns how many tokens it wrote.
template <bool Aligned>
[[gnu::noinline]] uint32_t Hits<Aligned>::take_indirect(const KeyBlock& block, size_t i,
                                                        const Place* place, const Cache& cache) {
  const auto& slot = cache.sets().at(block.places[i]).likely_way(block.key(i));
  int32_t* const ids = tokens_.ids.data() + place->tokens;
  const uint32_t count = Aligned ? 0 : cache.copy_from_arena(slot, block.key(i), ids);
  if (count == 0) missed_.push_back(first_ + (place - places_.data()));
  return count;
}

}  // namespace tokenloom
