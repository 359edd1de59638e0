// What Python writes and the kernels read. The core exports these, so it holds no device code.
#pragma once

#include "../shared/portable.h"

namespace tokenloom::gpu {

// How a character takes part in words.
enum class Kind : uint32_t {
  kDeleted,
  kSpace,
  kHard,   // What becomes of it depends on its neighbours, or it is not UTF-8.
  kAlone,  // A word by itself.
  kWord,   // Consecutive characters of this kind form a word.
  kOther,  // Likewise, but a change between this kind and kWord ends the word.
};

// The fields of an entry of Letters: its kind, two flags, and the size and start of its image.
inline constexpr uint32_t kKindMask = 7, kSpacedOut = 8, kReplaced = 16;
inline constexpr uint32_t kSizeShift = 5, kSizeMask = 31, kStartShift = 10;

enum class Truncation : int64_t { kNone, kLongestFirst, kOnlyFirst, kOnlySecond };

}  // namespace tokenloom::gpu
