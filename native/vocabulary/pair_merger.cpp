#include "vocabulary/pair_merger.h"

#include <stdexcept>

#include "base/hash.h"
#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr size_t kLookahead = 12;

// Numbers pairs of symbols in the order that they come.
class PairNumbers {
 public:
  uint32_t operator()(uint32_t left, uint32_t right) {
    const uint64_t key = uint64_t{left} << 32 | right;
    uint32_t& slot = locate(key);
    if (slot != kFree) [[likely]]
      return slot;
    slot = keys_.size();
    keys_.push_back(key);
    if (2 * keys_.size() > slots_.size()) {
      slots_.assign(2 * slots_.size(), kFree);
      for (uint32_t number = 0; number < keys_.size(); ++number) locate(keys_[number]) = number;
    }
    return keys_.size() - 1;
  }

  uint32_t left(uint32_t number) const { return keys_[number] >> 32; }
  uint32_t right(uint32_t number) const { return uint32_t(keys_[number]); }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  uint32_t& locate(uint64_t key) {
    for (size_t at = mix(key) >> 32;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kFree || keys_[slot] == key) return slot;
    }
  }

  std::vector<uint32_t> slots_ = std::vector<uint32_t>(1 << 14, kFree);
  std::vector<uint64_t> keys_;
};

}  // namespace

PairMerger::PairMerger(std::span<const int32_t> symbols, std::span<const int64_t> splits,
                       std::span<const uint64_t> counts, uint64_t least_count, uint64_t floor)
    : least_count_(std::max<uint64_t>(least_count, 1)), floor_(std::max(floor, least_count_)) {
  if (symbols.size() + splits.size() >= kBreak) {
    throw std::length_error("the distinct words have 2**31 symbols; use a sample of the text");
  }
  cells_.reserve(symbols.size() + splits.size() + 1);
  cells_.push_back({kBreak, kNoPair});
  InterruptCheck interrupts;
  for (size_t word = 0; word < counts.size(); ++word) {
    for (int64_t at = splits[word]; at < splits[word + 1]; interrupts.reach(++at)) {
      const uint32_t symbol = symbols[at] < 0 ? kBreak : symbols[at];
      if (symbol != kBreak) symbols_ = std::max(symbols_, symbol + 1);
      cells_.push_back({symbol, kNoPair});
    }
    cells_.push_back({kBreak, kNoPair});
    if (runs_.empty() || runs_.back().count != counts[word]) runs_.push_back({0, counts[word]});
    runs_.back().end = cells_.size();
    run_of_block_.resize(((cells_.size() - 1) >> kBlockBits) + 1, runs_.size() - 1);
  }
  cells_.push_back({kBreak, kNoPair});  // `next` looks one past the last break.
}

inline uint64_t PairMerger::weight(uint32_t cell) const {
  const Run* run = &runs_[run_of_block_[cell >> kBlockBits]];
  while (run->end <= cell) ++run;
  return run->count;
}

std::optional<PairMerger::Candidate> PairMerger::offer() {
  offered_ = kNoPair;
  if (!std::exchange(is_counted_, true)) count_all_pairs();
  for (;;) {
    while (!heap_.empty()) {
      Candidate best = heap_.top();
      heap_.pop();
      const uint64_t listed = std::exchange(best.count, pairs_[best.pair].count);
      if (best.count == listed) {
        offered_ = best.pair;
        return best;
      }
      if (best.count >= floor_) heap_.push(best);
    }
    if (floor_ == least_count_) return std::nullopt;
    floor_ = std::max(least_count_, floor_ / 4);
    count_all_pairs();
  }
}

void PairMerger::count_all_pairs() {
  pairs_.clear();
  occurrences_.clear();
  const uint32_t end = cells_.size() - 1;
  PairNumbers numbers;
  InterruptCheck counting, listing;
  for (uint32_t cell = 0, right; cell < end; counting.reach(cell = right)) {
    right = next(cell);
    if (cells_[cell].symbol == kBreak || cells_[right].symbol == kBreak) continue;
    const uint32_t pair = cells_[cell].pair = numbers(cells_[cell].symbol, cells_[right].symbol);
    if (pair == pairs_.size()) pairs_.push_back({});
    pairs_[pair].count += weight(cell);
    ++pairs_[pair].size;
  }
  for (uint32_t pair = 0; pair < pairs_.size(); ++pair) {
    track(pair, numbers.left(pair), numbers.right(pair));
  }
  for (uint32_t cell = 0; cell < end; listing.reach(++cell)) {
    const uint32_t pair = std::exchange(cells_[cell].pair, kNoPair);
    if (pair != kNoPair && pairs_[pair].count >= floor_) record(cell, pair);
  }
}

// Makes room for the pair's occurrences, which `record` then adds, unless it is too rare.
void PairMerger::track(uint32_t pair, uint32_t left, uint32_t right) {
  Pair& counted = pairs_[pair];
  if (counted.count < floor_) return;
  counted.first = occurrences_.size();
  occurrences_.extend(std::exchange(counted.size, 0));
  heap_.push({counted.count, left, right, pair});
}

inline void PairMerger::record(uint32_t cell, uint32_t pair) {
  cells_[cell].pair = pair;
  occurrences_[pairs_[pair].first + pairs_[pair].size++] = cell;
}

void PairMerger::merge(uint32_t symbol) {
  if (offered_ == kNoPair || symbol < symbols_ || symbol >= kBreak) {
    throw std::invalid_argument("a merge needs an offered pair and a new symbol");
  }
  symbols_ = symbol + 1;
  tallies_.resize(2 * size_t{symbols_});
  const uint32_t pair = std::exchange(offered_, kNoPair);
  const std::span<const uint32_t> cells(&occurrences_[pairs_[pair].first], pairs_[pair].size);
  sites_.clear();
  InterruptCheck interrupts;
  for (const uint32_t cell : cells.first(std::min(kLookahead, cells.size()))) {
    __builtin_prefetch(&cells_[cell]);
  }
  for (size_t i = 0; i < cells.size(); interrupts.reach(++i)) {
    if (i + kLookahead < cells.size()) __builtin_prefetch(&cells_[cells[i + kLookahead]]);
    if (cells_[cells[i]].pair == pair) merge_at(cells[i], symbol);
  }
  track_new_pairs(symbol);
}

inline void PairMerger::merge_at(uint32_t cell, uint32_t symbol) {
  const uint32_t before = previous(cell), second = next(cell), after = next(second);
  const uint64_t count = weight(cell);
  for (const uint32_t ended : {before, second}) {
    const uint32_t pair = std::exchange(cells_[ended].pair, kNoPair);
    if (pair != kNoPair) pairs_[pair].count -= count;
  }
  cells_[cell] = {symbol, kNoPair};
  for (const uint32_t inside : {cell + 1, second, after - 1}) {
    cells_[inside].symbol = kMergedAway + (after - cell);
  }

  const uint32_t left = cells_[before].symbol, right = cells_[after].symbol;
  if (left == symbol) sites_.resize(sites_.size() - 1);  // Its right neighbour has just changed.
  if (left != kBreak) sites_.push_back({before, 2 * left});
  if (right != kBreak) sites_.push_back({cell, 2 * right + 1});
}

void PairMerger::track_new_pairs(uint32_t symbol) {
  for (const Site site : sites_) {
    tallies_[site.side].count += weight(site.cell);
    ++tallies_[site.side].size;
  }
  InterruptCheck interrupts;
  for (size_t i = 0; i < sites_.size(); interrupts.reach(++i)) {
    const Site site = sites_[i];
    Tally& tally = tallies_[site.side];
    if (tally.pair == kNoPair && tally.count >= floor_) {
      const uint32_t other = site.side / 2, is_right = site.side % 2;
      tally.pair = pairs_.size();
      pairs_.push_back({tally.count, 0, tally.size});
      track(tally.pair, is_right ? symbol : other, is_right ? other : symbol);
    }
    if (tally.pair != kNoPair) record(site.cell, tally.pair);
    if (--tally.size == 0) tally = {};
  }
}

}  // namespace tokenloom
