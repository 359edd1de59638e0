// The repeated substrings of a list of words, from which Unigram training starts.
#pragma once

#include <cstdint>

#include "base/buffer.h"

namespace tokenloom {

struct Substrings {
  Buffer<uint32_t> starts;  // Of one occurrence, among the characters.
  Buffer<uint32_t> lengths;
  Buffer<uint64_t> counts;
};

// Word i is chars[splits[i], splits[i + 1]), and occurs counts[i] times. Characters are numbered
// from 1, and a dense numbering is faster.
//
// Gives each substring of 2 to `longest` characters that occurs at several places in the list,
// unless the same character follows it at all of them; and each word that occurs twice or more, up
// to its first `longest` characters.
Substrings find_substrings(std::span<const int32_t> chars, std::span<const int64_t> splits,
                           std::span<const uint64_t> counts, uint32_t longest);

}  // namespace tokenloom
