// What the cache knows a fragment by.
#pragma once

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/lookups.h"
#include "pipeline/position.h"

namespace tokenloom {

// Up to 15 bytes, zero-filled, under a byte that holds their count and a tag. A longer fragment's
// key is its hash and its size. No key is all zeros, which marks a free slot.
struct FragmentKey {
  static constexpr size_t kLongestShort = 15;
  static constexpr size_t kLongest = 128;  // Longer fragments rarely come twice.

  static constexpr int kSizeShift = 56;

  uint64_t low;
  uint64_t high;

  // What turns 16 bytes into the key of their first few.
  struct alignas(32) Shape {
    uint64_t low_mask, high_mask, size_and_tag;

    FragmentKey key_of(const uint8_t* bytes) const {
      return {load<uint64_t>(bytes) & low_mask,
              (load<uint64_t>(bytes + 8) & high_mask) | size_and_tag};
    }
  };

  // By size. Longer fragments share the last, which gives a key that is never stored.
  using Shapes = std::array<Shape, kLongestShort + 2>;
  static const Shapes& shapes(Position position, bool split_special);

  static const Shape& shape_of(size_t size, const Shapes& shapes) {
    return shapes[std::min(size, kLongestShort + 1)];
  }

  // Reads 16 bytes or more. For a fragment past kLongest, this too gives a key that is never
  // stored.
  static FragmentKey of(Bytes fragment, Position position, bool split_special) {
    if (fragment.size() <= kLongestShort || fragment.size() > kLongest) {
      return shape_of(fragment.size(), shapes(position, split_special)).key_of(fragment.data());
    }
    return {hash_bytes(fragment.data(), fragment.size()),
            fragment.size() | tag(position, split_special)};
  }

  // The form in which a slot holds it if the tokens are elsewhere. A Shape never gives this.
  FragmentKey indirect() const { return {low, high | kIndirect}; }
  FragmentKey direct() const { return {low, high & ~kIndirect}; }
  bool is_indirect() const { return high & kIndirect; }
  bool is_short() const { return high >> kSizeShift & kLongestShort; }

  // Only its high bits are good.
  uint64_t hash() const { return (low + high * kOddB) * kOddA; }
  bool differs(FragmentKey other) const { return ((low ^ other.low) | (high ^ other.high)) != 0; }

 private:
  static constexpr uint64_t kIndirect = uint64_t{1} << 60;

  // Whatever else the tokens depend on.
  static constexpr uint64_t tag(Position position, bool split_special) {
    return (static_cast<uint64_t>(position) << 1 | split_special) << 61;
  }

  static constexpr Shapes make_shapes(uint64_t tag) {
    Shapes shapes{};
    for (uint64_t size = 0; size <= kLongestShort; ++size) {
      shapes[size].size_and_tag = size << kSizeShift | tag;
      for (uint64_t i = 0; i < size; ++i) {
        (i < 8 ? shapes[size].low_mask : shapes[size].high_mask) |= uint64_t{0xFF} << i % 8 * 8;
      }
    }
    shapes.back().size_and_tag = kLongest + 1;
    return shapes;
  }
};

// Takes from a key's hash its place in a table.
struct KeyPlaces {
  int shift = 0;
  uint64_t mask = 0;

  uint64_t of(uint64_t hash) const { return hash >> shift & mask; }
};

inline const FragmentKey::Shapes& FragmentKey::shapes(Position position, bool split_special) {
  static constexpr auto kByTag = [] {
    std::array<std::array<Shapes, 2>, 3> all{};
    for (const Position each : {Position::kInside, Position::kAfterToken, Position::kRowStart}) {
      all[size_t(each)] = {make_shapes(tag(each, false)), make_shapes(tag(each, true))};
    }
    return all;
  }();
  return kByTag[size_t(position)][split_special];
}

}  // namespace tokenloom
