#include "builders/builders.h"

namespace tokenloom {

std::vector<WordIndex::Slot> build_word_slots(const Strings& words) {
  std::vector<WordIndex::Slot> slots(2 * words.size() + 1);
  const WordIndex index{words, {}, slots};
  for (uint32_t i = 0; i < words.size(); ++i) {
    const uint64_t hash = hash_bytes(words[i].data(), words[i].size());
    slots[index.locate(words[i], hash)] = {static_cast<uint32_t>(hash), i + 1};
  }
  return slots;
}

}  // namespace tokenloom
