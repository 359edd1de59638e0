#include "vocabulary/count_table.h"

#include <atomic>
#include <bit>

namespace tokenloom {

uint64_t CountTable::new_salt() {
  static std::atomic<uint64_t> tables = 0;
  return mix(++tables);
}

void CountTable::add(const Query& query, uint64_t count) {
  Slot& slot = locate(query);
  slot.count += count;
  if (!is_free(slot)) return;
  FragmentKey key = query.key;
  if (!key.is_short()) {
    store(long_strings_.extend(sizeof(uint32_t)), uint32_t(query.text.size()));
    key.high |= long_strings_.size() << FragmentKey::kHeaderBits;
    long_strings_.append(query.text.data(), query.text.size());
  }
  slot.key = key;
  if (++size_ > slots_.size() / 4 * 3) rehash(2 * slots_.size());
}

Bytes CountTable::text_of(const Slot& slot, uint8_t (&room)[kSlack]) const {
  if (!slot.key.is_short()) return long_text(slot);
  store(room, slot.key.low);
  store(room + sizeof slot.key.low, slot.key.high >> FragmentKey::kHeaderBits);
  return {room, slot.key.high & FragmentKey::kLongestShort};
}

void CountTable::rehash(size_t slots) {
  const Buffer<Slot> old = std::exchange(slots_, Buffer<Slot>(slots, Slot{}));
  shift_ = std::countl_zero(uint64_t{slots - 1});
  for (const Slot& slot : old) {
    if (is_free(slot)) continue;
    size_t at = hash_of(slot.key) >> shift_;
    while (!is_free(slots_[at])) at = (at + 1) & (slots - 1);
    slots_[at] = slot;
  }
}

}  // namespace tokenloom
