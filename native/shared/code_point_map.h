// A value for every code point, in two steps. Built by _compiler/lookups.py.
#pragma once

#include "portable.h"

namespace tokenloom {

inline constexpr uint32_t kCodePoints = 0x110000;
inline constexpr uint32_t kBlockBits = 7;
inline constexpr uint32_t kBlockSize = 1 << kBlockBits;

template <typename T>
struct CodePointMap {
  const uint16_t* blocks = nullptr;  // Which block of `values` serves each run of 128 code points.
  const T* values = nullptr;         // Block 0 is ASCII's.

  TOKENLOOM_SHARED T operator[](uint32_t code) const {
    return code < kBlockSize ? values[code] : at(code);
  }

  // The same without a branch, for text that is rarely ASCII.
  TOKENLOOM_SHARED const T& at(uint32_t code) const {
    return values[uint32_t{blocks[code >> kBlockBits]} << kBlockBits | (code & (kBlockSize - 1))];
  }

  TOKENLOOM_SHARED explicit operator bool() const { return blocks != nullptr; }
};

using CodePointSet = CodePointMap<uint8_t>;

}  // namespace tokenloom
