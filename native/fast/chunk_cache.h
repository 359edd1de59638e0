// Remembers the tokens of chunks: the raw text between two cuts. One thread owns it.
//
// Most chunks fit in a slot, key and tokens both, so that a hit touches one cache line. The rest
// keep their tokens and their text in an arena. When that is full, everything is forgotten.
#pragma once

#include <array>
#include <bit>

#include "hash.h"
#include "pipeline/position.h"
#include "pipeline/token_arrays.h"

namespace tokenloom {

// Up to 15 bytes, zero-filled, under a byte that holds their count and a tag. A longer chunk's key
// is its hash and its size. No key is all zeros, which marks a free slot.
struct ChunkKey {
  static constexpr size_t kLongestShort = 15;

  uint64_t low;
  uint64_t high;

  // Whatever else the tokens depend on.
  static uint64_t tag(Position position, bool split_special) {
    return (static_cast<uint64_t>(position) << 1 | split_special) << 61;
  }

  // Reads 16 bytes. For a long chunk, this gives a key that is never stored.
  static ChunkKey of_short(const uint8_t* bytes, size_t size, uint64_t tag) {
    const Shape& shape = kShapes[std::min(size, kLongestShort + 1)];
    return {load<uint64_t>(bytes) & shape.low_mask,
            (load<uint64_t>(bytes + 8) & shape.high_mask) | shape.size_byte | tag};
  }

  static ChunkKey of(Bytes chunk, uint64_t tag) {
    if (chunk.size() <= kLongestShort) return of_short(chunk.data(), chunk.size(), tag);
    return {hash_bytes(chunk.data(), chunk.size()), chunk.size() | tag};
  }

  uint64_t hash() const { return (low ^ std::rotr(high * kOddB, 29)) * kOddA; }
  bool differs(ChunkKey other) const { return ((low ^ other.low) | (high ^ other.high)) != 0; }

 private:
  struct alignas(32) Shape {
    uint64_t low_mask, high_mask, size_byte;
  };

  static constexpr std::array<Shape, kLongestShort + 2> kShapes = [] {
    std::array<Shape, kLongestShort + 2> shapes{};
    for (uint64_t size = 0; size < shapes.size(); ++size) {
      shapes[size].size_byte = size << 56;
      for (uint64_t i = 0; i < std::min(size, kLongestShort); ++i) {
        (i < 8 ? shapes[size].low_mask : shapes[size].high_mask) |= uint64_t{0xFF} << i % 8 * 8;
      }
    }
    return shapes;
  }();
};

inline constexpr size_t kSlotTokens = 4;

// The alignment of a slot's tokens, relative to the chunk.
struct SlotAlignment {
  static constexpr int kWordBits = 6;

  uint8_t spans[2 * kSlotTokens];
  uint8_t words[kSlotTokens];  // One more than the word, under the token's Opening.
  uint8_t chars;
  uint8_t word_count;
};

struct NoAlignment {};

template <bool Aligned>
struct CacheSlot {
  static constexpr uint32_t kInArena = 0xFF;
  static constexpr uint32_t kIdMask = 0xFFFFFF;

  ChunkKey key;
  // The top byte of the last is the count. If that is kInArena, the first is the record's place.
  uint32_t ids[kSlotTokens];
  [[no_unique_address]] std::conditional_t<Aligned, SlotAlignment, NoAlignment> alignment;

  uint32_t count() const { return ids[kSlotTokens - 1] >> 24; }
};

struct CachedChunk {
  TokenView tokens;
  Extent extent;
};

template <bool Aligned>
class ChunkCache {
 public:
  using Slot = CacheSlot<Aligned>;
  struct Set {
    Slot ways[2];  // The newer first.
  };

  // Longer chunks rarely come twice.
  static constexpr size_t kLongestChunk = 128;

  // Call before each use. The cache starts small, so that a first short text is quick.
  void expect(size_t bytes) {
    bytes_seen_ += bytes;
    const int bits = bytes_seen_ < kBytesWhileSmall ? kSmallSetBits : kSetBits;
    if (bits > set_bits_) resize(bits);
  }

  Set* set_of(ChunkKey key) const { return sets_ + (key.hash() >> (64 - set_bits_)); }

  // The way that holds `key`, if either does.
  static const Slot& likely_way(const Set& set, ChunkKey key) {
    return set.ways[set.ways[0].key.differs(key)];
  }

  // The slot of `chunk`, or null.
  const Slot* find(Bytes chunk, ChunkKey key) const {
    const Slot& slot = likely_way(*set_of(key), key);
    if (slot.key.differs(key)) return nullptr;
    if (chunk.size() <= ChunkKey::kLongestShort) return &slot;
    const int32_t* record = arena_.data() + slot.ids[0];
    return std::memcmp(record + kHeader, chunk.data(), chunk.size()) == 0 ? &slot : nullptr;
  }

  CachedChunk record_of(const Slot& slot) const {
    const int32_t* record = arena_.data() + slot.ids[0];
    const size_t count = slot.ids[1];
    const int32_t* ids = record + slot.ids[2];
    if (!Aligned) return {{.ids = ids, .size = count}, {}};
    return {{ids, reinterpret_cast<const Span*>(ids + count), ids + 3 * count,
             reinterpret_cast<const uint8_t*>(ids + 4 * count), count},
            {record[0], record[1]}};
  }

  void insert(Bytes chunk, ChunkKey key, const CachedChunk& value) {
    Slot slot{key, {}, {}};
    if (chunk.size() <= ChunkKey::kLongestShort && fits_slot(value)) {
      fill(slot, value);
    } else {
      if (arena_.size() > kArenaWords) forget();
      spill(slot, chunk, value);
    }
    Set& set = *set_of(key);
    set.ways[1] = set.ways[0];
    set.ways[0] = slot;
  }

 private:
  static constexpr int kSmallSetBits = 10;
  static constexpr int kSetBits = 17;
  static constexpr size_t kBytesWhileSmall = 32 << 10;
  static constexpr size_t kArenaWords = (15 << 20) / 2 / sizeof(int32_t);
  static constexpr size_t kCacheLine = 64;
  // A record is its extent if aligned, its text if long, then its ids, spans, words and openings.
  static constexpr size_t kHeader = Aligned ? 2 : 0;

  void resize(int bits) {
    memory_.resize((sizeof(Set) << bits) + (bits == kSetBits ? 0 : kCacheLine));
    const size_t to_line = -reinterpret_cast<uintptr_t>(memory_.data()) % kCacheLine;
    const bool has_slack = to_line + (sizeof(Set) << bits) <= memory_.size();
    sets_ = reinterpret_cast<Set*>(memory_.data() + (has_slack ? to_line : 0));
    set_bits_ = bits;
    forget();
  }

  void forget() {
    std::memset(memory_.data(), 0, memory_.size());
    arena_.clear();
  }

  static bool fits_slot(const CachedChunk& value) {
    return value.tokens.size <= kSlotTokens &&
           (!Aligned || value.extent.words < 1 << SlotAlignment::kWordBits);
  }

  static void fill(Slot& slot, const CachedChunk& value) {
    const TokenView& tokens = value.tokens;
    for (size_t i = 0; i < tokens.size; ++i) {
      slot.ids[i] = tokens.ids[i];
      if constexpr (Aligned) {
        slot.alignment.spans[2 * i] = tokens.spans[i].start;
        slot.alignment.spans[2 * i + 1] = tokens.spans[i].end;
        slot.alignment.words[i] = (tokens.words[i] + 1) | tokens.openings[i]
                                                              << SlotAlignment::kWordBits;
      }
    }
    slot.ids[kSlotTokens - 1] |= tokens.size << 24;
    if constexpr (Aligned) {
      slot.alignment.chars = value.extent.chars;
      slot.alignment.word_count = value.extent.words;
    }
  }

  void spill(Slot& slot, Bytes chunk, const CachedChunk& value) {
    const TokenView& tokens = value.tokens;
    slot.ids[0] = arena_.size();
    slot.ids[1] = tokens.size;
    slot.ids[kSlotTokens - 1] = Slot::kInArena << 24;
    if (Aligned) store(&value.extent, 1);
    if (chunk.size() > ChunkKey::kLongestShort) store(chunk.data(), chunk.size());
    slot.ids[2] = arena_.size() - slot.ids[0];
    store(tokens.ids, tokens.size);
    if (!Aligned) return;
    store(tokens.spans, tokens.size);
    store(tokens.words, tokens.size);
    store(tokens.openings, tokens.size);
  }

  template <typename T>
  void store(const T* values, size_t count) {
    const size_t bytes = count * sizeof(T);
    if (bytes != 0) std::memcpy(arena_.extend((bytes + 3) / 4), values, bytes);
  }

  Buffer<uint8_t> memory_;
  Set* sets_ = nullptr;
  int set_bits_ = 0;
  size_t bytes_seen_ = 0;
  Buffer<int32_t> arena_;
};

}  // namespace tokenloom
