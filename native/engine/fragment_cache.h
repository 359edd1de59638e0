// Remembers the tokens of fragments: the raw text between two cuts. One thread owns it.
//
// Most fragments fit in a slot, key and tokens both, so that a hit touches one cache line. The rest
// keep their tokens and their text in an arena. When that is full, everything is forgotten.
#pragma once

#include "engine/cache_slot.h"
#include "engine/doorkeeper.h"

namespace tokenloom {

template <bool Aligned>
class FragmentCache {
 public:
  using Slot = CacheSlot<Aligned>;

  static constexpr size_t kMostCopied = 16;

  struct Set {
    Slot ways[2];

    // Where `key` is, unless it is absent or shares its first half with way 0.
    const Slot& likely_way(FragmentKey key) const { return ways[ways[0].key.low != key.low]; }
  };

  struct Sets {
    uint8_t* memory = nullptr;
    KeyPlaces places;  // A place is a set's number shifted by kGrainBits, which saves a shift.

    Set& at(size_t place) const {
      return *reinterpret_cast<Set*>(memory + place * (sizeof(Set) >> kGrainBits));
    }
    Set* operator[](FragmentKey key) const { return &at(places.of(key.hash())); }

    void prefetch(size_t place) const {
      __builtin_prefetch(&at(place));
      if (Aligned) __builtin_prefetch(reinterpret_cast<const char*>(&at(place) + 1) - 1);
    }
    void prefetch(FragmentKey key) const { prefetch(places.of(key.hash())); }
  };

  // Call before each use, with the bytes that come now and with about as many as the whole call
  // brings this thread. Fresh memory is slow to touch, so the size follows the amount of text.
  void expect(size_t bytes, size_t in_call) {
    bytes_seen_ += bytes;
    const size_t text = std::max(bytes_seen_, in_call);
    const int bits = text < 32 << 10   ? kSmallSetBits
                     : text < 8 << 20  ? kSetBits - 2
                     : text < 64 << 20 ? kSetBits - 1
                                       : kSetBits;
    if (bits > set_bits_) grow(bits);
  }

  Sets sets() const { return sets_; }

  // The slot of `key`, or null. For a long fragment, `holds` must confirm it.
  const Slot* find(FragmentKey key) const {
    for (const Slot& slot : sets_[key]->ways) {
      if (slot.key.indirect().differs(key.indirect())) continue;
      if (slot.key.is_indirect()) {
        __builtin_prefetch(arena_.data() + slot.ids[kRecord]);
        __builtin_prefetch(arena_.data() + slot.ids[kRecord] + slot.ids[kIds] + slot.ids[kCount]);
      }
      return &slot;
    }
    return nullptr;
  }

  bool holds(const Slot& slot, Bytes fragment) const {
    if (fragment.size() <= FragmentKey::kLongestShort) return true;
    const int32_t* record = arena_.data() + slot.ids[kRecord];
    return std::memcmp(record + kHeader, fragment.data(), fragment.size()) == 0;
  }

  // For the hot loop, without alignment: if `slot` has a short fragment's `key` and few enough ids
  // in the arena, writes kMostCopied ids and returns how many count. Otherwise returns 0.
  uint32_t copy_from_arena(const Slot& slot, FragmentKey key, int32_t* ids) const {
    if (slot.key.differs(key.indirect()) || slot.ids[kCount] > kMostCopied) return 0;
    std::memcpy(ids, arena_.data() + slot.ids[kRecord], kMostCopied * sizeof *ids);
    return slot.ids[kCount];
  }

  // The result may point into `room`.
  TextTokens read(const Slot& slot, UnpackedSlot& room) const {
    if (slot.key.is_indirect()) return read_record(slot);
    if constexpr (Aligned) {
      Extent extent;
      slot.unpack(room.ids, room.spans, room.words, room.space_fixes, extent);
      return {{room.ids, room.spans, room.words, room.space_fixes, slot.count()}, extent};
    } else {
      slot.unpack(room.ids);
      return {{.ids = room.ids, .size = slot.count()}, {}};
    }
  }

  void insert(Bytes fragment, FragmentKey key, const TextTokens& value) {
    // Whole clauses of unspaced scripts rarely come twice, and would keep filling the arena.
    if (fragment.size() > kLongestOnSight && !long_fragments_.has_seen(key.hash())) return;
    const bool fits = fragment.size() <= FragmentKey::kLongestShort && Slot::fits(value);
    place(fits ? Slot::pack(key, value) : spill(fragment, key, value));
  }

 private:
  static constexpr int kSmallSetBits = 10;
  static constexpr int kSetBits = 18;
  static constexpr int kGrainBits = std::countr_zero(sizeof(Set));
  static constexpr size_t kArenaWords = (15 << 20) / 2 / sizeof(int32_t);
  static constexpr size_t kLongestOnSight = 32;
  static constexpr size_t kPatience = 8;
  static constexpr size_t kCacheLine = 64;
  // A record is its extent if aligned, its text if long, then its ids, spans, words and
  // space_fixes.
  static constexpr size_t kHeader = Aligned ? 2 : 0;
  // What an indirect slot has in place of ids: its record, its count, and where in it the ids are.
  enum { kRecord, kCount, kIds };

  static bool is_free(const Slot& slot) { return !slot.key.differs({}); }

  // Common words come early, so way 0 mostly keeps what it has; but in time text changes.
  void place(const Slot& slot) {
    Set& set = *sets_[slot.key.direct()];
    const bool takes_first =
        is_free(set.ways[0]) || (!is_free(set.ways[1]) && ++evictions_ % kPatience == 0);
    set.ways[1] = takes_first ? set.ways[0] : slot;
    if (takes_first) set.ways[0] = slot;
  }

  void grow(int bits) {
    const size_t bytes = sizeof(Set) << bits;
    // A block of huge pages starts on a line. Slack there would cost a whole page.
    Buffer<uint8_t> memory(bytes + (bits == kSmallSetBits ? kCacheLine : 0), 0);
    const size_t to_line = -reinterpret_cast<uintptr_t>(memory.data()) % kCacheLine;
    const std::span old(reinterpret_cast<Set*>(sets_.memory), set_bits_ ? 1 << set_bits_ : 0);
    sets_ = {memory.data() + (to_line + bytes <= memory.size() ? to_line : 0),
             {64 - kSetBits - kGrainBits, ((size_t{1} << bits) - 1) << kGrainBits}};
    set_bits_ = bits;
    std::swap(memory, memory_);
    for (const Set& set : old) {
      for (const Slot& slot : set.ways) {
        if (!is_free(slot)) place(slot);
      }
    }
  }

  void forget() {
    std::memset(memory_.data(), 0, memory_.size());
    arena_.clear();
  }

  TextTokens read_record(const Slot& slot) const {
    const int32_t* record = arena_.data() + slot.ids[kRecord];
    const size_t count = slot.ids[kCount];
    const int32_t* ids = record + slot.ids[kIds];
    if (!Aligned) return {{.ids = ids, .size = count}, {}};
    return {{ids, reinterpret_cast<const Span*>(ids + count), ids + 3 * count,
             reinterpret_cast<const uint8_t*>(ids + 4 * count), count},
            {record[0], record[1]}};
  }

  Slot spill(Bytes fragment, FragmentKey key, const TextTokens& value) {
    if (arena_.size() > kArenaWords) forget();
    const TokenView& tokens = value.tokens;
    Slot slot{key.indirect(), {}, {}};
    slot.ids[kRecord] = arena_.size();
    slot.ids[kCount] = tokens.size;
    if (Aligned) append(&value.extent, 1);
    if (fragment.size() > FragmentKey::kLongestShort) append(fragment.data(), fragment.size());
    slot.ids[kIds] = arena_.size() - slot.ids[kRecord];
    append(tokens.ids, tokens.size);
    arena_.room(kMostCopied);
    if (!Aligned) return slot;
    append(tokens.spans, tokens.size);
    append(tokens.words, tokens.size);
    append(tokens.space_fixes, tokens.size);
    return slot;
  }

  template <typename T>
  void append(const T* values, size_t count) {
    const size_t bytes = count * sizeof(T);
    if (bytes != 0) std::memcpy(arena_.extend((bytes + 3) / 4), values, bytes);
  }

  Buffer<uint8_t> memory_;
  Sets sets_;
  int set_bits_ = 0;
  size_t bytes_seen_ = 0;
  size_t evictions_ = 0;
  Buffer<int32_t> arena_;
  Doorkeeper long_fragments_;
};

}  // namespace tokenloom
