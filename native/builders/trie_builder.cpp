#include <bit>
#include <numeric>

#include "builders/builders.h"

namespace tokenloom {
namespace {

constexpr uint32_t kBlock = 256;  // A node's children all lie in one block.

struct BlockSet {
  uint64_t bits[kBlock / 64];

  bool has(uint8_t place) const { return bits[place / 64] >> (place % 64) & 1; }
  void add(uint8_t place) { bits[place / 64] |= uint64_t{1} << (place % 64); }
};

// Finds places for nodes, looking only in the newest blocks so that the search stays short.
class Allocator {
 public:
  // Block 0 is where leaves point, and stays empty.
  Allocator() : blocks_(1) {}

  size_t size() const { return blocks_.size() * kBlock; }

  // An unused base at which every label has a free place. Takes both.
  uint32_t place(std::span<const uint8_t> labels) {
    while (oldest_ < blocks_.size() &&
           (blocks_[oldest_].free_count == 0 || blocks_.size() - oldest_ > kOpenBlocks)) {
      ++oldest_;
    }
    for (size_t index = oldest_;; ++index) {
      if (index == blocks_.size()) blocks_.emplace_back();
      if (const int base = blocks_[index].place(labels); base >= 0) return index * kBlock + base;
    }
  }

 private:
  static constexpr size_t kOpenBlocks = 8;

  struct Block {
    BlockSet taken{};
    BlockSet bases{};
    size_t free_count = kBlock;
    size_t refused = kBlock + 1;  // It is not asked again for this many labels, or more.

    int place(std::span<const uint8_t> labels) {
      if (labels.size() > free_count || labels.size() >= refused) return -1;
      for (int word = 0; word < 4; ++word) {
        for (uint64_t free = ~taken.bits[word]; free != 0; free &= free - 1) {
          const uint8_t base = (word * 64 + std::countr_zero(free)) ^ labels[0];
          const auto is_taken = [&](uint8_t label) { return taken.has(base ^ label); };
          if (bases.has(base) || std::ranges::any_of(labels, is_taken)) continue;
          bases.add(base);
          for (const uint8_t label : labels) taken.add(base ^ label);
          free_count -= labels.size();
          return base;
        }
      }
      if (labels.size() > 1) refused = labels.size();
      return -1;
    }
  };

  std::vector<Block> blocks_;
  size_t oldest_ = 1;
};

// Sorts the keys a byte at a time, and gives each run of equal bytes its node on the way.
class TrieBuilder {
 public:
  TrieBuilder(const Strings& keys, std::span<const uint32_t> values)
      : keys_(keys), values_(values), order_(keys.size()), nodes_(kBlock) {
    std::iota(order_.begin(), order_.end(), 0);
    for (uint32_t i = 0; i < kBlock; ++i) nodes_[i] = {0, i ^ 1};
  }

  std::vector<TrieNode> build() {
    for (pending_.push_back({0, 0, 0, order_.size()}); !pending_.empty();) {
      const Branch branch = pending_.back();
      pending_.pop_back();
      expand(branch);
    }
    return std::move(nodes_);
  }

 private:
  // The keys order_[begin, end) share their first `depth` bytes, which lead to `node`.
  struct Branch {
    uint32_t node;
    size_t depth, begin, end;
  };

  // An entry of `order_` is a key's index, under one more than its next byte (0 if it has none).
  static uint32_t key_of(uint64_t entry) { return static_cast<uint32_t>(entry); }
  static uint32_t symbol_of(uint64_t entry) { return entry >> 32; }

  void expand(const Branch& branch) {
    const std::span entries(order_.data() + branch.begin, branch.end - branch.begin);
    for (uint64_t& entry : entries) {
      const Bytes key = keys_[key_of(entry)];
      entry =
          (branch.depth < key.size() ? key[branch.depth] + uint64_t{1} : 0) << 32 | key_of(entry);
    }
    sort_by_symbol(entries);

    size_t at = branch.begin;
    while (at < branch.end && symbol_of(order_[at]) == 0) ++at;
    if (at > branch.begin && branch.depth > 0) {
      nodes_[branch.node].entry_and_label |= (values_[key_of(order_[at - 1])] + 1) << 8;
    }
    labels_.clear();
    while (at < branch.end) {
      const size_t begin = at;
      const uint32_t symbol = symbol_of(order_[begin]);
      while (at < branch.end && symbol_of(order_[at]) == symbol) ++at;
      labels_.push_back(symbol - 1);
      pending_.push_back({symbol - 1, branch.depth + 1, begin, at});
    }
    if (!labels_.empty()) place_children(branch.node);
  }

  // The children are the last entries of `pending_`, each with its label for a node.
  void place_children(uint32_t parent) {
    const uint32_t base = allocator_.place(labels_);
    nodes_.resize(allocator_.size(), {0, 0});
    nodes_[parent].base = base;
    for (Branch& child : std::span(pending_).last(labels_.size())) {
      nodes_[base ^ child.node].entry_and_label = child.node;
      child.node ^= base;
    }
  }

  // Keeps equal keys in their order.
  void sort_by_symbol(std::span<uint64_t> entries) {
    constexpr size_t kWorthCounting = 48;
    if (entries.size() < kWorthCounting) return std::sort(entries.begin(), entries.end());
    size_t starts[kBlock + 2] = {};
    for (const uint64_t entry : entries) ++starts[symbol_of(entry) + 1];
    std::partial_sum(std::begin(starts), std::end(starts), starts);
    copy_.assign(entries.begin(), entries.end());
    for (const uint64_t entry : copy_) entries[starts[symbol_of(entry)]++] = entry;
  }

  const Strings& keys_;
  std::span<const uint32_t> values_;
  std::vector<uint64_t> order_;
  std::vector<uint64_t> copy_;
  std::vector<uint8_t> labels_;
  std::vector<Branch> pending_;
  std::vector<TrieNode> nodes_;
  Allocator allocator_;
};

}  // namespace

std::vector<TrieNode> build_trie(const Strings& keys, std::span<const uint32_t> values) {
  return TrieBuilder(keys, values).build();
}

}  // namespace tokenloom
