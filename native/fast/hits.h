// The hot loop: looks up a run of chunks, and writes the tokens of those that fit in their slots.
#pragma once

#include "fast/chunk_cache.h"
#include "fast/stage.h"

namespace tokenloom {

// The most chunks that are looked up before their misses are dealt with.
inline constexpr uint32_t kRoundChunks = 4096;

template <bool Aligned>
class Hits {
 public:
  using Cache = ChunkCache<Aligned>;

  // At most kRoundChunks.
  void find(const Stage& stage, uint32_t first, uint32_t end, const Cache& cache,
            bool split_special);

  // The chunks that gave no tokens, in order.
  std::span<const uint32_t> missed() const { return missed_; }

  // Where a chunk's tokens begin. The end of the run has a place too.
  uint32_t token_place(uint32_t chunk) const { return places_[chunk - first_].tokens; }

  // Spans and word ids count from the start of the run, as if missed chunks were empty.
  TokenView tokens(uint32_t first, uint32_t end) const {
    return TokenView::of(tokens_, Aligned)
        .slice(token_place(first), token_place(end) - token_place(first));
  }
  Extent extent_before(uint32_t chunk) const {
    if constexpr (Aligned) return places_[chunk - first_].extent;
    return {};
  }

 private:
  // Sets are prefetched a block ahead, which is enough to cover a read from main memory.
  static constexpr uint32_t kBlock = 64;

  struct Place {
    uint32_t tokens = 0;
    [[no_unique_address]] std::conditional_t<Aligned, Extent, NoAlignment> extent;
  };

  struct Upcoming {
    ChunkKey key;
    const typename Cache::Set* set;
  };

  class Writer;

  static void look_ahead(const uint8_t* text, const uint32_t* bounds,
                         const ChunkKey::Shapes& shapes, typename Cache::Sets sets,
                         std::span<Upcoming> out);
  void take(std::span<const Upcoming> block, Place* places, const Cache& cache);
  uint32_t take_indirect(const Upcoming& chunk, const Place* place, const Cache& cache);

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
        openings_(out.openings.data()),
        place_(place) {}

  Place place() const { return place_; }

  void write(const typename Cache::Slot& slot) {
    const uint32_t at = place_.tokens;
    place_.tokens += slot.count();
    if constexpr (Aligned) {
      slot.unpack(ids_ + at, spans_ + at, words_ + at, openings_ + at, place_.extent);
    } else {
      slot.unpack(ids_ + at);
    }
  }

  void skip(uint32_t tokens) { place_.tokens += tokens; }

 private:
  int32_t* ids_;
  Span* spans_;
  int32_t* words_;
  uint8_t* openings_;
  Place place_;
};

template <bool Aligned>
void Hits<Aligned>::find(const Stage& stage, uint32_t first, uint32_t end, const Cache& cache,
                         bool split_special) {
  const uint32_t count = end - first;
  first_ = first;
  tokens_.reserve((Aligned ? kSlotTokens : Cache::kMostCopied) * (count + 1), Aligned);
  places_.resize(count + 1);
  places_[0] = {};
  missed_.clear();

  const ChunkKey::Shapes& shapes = ChunkKey::shapes(Position::kInside, split_special);
  Upcoming upcoming[2 * kBlock];
  const auto block_at = [&](uint32_t at) {
    return std::span(upcoming + at % (2 * kBlock), std::min(kBlock, count - at));
  };
  const auto prepare = [&](uint32_t at) {
    look_ahead(stage.text(), stage.bounds() + first + at, shapes, cache.sets(), block_at(at));
  };
  prepare(0);
  for (uint32_t at = 0; at < count; at += kBlock) {
    if (at + kBlock < count) prepare(at + kBlock);
    take(block_at(at), &places_[at], cache);
  }
}

// This and `take` are bound by their number of instructions. Apart, each keeps to its registers.
template <bool Aligned>
[[gnu::noinline]] void Hits<Aligned>::look_ahead(const uint8_t* text, const uint32_t* bounds,
                                                 const ChunkKey::Shapes& shapes,
                                                 typename Cache::Sets sets,
                                                 std::span<Upcoming> out) {
  size_t begin = *bounds;
#pragma GCC unroll 4
  for (Upcoming& chunk : out) {
    const size_t end = *++bounds;
    const ChunkKey key = ChunkKey::shape_of(end - begin, shapes).key_of(text + begin);
    chunk = {key, sets.prefetch(key)};
    begin = end;
  }
}

// The first place is known. Fills in the others, and the one after the block.
template <bool Aligned>
[[gnu::noinline]] void Hits<Aligned>::take(std::span<const Upcoming> block, Place* places,
                                           const Cache& cache) {
  Writer writer(tokens_, *places);
#pragma GCC unroll 4
  for (const Upcoming& chunk : block) {
    const auto& slot = chunk.set->likely_way(chunk.key);
    if (!slot.key.differs(chunk.key)) [[likely]] {
      writer.write(slot);
    } else {
      writer.skip(take_indirect(chunk, places, cache));
    }
    *++places = writer.place();
  }
}

// Returns how many tokens it wrote.
template <bool Aligned>
[[gnu::noinline]] uint32_t Hits<Aligned>::take_indirect(const Upcoming& chunk, const Place* place,
                                                        const Cache& cache) {
  int32_t* const ids = tokens_.ids.data() + place->tokens;
  const uint32_t count =
      Aligned ? 0 : cache.copy_from_arena(chunk.set->likely_way(chunk.key), chunk.key, ids);
  if (count == 0) missed_.push_back(first_ + (place - places_.data()));
  return count;
}

}  // namespace tokenloom
