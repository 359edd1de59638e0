// Remembers how byte-level BPE merges a character of three bytes that has no token, when nothing
// can join it to its neighbours. That is nearly all of Chinese for a vocabulary made for English.
//
// Threads share it: any that learn a character at once store the same value.
#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>

#include "models/merging.h"
#include "shared/code_point_map.h"
#include "shared/utf8.h"

namespace tokenloom {

class LoneChars {
 public:
  static constexpr size_t kBytes = 3;

  // `units` has one more than each byte's id. Returns false, and adds nothing, if a byte has no
  // token or an id is too large for a field.
  bool add(uint32_t code, const MergeTable& merges, CodePointMap<uint32_t> units,
           Merger::Writer& out) const {
    uint64_t fields = entries_[code].load(std::memory_order_relaxed);
    if (fields == 0) [[unlikely]] {
      fields = merge(code, merges, units);
      entries_[code].store(fields, std::memory_order_relaxed);
    }
    if (fields == kCannot) return false;
    // A field holds one more than an id, so an empty one gives all ones, which is kMergedAway.
    const auto symbol = [&](int i) { return uint32_t(fields >> i * kFieldBits & kFieldMask) - 1; };
    const uint32_t symbols[kBytes] = {symbol(0), symbol(1), symbol(2)};
    out.add_finished(symbols);
    return true;
  }

 private:
  static constexpr int kFieldBits = 21;
  static constexpr uint32_t kFieldMask = (1 << kFieldBits) - 1;
  static constexpr uint64_t kCannot = UINT64_MAX;

  [[gnu::noinline]] static uint64_t merge(uint32_t code, const MergeTable& merges,
                                          CodePointMap<uint32_t> units) {
    uint8_t bytes[4];
    utf8::write(code, bytes);
    uint32_t ids[kBytes] = {units[bytes[0]] - 1, units[bytes[1]] - 1, units[bytes[2]] - 1};
    if (std::ranges::count(ids, kNoId) != 0 || merges.id_count >= kFieldMask) return kCannot;
    const uint32_t ranks[] = {merges.rank(ids[0], ids[1]), merges.rank(ids[1], ids[2])};
    if (const size_t left = ranks[1] < ranks[0]; ranks[left] != kNoRank) {
      ids[left] = merges.id_of(ranks[left]);
      ids[left + 1] = kNoId;
      if (const uint32_t last = merges.rank(ids[0], ids[2 - left]); last != kNoRank) {
        return merges.id_of(last) + 1;
      }
    }
    uint64_t fields = 0;
    for (size_t i = 0; i < kBytes; ++i) fields |= uint64_t{ids[i] + 1} << i * kFieldBits;
    return fields;
  }

  // By code point. With calloc, only the pages that are used take memory.
  const std::shared_ptr<std::atomic<uint64_t>[]> entries_{allocate(), std::free};

  static std::atomic<uint64_t>* allocate() {
    void* const memory = std::calloc(0x10000, sizeof(uint64_t));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<std::atomic<uint64_t>*>(memory);
  }
};

}  // namespace tokenloom
