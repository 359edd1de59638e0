// Hashing. Stored tables depend on these functions: changing one changes the tables' version.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tokenloom {

inline constexpr uint64_t kOddA = 0x9E3779B97F4A7C15;
inline constexpr uint64_t kOddB = 0xD6E8FEB86659FD93;

template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

// Copies a fixed number of bytes, of which only the first few count. The others may belong to
// something that another thread is writing, so ThreadSanitizer is not shown the read.
template <size_t kBytes>
[[gnu::no_sanitize("thread")]] inline void copy_past_end(void* to, const void* from) {
  using Vector [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = uint8_t;
  for (size_t i = 0; i < kBytes / sizeof(Vector); ++i) {
    static_cast<Vector*>(to)[i] = static_cast<const Vector*>(from)[i];
  }
}

// One to one, and every input bit reaches the high half.
inline uint64_t mix(uint64_t value) {
  value *= kOddA;
  return (value ^ value >> 32) * kOddB;
}

// Spreads a 32-bit hash evenly over [0, size), by its high bits.
inline uint32_t reduce(uint32_t hash, uint32_t size) { return uint64_t{hash} * size >> 32; }

inline uint64_t hash_bytes(const uint8_t* bytes, size_t size) {
  uint64_t hash = size * kOddB;
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) hash = mix(hash ^ load<uint64_t>(bytes + at));
    return mix(hash ^ load<uint64_t>(bytes + size - 8));
  }
  if (size >= 4) {
    return mix(hash ^ load<uint32_t>(bytes) ^ uint64_t{load<uint32_t>(bytes + size - 4)} << 32);
  }
  return size == 0 ? 0 : mix(hash ^ bytes[0] ^ bytes[size / 2] << 8 ^ bytes[size - 1] << 16);
}

}  // namespace tokenloom
