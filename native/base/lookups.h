// Takes the lookup structures of shared/ from tables, checking every index stored in them.
#pragma once

#include <algorithm>
#include <span>

#include "base/tables.h"
#include "shared/code_point_map.h"
#include "shared/trie.h"

namespace tokenloom {

using Bytes = std::span<const uint8_t>;

// `sound(value)` must hold for every value.
template <typename T, typename Check>
CodePointMap<T> take_map(const Tables& tables, const std::string& name, Check sound) {
  const Tables map = tables.scope(name);
  const auto blocks = map.array<uint16_t>("blocks", kCodePoints / kBlockSize);
  const auto values = map.array<T>("values");
  map.require(blocks[0] == 0 && std::ranges::max(blocks) < values.size() / kBlockSize, "blocks");
  map.require(std::ranges::all_of(values, sound), "values");
  return {blocks.data(), values.data()};
}

template <typename T>
CodePointMap<T> take_map(const Tables& tables, const std::string& name) {
  return take_map<T>(tables, name, [](T) { return true; });
}

// A set that converts to false if the tables have none of this name.
CodePointSet take_optional_set(const Tables& tables, const std::string& name);

// Every value in the trie is below `values`.
Trie take_trie(const Tables& tables, const std::string& name, size_t values);

Bytes take_utf8(const Tables& tables, const std::string& name);

// An id, or kNoId if the tables have none of this name.
uint32_t take_optional_id(const Tables& tables, const std::string& name);

// Byte strings laid end to end: string i is bytes[splits[i], splits[i + 1]).
struct Strings {
  Bytes bytes;
  std::span<const uint32_t> splits;

  size_t size() const { return splits.size() - 1; }
  Bytes operator[](size_t i) const { return {bytes.data() + splits[i], splits[i + 1] - splits[i]}; }
};

Strings take_strings(const Tables& tables, const std::string& name);

}  // namespace tokenloom
