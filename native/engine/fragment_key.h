// What a fragment is looked up by.
#pragma once

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/lookups.h"
#include "pipeline/position.h"

namespace tokenloom {

// A short fragment is its own key: `low` has its first 8 bytes, and `high` has the next 7 above a
// header byte, all zero-filled. The header holds the size and the context. A long fragment's key
// is its hash, and its size above a header whose size is 0. So no key's `high` is zero.
struct FragmentKey {
  static constexpr size_t kLongestShort = 15;
  static constexpr size_t kLongest = 64;  // Longer fragments rarely come twice.
  static constexpr int kHeaderBits = 8;

  // Values of `high` that no fragment of up to kLongest bytes has.
  static constexpr uint64_t kFree = 0, kNeverStored = 1 << kHeaderBits, kBusy = 2 << kHeaderBits;

  uint64_t low;
  uint64_t high;

  // What a fragment's tokens depend on besides its text, as the top half of the header.
  static uint64_t context(Position position, bool split_special) {
    return (static_cast<uint64_t>(position) << 1 | split_special) << 4;
  }

  // Reads 16 bytes, whatever the size, which is at most kLongestShort.
  static FragmentKey of_short(const uint8_t* bytes, size_t size, uint64_t context) {
    static constexpr auto kMasks = [] {
      std::array<FragmentKey, kLongestShort + 1> masks{};
      for (size_t size = 0; size < masks.size(); ++size) {
        for (size_t i = 0; i < size; ++i) {
          (i < 8 ? masks[size].low : masks[size].high) |= uint64_t{0xFF} << i % 8 * 8;
        }
      }
      return masks;
    }();
    return {load<uint64_t>(bytes) & kMasks[size].low,
            (load<uint64_t>(bytes + 8) & kMasks[size].high) << kHeaderBits | context | size};
  }

  static FragmentKey of(Bytes text, uint64_t context) {
    if (text.size() <= kLongestShort) [[likely]]
      return of_short(text.data(), text.size(), context);
    if (text.size() > kLongest) return {0, kNeverStored};
    return {hash_bytes(text.data(), text.size()), text.size() << kHeaderBits | context};
  }

  bool is_short() const { return high & kLongestShort; }
  size_t long_size() const { return high >> kHeaderBits; }

  // Only its high bits are good.
  uint64_t hash() const { return (low + high * kOddB) * kOddA; }
  bool operator==(FragmentKey other) const {
    return ((low ^ other.low) | (high ^ other.high)) == 0;
  }
};

}  // namespace tokenloom
