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
  void find(const Stage& stage, uint32_t first, uint32_t end, const Cache& cache, uint64_t tag);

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
  // How many chunks ahead a set is prefetched: enough to cover a read from main memory.
  static constexpr uint32_t kLookahead = 64;

  struct Place {
    uint32_t tokens = 0;
    [[no_unique_address]] std::conditional_t<Aligned, Extent, NoAlignment> extent;
  };

  struct Upcoming {
    ChunkKey key;
    const typename Cache::Set* set;
  };

  class Writer;

  uint32_t first_ = 0;
  TokenArrays tokens_;
  Buffer<Place> places_;
  Buffer<uint32_t> missed_;
};

// Stores all of a slot's tokens and advances by their count, which needs no branch.
template <bool Aligned>
class Hits<Aligned>::Writer {
 public:
  explicit Writer(TokenArrays& out)
      : ids_(out.ids.data()),
        spans_(out.spans.data()),
        words_(out.words.data()),
        openings_(out.openings.data()) {}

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

  bool write_from_arena(const Cache& cache, const typename Cache::Slot& slot, ChunkKey key) {
    const uint32_t count = Aligned ? 0 : cache.copy_from_arena(slot, key, ids_ + place_.tokens);
    place_.tokens += count;
    return count != 0;
  }

 private:
  int32_t* ids_;
  Span* spans_;
  int32_t* words_;
  uint8_t* openings_;
  Place place_;
};

// Everything here is held in locals, since the stores could otherwise alias it.
template <bool Aligned>
[[gnu::noinline]] void Hits<Aligned>::find(const Stage& stage, uint32_t first, uint32_t end,
                                           const Cache& cache, uint64_t tag) {
  const size_t count = end - first;
  first_ = first;
  tokens_.reserve((Aligned ? kSlotTokens : Cache::kMostCopied) * (count + 1), Aligned);
  places_.resize(count + 1);
  missed_.clear();

  const uint8_t* const text = stage.text();
  const uint32_t* const bounds = stage.bounds() + first;
  const typename Cache::Sets sets = cache.sets();
  Place* const places = places_.data();
  uint32_t* missed = missed_.room(count);
  Writer writer(tokens_);
  Upcoming upcoming[kLookahead];  // Chunk i is at i % kLookahead.

  const auto look_ahead = [&](size_t i) -> Upcoming {
    const size_t begin = bounds[i];
    const ChunkKey key = ChunkKey::of_short(text + begin, bounds[i + 1] - begin, tag);
    return {key, sets.prefetch(key)};
  };
  const auto take = [&](size_t i, const Upcoming& next) {
    const auto& slot = next.set->likely_way(next.key);
    places[i] = writer.place();
    if (!slot.key.differs(next.key)) [[likely]] {
      writer.write(slot);
    } else if (!writer.write_from_arena(cache, slot, next.key)) {
      *missed++ = first + i;
    }
  };
  for (size_t i = 0; i < std::min<size_t>(kLookahead, count); ++i) upcoming[i] = look_ahead(i);
  size_t i = 0;
  while (i + kLookahead < count) {
    Upcoming* const stop = upcoming + std::min<size_t>(kLookahead, count - kLookahead - i);
    for (Upcoming* next = upcoming; next != stop; ++next, ++i) {
      take(i, *next);
      *next = look_ahead(i + kLookahead);
    }
  }
  for (; i < count; ++i) take(i, upcoming[i % kLookahead]);
  places[count] = writer.place();
  missed_.set_end(missed);
}

}  // namespace tokenloom
