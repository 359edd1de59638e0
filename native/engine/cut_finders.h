// Finding every cut in a buffer, once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tokenloom {

// Text may be cut between bytes a and b when left[a] & right[b] is not zero, and between two
// spaces when after_indent has the byte that follows them.
struct CutMasks {
  const uint8_t* left;
  const uint8_t* right;
  const uint8_t* after_indent = nullptr;
};

// A finder reads whole blocks of text, and may write this many positions past those it finds.
inline constexpr size_t kCutBlock = 64;

// Writes, in order, every n from 1 to `size` such that text[0, n) ends at a cut or bit n - 1 of
// `forced` is set, and returns how many. Two bytes after the last block must be readable, and
// `forced` has size / 64 + 1 words. No cut depends on text past a forced one.
using CutFinder = size_t(CutMasks masks, const uint8_t* text, size_t size, const uint64_t* forced,
                         uint32_t* ends);

// Each is defined only for its own architecture.
CutFinder find_cuts_scalar, find_cuts_avx2, find_cuts_avx512, find_cuts_neon;

}  // namespace tokenloom
