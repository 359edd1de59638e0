// A hash table that counts byte strings.
//
// A slot takes 24 bytes, and from 3/8 to 3/4 of the slots are in use. A string of up to 15 bytes is
// its own key. A longer one is stored apart, and its key holds its hash and its place.
#pragma once

#include "base/buffer.h"
#include "base/interrupt.h"
#include "engine/fragment_key.h"

namespace tokenloom {

class CountTable {
 public:
  static constexpr size_t kSlack = 16;  // So many bytes must be readable from a string's start.

  struct Slot {
    FragmentKey key;
    uint64_t count;
  };

  // A string with its hash. Equal strings with different tags, from 0 to 15, are counted apart.
  struct Query {
    Bytes text;
    FragmentKey key;
    uint64_t hash;
  };

  CountTable() { rehash(kLeastSlots); }

  Query query(Bytes text, uint8_t tag = 0) const {
    const uint64_t header = uint64_t{tag} << kTagShift;
    const FragmentKey key = text.size() <= FragmentKey::kLongestShort
                                ? FragmentKey::of_short(text.data(), text.size(), header)
                                : FragmentKey{hash_bytes(text.data(), text.size()), header};
    return {text, key, hash_of(key)};
  }

  void prefetch(const Query& query) const { __builtin_prefetch(&slots_[query.hash >> shift_]); }

  // The string's count, or null.
  uint64_t* find(const Query& query) {
    Slot& slot = locate(query);
    return is_free(slot) ? nullptr : &slot.count;
  }

  void add(const Query& query, uint64_t count);
  void clear() { *this = CountTable(); }

  size_t size() const { return size_; }
  size_t long_bytes() const { return long_strings_.size(); }

  // A short string is written to `room`.
  Bytes text_of(const Slot& slot, uint8_t (&room)[kSlack]) const;

  // Calls visit(slot, text, tag) in no fixed order. The text lasts until it returns.
  template <typename Visit>
  void for_each(Visit visit) const {
    uint8_t room[kSlack];
    InterruptCheck interrupts;
    for (size_t at = 0; at < slots_.size(); interrupts.reach(++at)) {
      const Slot& slot = slots_[at];
      if (!is_free(slot)) visit(slot, text_of(slot, room), uint8_t(slot.key.high) >> kTagShift);
    }
  }

 private:
  static constexpr size_t kLeastSlots = 1 << 10;
  static constexpr int kTagShift = 4;

  static bool is_free(const Slot& slot) { return slot.key.high == FragmentKey::kFree; }

  uint64_t hash_of(FragmentKey key) const {
    return mix(key.low + (key.is_short() ? key.high * kOddB : 0) + salt_);
  }

  Bytes long_text(const Slot& slot) const {
    const uint8_t* const text = &long_strings_[slot.key.high >> FragmentKey::kHeaderBits];
    return {text, load<uint32_t>(text - sizeof(uint32_t))};
  }

  // The slot that holds the string, or the free one where it belongs.
  Slot& locate(const Query& query) {
    for (size_t at = query.hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if (query.key.is_short() ? slot.key == query.key : holds_long(slot, query)) return slot;
      if (is_free(slot)) return slot;
    }
  }

  bool holds_long(const Slot& slot, const Query& query) const {
    return slot.key.low == query.key.low && uint8_t(slot.key.high) == query.key.high &&
           !is_free(slot) && std::ranges::equal(long_text(slot), query.text);
  }

  void rehash(size_t slots);
  static uint64_t new_salt();

  Buffer<Slot> slots_;
  Buffer<uint8_t> long_strings_;  // Each follows its size.
  size_t size_ = 0;
  int shift_ = 0;
  // Without it, adding one table to another in the order of its slots would take quadratic time.
  uint64_t salt_ = new_salt();
};

}  // namespace tokenloom
