// A hash table from whole words to ids. Built by builders/index_builder.cpp.
#pragma once

#include "base/hash.h"
#include "base/lookups.h"

namespace tokenloom {

struct WordIndex {
  struct Slot {
    uint32_t tag;    // The low half of the word's hash.
    uint32_t entry;  // One more than the word's place in `words`; 0 in a free slot.
  };

  Strings words;
  std::span<const uint32_t> ids;
  std::span<const Slot> slots;  // Probed linearly. At least one is free.

  static WordIndex take(const Tables& tables) {
    const Strings words = take_strings(tables, "words");
    const WordIndex index{words, tables.array<uint32_t>("ids", words.size()),
                          tables.array<Slot>("slots")};
    const auto sound = [&](Slot slot) { return slot.entry <= words.size(); };
    const auto is_free = [](Slot slot) { return slot.entry == 0; };
    tables.require(std::ranges::all_of(index.slots, sound), "slots");
    tables.require(std::ranges::any_of(index.slots, is_free), "slots");
    tables.require(std::ranges::all_of(index.ids, [](uint32_t id) { return id < kIdLimit; }),
                   "ids");
    return index;
  }

  // The slot that holds `word`, or the free one where it belongs.
  size_t locate(Bytes word, uint64_t hash) const {
    for (size_t at = reduce(hash >> 32, slots.size());; at = at + 1 == slots.size() ? 0 : at + 1) {
      const Slot slot = slots[at];
      if (slot.entry == 0) return at;
      if (slot.tag == uint32_t(hash) && std::ranges::equal(words[slot.entry - 1], word)) return at;
    }
  }

  // The word's id, or kNoId.
  uint32_t find(Bytes word) const {
    const uint32_t entry = slots[locate(word, hash_bytes(word.data(), word.size()))].entry;
    return entry == 0 ? kNoId : ids[entry - 1];
  }
};

}  // namespace tokenloom
