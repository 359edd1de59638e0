#include "models/merging.h"

#include <bit>

namespace tokenloom {
namespace {

// Both queues hold one rank for each position and give the position with the least.

// Looks at every position each time. For a word of ordinary length nothing is faster.
template <size_t kPositions>
class ScanQueue {
 public:
  ScanQueue() { std::fill_n(keys_, kPositions, INT32_MAX); }
  void fill(uint32_t at, uint32_t rank) { set(at, rank); }
  void start() {}
  void set(uint32_t at, uint32_t rank) { keys_[at] = rank << kPositionBits | at; }

  std::pair<uint32_t, uint32_t> least() const {
    const int32_t key = least_of<kPositions>(keys_);
    return {key >> kPositionBits, key & ((1 << kPositionBits) - 1)};
  }

 private:
  static constexpr int kPositionBits = 7;

  // In halves, so that the comparisons do not wait for one another.
  template <size_t kCount>
  static int32_t least_of(const int32_t* keys) {
    if constexpr (kCount == 1) {
      return keys[0];
    } else {
      return std::min(least_of<kCount / 2>(keys), least_of<kCount - kCount / 2>(keys + kCount / 2));
    }
  }

  int32_t keys_[kPositions];
};

// A tournament tree: node n holds the lesser of nodes 2n and 2n + 1, and the leaves are positions.
class TreeQueue {
 public:
  TreeQueue(size_t positions, Buffer<uint64_t>& keys) : leaves_(positions) {
    keys.resize(2 * leaves_);
    keys_ = keys.data();
  }

  void fill(uint32_t at, uint32_t rank) { keys_[leaves_ + at] = uint64_t{rank} << 32 | at; }

  void start() {
    for (size_t node = leaves_ - 1; node > 0; --node) {
      keys_[node] = std::min(keys_[2 * node], keys_[2 * node + 1]);
    }
  }

  void set(uint32_t at, uint32_t rank) {
    uint64_t key = uint64_t{rank} << 32 | at;
    for (size_t node = leaves_ + at; node > 1; node /= 2) {
      keys_[node] = key;
      key = std::min(key, keys_[node ^ 1]);
    }
    keys_[1] = key;
  }

  std::pair<uint32_t, uint32_t> least() const { return {keys_[1] >> 32, uint32_t(keys_[1])}; }

 private:
  size_t leaves_;
  uint64_t* keys_;
};

template <typename Queue>
void merge_with(Queue queue, const MergeTable& merges, std::span<Symbol> symbols) {
  const uint32_t count = symbols.size();
  const auto rank_after = [&](Symbol& left) {
    if (left.next == count) return kNoRank;
    const Merge merge = merges.find(left.id, symbols[left.next].id);
    left.merged = merge.id;
    return merge.rank;
  };
  for (uint32_t at = 0; at < count; ++at) {
    symbols[at].next = at + 1;
    symbols[at].previous = at - 1;
    queue.fill(at, rank_after(symbols[at]));
  }
  queue.start();
  while (true) {
    const auto [rank, at] = queue.least();
    if (rank == kNoRank) return;
    Symbol& left = symbols[at];
    queue.set(left.next, kNoRank);
    left.id = left.merged;
    left.next = symbols[left.next].next;
    if (left.next != count) symbols[left.next].previous = at;
    queue.set(at, rank_after(left));
    if (at != 0) queue.set(left.previous, rank_after(symbols[left.previous]));
  }
}

}  // namespace

void merge_symbols(const MergeTable& merges, std::span<Symbol> symbols, Buffer<uint64_t>& keys) {
  if (symbols.size() <= 8) return merge_with(ScanQueue<8>(), merges, symbols);
  if (symbols.size() <= 16) return merge_with(ScanQueue<16>(), merges, symbols);
  merge_with(TreeQueue(symbols.size(), keys), merges, symbols);
}

}  // namespace tokenloom
