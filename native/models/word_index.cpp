#include "models/word_index.h"

namespace tokenloom {

// A lookup is three reads, each depending on the last. Every pass asks for the next one's memory.
void WordIndex::find_all(const Words& wanted, Buffer<Lookup>& out) const {
  out.resize(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    out[i].hash = hash_bytes(wanted[i].data(), wanted[i].size());
    __builtin_prefetch(&slots[home(out[i].hash)]);
  }
  const auto place_of = [](const Lookup& lookup) { return lookup.entry - (lookup.entry != 0); };
  for (Lookup& lookup : out) {
    lookup.entry = slots[probe(lookup.hash, [](uint32_t) { return true; })].entry;
    __builtin_prefetch(words.splits.data() + place_of(lookup));
    __builtin_prefetch(ids.data() + place_of(lookup));
  }
  for (const Lookup& lookup : out) {
    __builtin_prefetch(words.bytes.data() + words.splits[place_of(lookup)]);
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    Lookup& lookup = out[i];
    if (lookup.entry == 0) {
      lookup.id = kNoId;
    } else if (std::ranges::equal(words[place_of(lookup)], wanted[i])) [[likely]] {
      lookup.id = ids[place_of(lookup)];
    } else {
      lookup.id = find(wanted[i]);  // Another word has the same tag.
    }
  }
}

}  // namespace tokenloom
