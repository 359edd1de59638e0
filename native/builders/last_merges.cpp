#include "builders/last_merges.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace tokenloom {
namespace {

// A hash table from two tokens to the one that they merge into, which grows one merge at a time.
class KnownMerges {
 public:
  explicit KnownMerges(size_t most) : slots_(2 * most + 1, {kNoId, kNoId, kNoId}) {}

  void add(const MergeRule& rule) { slots_[locate(rule.left, rule.right)] = rule; }

  // kNoId, which ranks after every token, if the two do not merge.
  uint32_t find(uint32_t left, uint32_t right) const { return slots_[locate(left, right)].merged; }

 private:
  size_t locate(uint32_t left, uint32_t right) const {
    size_t at = reduce(mix(uint64_t{left} << 32 | right) >> 32, slots_.size());
    while (slots_[at].merged != kNoId && (slots_[at].left != left || slots_[at].right != right)) {
      at = at + 1 == slots_.size() ? 0 : at + 1;
    }
    return at;
  }

  std::vector<MergeRule> slots_;
};

struct Symbol {
  uint32_t token;
  uint32_t with_next;  // What it and the next symbol merge into.
};

// Makes the leftmost merge of the lowest rank, until two symbols are left or none can be made.
void merge_to_two(std::vector<Symbol>& symbols, const KnownMerges& merges) {
  const auto look_up = [&](size_t at) {
    const bool is_last = at + 1 == symbols.size();
    symbols[at].with_next = is_last ? kNoId : merges.find(symbols[at].token, symbols[at + 1].token);
  };
  for (size_t at = 0; at < symbols.size(); ++at) look_up(at);
  while (symbols.size() > 2) {
    const size_t at = std::ranges::min_element(symbols, {}, &Symbol::with_next) - symbols.begin();
    if (symbols[at].with_next == kNoId) return;
    symbols[at].token = symbols[at].with_next;
    symbols.erase(symbols.begin() + at + 1);
    if (symbols.size() == 2) return;
    look_up(at);
    if (at > 0) look_up(at - 1);
  }
}

}  // namespace

// Wherever a token forms, the merges inside it are those of merging its bytes alone. So the last
// merges of the shorter tokens are all that it takes to merge a longer one.
std::vector<MergeParts> find_last_merges(const Strings& tokens) {
  std::vector<uint32_t> shortest_first(tokens.size());
  std::iota(shortest_first.begin(), shortest_first.end(), 0);
  std::ranges::stable_sort(shortest_first, {}, [&](uint32_t at) { return tokens[at].size(); });

  std::vector<MergeParts> last_merges(tokens.size(), {kNoId, kNoId});
  std::array<uint32_t, 256> token_of_byte;
  token_of_byte.fill(kNoId);
  KnownMerges merges(tokens.size());
  std::vector<Symbol> symbols;
  for (const uint32_t place : shortest_first) {
    const Bytes bytes = tokens[place];
    if (bytes.size() == 1) token_of_byte[bytes[0]] = place;
    symbols.clear();
    for (const uint8_t byte : bytes) symbols.push_back({token_of_byte[byte], kNoId});
    merge_to_two(symbols, merges);
    if (symbols.size() != 2 || std::max(symbols[0].token, symbols[1].token) == kNoId) continue;
    last_merges[place] = {symbols[0].token, symbols[1].token};
    merges.add({symbols[0].token, symbols[1].token, place});
  }
  return last_merges;
}

}  // namespace tokenloom
