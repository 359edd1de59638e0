// The loop that trains BPE: it offers the commonest pair of adjacent symbols, and merges it on
// request.
//
// A pair's count only ever falls, because the pairs that a merge makes all hold its new symbol. So
// each pair's list of occurrences is written once, the heap is corrected only when an entry is
// popped, and a pair that starts below a floor is not tracked at all. If the best count sinks below
// the floor, the floor is lowered and the pairs are counted afresh.
#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <tuple>
#include <vector>

#include "base/buffer.h"

namespace tokenloom {

class PairMerger {
 public:
  struct Candidate {
    uint64_t count;
    uint32_t left;
    uint32_t right;
    uint32_t pair;

    // A tie goes to the smaller symbols.
    bool operator<(const Candidate& other) const {
      return std::tie(count, other.left, other.right) < std::tie(other.count, left, right);
    }
  };

  // Word i is symbols[splits[i], splits[i + 1]), and occurs counts[i] times. A negative symbol
  // pairs with nothing. No pair rarer than `least_count` is offered; `floor` affects only the
  // speed.
  PairMerger(std::span<const int32_t> symbols, std::span<const int64_t> splits,
             std::span<const uint64_t> counts, uint64_t least_count, uint64_t floor);

  // A pair that is not merged may be offered again later.
  std::optional<Candidate> offer();
  // Merges the pair last offered, from left to right. `symbol` is above all that came before.
  void merge(uint32_t symbol);

 private:
  static constexpr uint32_t kNoPair = UINT32_MAX;
  static constexpr uint32_t kMergedAway = 1u << 31;
  static constexpr uint32_t kBreak = kMergedAway - 1;  // The symbol before and after each word.
  static constexpr int kBlockBits = 8;

  // A symbol stands in the first of the cells that it was merged from. The others have kMergedAway,
  // and the second and the last of them add how many cells there are.
  struct Cell {
    uint32_t symbol;
    uint32_t pair;  // With the next symbol, if that pair is tracked.
  };

  struct Pair {
    uint64_t count;
    size_t first;  // Of `occurrences_`. They are cells in rising order, and some are stale.
    size_t size;
  };

  // Consecutive words of one count.
  struct Run {
    uint32_t end;  // A cell.
    uint64_t count;
  };

  // An occurrence of a pair that the current merge made.
  struct Site {
    uint32_t cell;
    uint32_t side;  // Twice the other symbol, plus one if that is on the right.
  };

  struct Tally {
    uint64_t count = 0;
    uint32_t size = 0;
    uint32_t pair = kNoPair;
  };

  uint32_t cells_of(uint32_t neighbour) const {
    const uint32_t symbol = cells_[neighbour].symbol;
    return symbol & kMergedAway ? symbol - kMergedAway : 1;
  }
  uint32_t next(uint32_t cell) const { return cell + cells_of(cell + 1); }
  uint32_t previous(uint32_t cell) const { return cell - cells_of(cell - 1); }
  uint64_t weight(uint32_t cell) const;

  void count_all_pairs();
  void track(uint32_t pair, uint32_t left, uint32_t right);
  void record(uint32_t cell, uint32_t pair);
  void merge_at(uint32_t cell, uint32_t symbol);
  void track_new_pairs(uint32_t symbol);

  Buffer<Cell> cells_;
  std::vector<Run> runs_;
  std::vector<uint32_t> run_of_block_;  // For each block of cells, the run of its first.
  Buffer<Pair> pairs_;
  Buffer<uint32_t> occurrences_;
  std::priority_queue<Candidate> heap_;
  Buffer<Site> sites_;
  std::vector<Tally> tallies_;  // By side. All are blank between merges.
  uint64_t least_count_, floor_;
  uint32_t symbols_ = 0;  // One more than the largest.
  uint32_t offered_ = kNoPair;
  bool is_counted_ = false;
};

}  // namespace tokenloom
