// The first symbols and merges of words that are all ASCII, in tables that need no hashing.
#pragma once

#include <array>
#include <vector>

#include "base/lookups.h"
#include "models/merge_table.h"

namespace tokenloom {

class AsciiPairs {
 public:
  // `units` has one more than each character's id, or 0.
  AsciiPairs(const MergeTable& merges, CodePointMap<uint32_t> units) : merges_(kAscii * kAscii) {
    for (size_t byte = 0; byte < ids_.size(); ++byte) {
      ids_[byte] = byte < kAscii ? units[byte] - 1 : kNoId;
    }
    for (size_t pair = 0; pair < merges_.size(); ++pair) {
      merges_[pair] = merges.find(ids_[pair / kAscii], ids_[pair % kAscii]);
    }
  }

  // Each takes any byte. The id is kNoId unless it is ASCII and has a token.
  uint32_t id(size_t byte) const { return ids_[byte]; }
  Merge merge(size_t left, size_t right) const {
    return merges_[(left * kAscii + right) % (kAscii * kAscii)];
  }

 private:
  static constexpr size_t kAscii = 128;

  std::array<uint32_t, 256> ids_;
  std::vector<Merge> merges_;
};

}  // namespace tokenloom
