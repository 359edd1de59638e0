// What the cache knows a chunk by.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "hash.h"
#include "lookups.h"
#include "pipeline/position.h"

namespace tokenloom {

// Up to 15 bytes, zero-filled, under a byte that holds their count and a tag. A longer chunk's key
// is its hash and its size. No key is all zeros, which marks a free slot.
struct ChunkKey {
  static constexpr size_t kLongestShort = 15;
  static constexpr size_t kLongest = 128;  // Longer chunks rarely come twice.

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

  // Likewise for a chunk past kLongest.
  static ChunkKey of(Bytes chunk, uint64_t tag) {
    if (chunk.size() - (kLongestShort + 1) >= kLongest - kLongestShort) {
      return of_short(chunk.data(), chunk.size(), tag);
    }
    return {hash_bytes(chunk.data(), chunk.size()), chunk.size() | tag};
  }

  // The form in which a slot holds it if the tokens are elsewhere. `of_short` never gives this.
  ChunkKey indirect() const { return {low, high | kIndirect}; }
  bool is_indirect() const { return high & kIndirect; }
  bool is_short() const { return high >> 56 & kLongestShort; }

  uint64_t hash() const { return (low ^ std::rotr(high * kOddB, 29)) * kOddA; }
  bool differs(ChunkKey other) const { return ((low ^ other.low) | (high ^ other.high)) != 0; }

 private:
  static constexpr uint64_t kIndirect = uint64_t{1} << 60;

  struct alignas(32) Shape {
    uint64_t low_mask, high_mask, size_byte;
  };

  // All chunks that are too long share the last shape: no bytes, and an impossible count.
  static constexpr std::array<Shape, kLongestShort + 2> kShapes = [] {
    std::array<Shape, kLongestShort + 2> shapes{};
    for (uint64_t size = 0; size <= kLongestShort; ++size) {
      shapes[size].size_byte = size << 56;
      for (uint64_t i = 0; i < size; ++i) {
        (i < 8 ? shapes[size].low_mask : shapes[size].high_mask) |= uint64_t{0xFF} << i % 8 * 8;
      }
    }
    shapes.back().size_byte = kLongest + 1;
    return shapes;
  }();
};

}  // namespace tokenloom
