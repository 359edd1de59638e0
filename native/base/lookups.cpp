#include "base/lookups.h"

#include "shared/utf8.h"

namespace tokenloom {

CodePointSet take_optional_set(const Tables& tables, const std::string& name) {
  return tables.has(name) ? take_map<uint8_t>(tables, name) : CodePointSet{};
}

Trie take_trie(const Tables& tables, const std::string& name, size_t values) {
  const auto nodes = tables.array<TrieNode>(name);
  uint32_t last_base = 0;
  uint32_t last_entry = 0;
  for (const TrieNode& node : nodes) {
    last_base = std::max(last_base, node.base);
    last_entry = std::max(last_entry, node.entry());
  }
  tables.require((last_base | 0xFF) < nodes.size() && last_entry <= values, name);
  return {nodes.data()};
}

Bytes take_utf8(const Tables& tables, const std::string& name) {
  const Bytes bytes = tables.array<uint8_t>(name);
  tables.require(utf8::is_valid(bytes.data(), bytes.size()), name);
  return bytes;
}

uint32_t take_optional_id(const Tables& tables, const std::string& name) {
  return tables.has(name) ? static_cast<uint32_t>(tables.integer(name, 0, kIdLimit - 1)) : kNoId;
}

Strings take_strings(const Tables& tables, const std::string& name) {
  const Tables scope = tables.scope(name);
  const Strings strings{scope.array<uint8_t>("bytes"), scope.array<uint32_t>("splits")};
  scope.require(!strings.splits.empty() && std::ranges::is_sorted(strings.splits) &&
                    strings.splits.back() <= strings.bytes.size(),
                "splits");
  return strings;
}

}  // namespace tokenloom
