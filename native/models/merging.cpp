#include "models/merging.h"

#include <bit>

#include "base/interrupt.h"
#include "shared/portable.h"

namespace tokenloom {
namespace {

constexpr int kPlaceBits = 6;
constexpr uint32_t kPlaceMask = (1 << kPlaceBits) - 1;
// With this added, keys read as floats are normal, finite and in the same order. Every processor
// has a vector minimum for floats, but baseline x86-64 has none for integers.
constexpr uint32_t kKeyBias = 1 << 29;

constexpr size_t kMostPlaces = kPlaceMask + 1;
// Few enough that their symbols stay cached from turn to turn.
constexpr size_t kRunsAtOnce = 2048;

constexpr uint32_t key_of(uint32_t rank) { return kKeyBias + (rank << kPlaceBits); }

constexpr uint32_t kNoKey = key_of(kNoRank);

// The window that starts `count` before the middle lifts all but `count` keys to kNoKey.
constexpr auto kFloors = [] {
  std::array<uint32_t, 2 * kMostPlaces> floors{};
  std::fill(floors.begin() + kMostPlaces, floors.end(), kNoKey);
  return floors;
}();

using Floats [[gnu::vector_size(16)]] = float;
using Ints [[gnu::vector_size(16)]] = uint32_t;

Floats lesser(Floats a, Floats b) { return a < b ? a : b; }

template <uint32_t kFrom, uint32_t kCount>
Floats least_by_lane(const uint32_t* keys, const uint32_t* floors) {
  if constexpr (kCount == 4) {
    const Floats placed = Floats(load<Ints>(keys + kFrom) | (Ints{0, 1, 2, 3} + kFrom));
    const Floats floor = load<Floats>(floors + kFrom);
    return placed > floor ? placed : floor;  // The floor, too, if stray bits are not a number.
  } else {
    return lesser(least_by_lane<kFrom, kCount / 2>(keys, floors),
                  least_by_lane<kFrom + kCount / 2, kCount / 2>(keys, floors));
  }
}

// The least of the first `count` keys, with its place in the low bits. Reads kWidth keys.
template <uint32_t kWidth>
uint32_t least(const uint32_t* keys, size_t count) {
  Floats lanes = least_by_lane<0, kWidth>(keys, kFloors.data() + kMostPlaces - count);
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2));
  return std::bit_cast<uint32_t>(lanes[0]);
}

// A tournament: node n holds the lesser of nodes 2n and 2n + 1, and the leaves are places.
class RankTree {
 public:
  template <typename RankAt>
  RankTree(size_t places, Buffer<uint64_t>& memory, RankAt rank_at) : leaves_(places) {
    memory.resize(2 * leaves_);
    nodes_ = memory.data();
    InterruptCheck interrupts;
    for (size_t node = 2 * leaves_ - 1; node > 0; --node) {
      nodes_[node] = node >= leaves_ ? node_of(rank_at(node - leaves_), node - leaves_)
                                     : std::min(nodes_[2 * node], nodes_[2 * node + 1]);
      interrupts.reach(2 * leaves_ - node);
    }
  }

  // Stops where a node keeps its value, since all above it then do too.
  void set(uint32_t place, uint32_t rank) {
    uint64_t value = node_of(rank, place);
    for (size_t node = leaves_ + place; nodes_[node] != value; node /= 2) {
      nodes_[node] = value;
      if (node == 1) return;
      value = std::min(value, nodes_[node ^ 1]);
    }
  }

  uint32_t least_rank() const { return nodes_[1] >> 32; }
  uint32_t least_place() const { return static_cast<uint32_t>(nodes_[1]); }

 private:
  static uint64_t node_of(uint32_t rank, uint32_t place) { return uint64_t{rank} << 32 | place; }

  size_t leaves_;
  uint64_t* nodes_;
};

}  // namespace

void Merger::clear() {
  symbols_.clear();
  open_run_ = 0;
  waiting_.clear();
  questions_.clear();
  for (Buffer<Run>& runs : unfinished_) runs.clear();
  end_word();  // So that the first word, too, follows a kNoId.
}

void Merger::drop_word(uint32_t first) {
  symbols_.resize(first);
  open_run_ = first;
  while (!waiting_.empty() && waiting_.back().first >= first) waiting_.resize(waiting_.size() - 1);
}

bool Merger::add_ascii_word(const AsciiPairs& pairs, Bytes word) {
  if (word.size() > kMostPlaces || word.back() >= 0x80) return false;
  const uint32_t first = symbols_.size();
  const uint32_t count = word.size();
  Symbol* const added = symbols_.room(count + 1);
  keys_.resize(first + count);
  uint32_t* const keys = &keys_[first];
  uint32_t all_ids = 0;
  const uint8_t* const bytes = word.data();
  for (size_t place = 0, right = bytes[0]; place < count; ++place) {
    const size_t left = std::exchange(right, bytes[place + 1]);  // At last, a separator.
    const Merge merge = pairs.merge(left, right);
    const uint32_t at = first + place;
    all_ids |= pairs.id(left);
    added[place] = {pairs.id(left), merge.id, at + 1, at - 1};
    keys[place] = key_of(merge.rank);
  }
  if (all_ids == kNoId) return false;
  keys[count - 1] = kNoKey;
  added[count] = Symbol::between_words(first + count);
  symbols_.set_end(added + count + 1);
  open_run_ = symbols_.size();
  unfinished_[kind_of(count)].push_back({first, count});
  return true;
}

void Merger::merge_all(const MergeTable& merges, PairFilter::View filter) {
  keys_.resize(symbols_.size() + kMostPlaces);
  std::span<const Run> rest = waiting_;
  for (;; check_interrupt()) {
    const std::span<const Run> runs = rest.first(std::min(rest.size(), kRunsAtOnce));
    merge_couples(merges, runs);
    for (const Run run : longer_) start(merges, filter, run);
    take_turns(merges, filter);
    rest = rest.subspan(runs.size());
    if (rest.empty()) return;
  }
}

// Finishes the runs of two symbols, which need one lookup, and leaves the others in `longer_`.
void Merger::merge_couples(const MergeTable& merges, std::span<const Run> runs) {
  longer_.clear();
  if (runs.empty()) return;
  Run* longer = longer_.room(runs.size());
  Question* out = questions_.room(runs.size());
  Symbol* const symbols = symbols_.data();
  for (const Run run : runs) {
    const uint64_t pair = MergeTable::pair(symbols[run.first].id, symbols[run.first + 1].id);
    *out = {.pair = pair, .slot = 0, .left = run.first};
    out += run.count == 2;
    *longer = run;
    longer += run.count != 2;
  }
  longer_.set_end(longer);
  questions_.set_end(out);
  answer(merges, [&](uint32_t left, Merge merge) {
    const bool joins = merge.rank != kNoRank;
    symbols[left].id ^= (symbols[left].id ^ merge.id) & -uint32_t{joins};
    symbols[left].next += joins;
  });
}

inline void Merger::start(const MergeTable& merges, PairFilter::View filter, Run run) {
  if (run.count > kMostPlaces) return merge_long_run(merges, run);
  const uint32_t last = run.first + run.count - 1;
  Question* out = questions_.room(run.count);
  const Symbol* const symbols = symbols_.data();
  uint32_t* const keys = keys_.data();
  for (uint32_t at = run.first; at < last; ++at) {
    const uint64_t pair = MergeTable::pair(symbols[at].id, symbols[at + 1].id);
    keys[at] = kNoKey;
    *out = {.pair = pair, .slot = 0, .left = at};
    out += filter.may_have(pair);
  }
  keys[last] = kNoKey;
  questions_.set_end(out);
  unfinished_[kind_of(run.count)].push_back(run);
}

void Merger::take_turns(const MergeTable& merges, PairFilter::View filter) {
  const auto is_empty = [](const Buffer<Run>& runs) { return runs.empty(); };
  Symbol* const symbols = symbols_.data();
  uint32_t* const keys = keys_.data();
  while (!std::ranges::all_of(unfinished_, is_empty)) {
    answer(merges, [&](uint32_t left, Merge merge) {
      symbols[left].merged = merge.id;
      keys[left] = key_of(merge.rank);
    });
    merge_once<0>(filter);
    merge_once<1>(filter);
    merge_once<2>(filter);
    merge_once<3>(filter);
  }
}

// Asks about two neighbours, if they may merge.
inline Merger::Question* Merger::ask(PairFilter::View filter, uint32_t left, uint32_t right,
                                     Question* out) const {
  const uint32_t left_id = symbols_[left].id;
  const uint32_t right_id = symbols_[right].id;
  const uint64_t pair = MergeTable::pair(left_id, right_id);
  *out = {.pair = pair, .slot = 0, .left = left};
  return out + filter.may_have(pair);
}

template <typename Use>
[[gnu::noinline]] void Merger::answer(const MergeTable& table, Use use) {
  const MergeTable merges = table;  // A copy, which no store can alias.
  for (Question& question : questions_) {
    question.slot = merges.slot_of(question.pair);
    __builtin_prefetch(&merges.slots[question.slot]);
  }
  for (const Question question : questions_) {
    use(question.left, merges.read(question.slot, question.pair));
  }
  questions_.clear();
}

template <size_t kKind>
inline void Merger::merge_once(PairFilter::View filter) {
  Buffer<Run>& runs = unfinished_[kKind];
  if (runs.empty()) return;
  Question* out = questions_.room(2 * runs.size());
  Run* kept = runs.data();
  for (const Run run : runs) {
    const uint32_t key = least<width(kKind)>(&keys_[run.first], run.count);
    if (key >= kNoKey) continue;
    const uint32_t left = run.first + (key & kPlaceMask);
    keys_[left] = keys_[symbols_[left].next] = kNoKey;
    const Symbol joined = join(left);
    keys_[joined.previous] = kNoKey;
    out = ask(filter, joined.previous, left, out);
    out = ask(filter, left, joined.next, out);
    *kept++ = run;
  }
  runs.set_end(kept);
  questions_.set_end(out);
}

void Merger::merge_long_run(const MergeTable& merges, Run run) {
  const uint32_t first = run.first, end = first + run.count;
  const auto rank_at = [&](uint32_t place) {
    Symbol& left = symbols_[first + place];
    const Merge merge = merges.find(left.id, symbols_[left.next].id);
    left.merged = merge.id;
    return left.next == end ? kNoRank : merge.rank;
  };
  RankTree tree(run.count, tree_, rank_at);
  InterruptCheck interrupts;
  for (size_t done = 0; tree.least_rank() != kNoRank; interrupts.reach(++done)) {
    const uint32_t place = tree.least_place();
    tree.set(symbols_[first + place].next - first, kNoRank);
    const uint32_t previous = join(first + place).previous;
    if (previous >= first) tree.set(previous - first, rank_at(previous - first));
    tree.set(place, rank_at(place));
  }
}

inline Symbol& Merger::join(uint32_t left) {
  Symbol& symbol = symbols_[left];
  symbol.id = symbol.merged;
  symbol.next = symbols_[symbol.next].next;
  symbols_[symbol.next].previous = left;
  return symbol;
}

}  // namespace tokenloom
