#include "models/merging.h"

#include "base/interrupt.h"

namespace tokenloom {
namespace {

// Few enough that their symbols, and the slots that they prefetch, stay cached between rounds.
constexpr size_t kRunsAtOnce = 256;

using Floats [[gnu::vector_size(16)]] = float;
using Ints [[gnu::vector_size(16)]] = uint32_t;

Floats lesser(Floats a, Floats b) { return a < b ? a : b; }

// The least key in each of four lanes. Each key first gets its place in its low bits, and is raised
// to its floor, which masks the keys past the end of the run.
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

template <uint32_t kWidth>
uint32_t least(const uint32_t* keys, const uint32_t* floors) {
  Floats lanes = least_by_lane<0, kWidth>(keys, floors);
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2));
  return std::bit_cast<uint32_t>(lanes[0]);
}

// Both give 0 if no bit is set.
uint32_t highest_bit(uint64_t bits) { return 63 - std::countl_zero(bits | 1); }
uint32_t lowest_bit(uint64_t bits) { return highest_bit(bits & -bits); }

MergeTable::Address prefetched_address(const MergeTable& merges, uint32_t left, uint32_t right) {
  const MergeTable::Address address = merges.address(left, right);
  __builtin_prefetch(&merges.slots[address.home]);
  return address;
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
  keys_.clear();
  unranked_.clear();
  runs_.clear();
  open_run_ = 0;
}

void Merger::drop_from(uint32_t first) {
  Writer(*this, 0).end_run_if(true);
  symbols_.resize(first);
  keys_.resize(first);
  while (!unranked_.empty() && unranked_.back() >= first) unranked_.resize(unranked_.size() - 1);
  while (!runs_.empty() && runs_.back().first >= first) runs_.resize(runs_.size() - 1);
  open_run_ = first;
}

void Merger::merge_all(const MergeTable& merges) {
  Writer(*this, 0).end_run_if(true);
  keys_.reserve(keys_.size() + kMostPlaces);
  look_up_first_pairs(merges);
  for (size_t done = 0; done < runs_.size(); done += kRunsAtOnce) {
    if (done != 0 && done % (16 * kRunsAtOnce) == 0) check_interrupt();
    merge_round_robin(merges, {&runs_[done], std::min(kRunsAtOnce, runs_.size() - done)});
  }
}

void Merger::look_up_first_pairs(const MergeTable& table) {
  const MergeTable merges = table;  // A copy, which no store can alias.
  const uint32_t* const symbols = symbols_.data();
  InterruptCheck interrupts;
  for (size_t done = 0; done < unranked_.size(); interrupts.reach(done += kRunsAtOnce)) {
    lookups_.resize(std::min(kRunsAtOnce, unranked_.size() - done));
    const uint32_t* left = &unranked_[done];
    for (PairLookup& lookup : lookups_) {
      lookup = {prefetched_address(merges, symbols[*left], symbols[*left + 1]), *left};
      ++left;
    }
    resolve_lookups(merges);
  }
}

void Merger::merge_round_robin(const MergeTable& merges, std::span<const Run> runs) {
  for (Buffer<ActiveRun>& active : active_) active.clear();
  for (const Run run : runs) {
    if (run.count > kMostPlaces) [[unlikely]] {
      merge_long_run(merges, run);
    } else {
      const uint64_t standing = UINT64_MAX >> (kMostPlaces - run.count);
      active_[highest_bit((run.count - 1) / 4)].push_back({standing, run.first, 0});
    }
  }
  for (;;) {
    choose_merges<8>(active_[0]);
    choose_merges<16>(active_[1]);
    choose_merges<32>(active_[2]);
    choose_merges<64>(active_[3]);
    if (std::ranges::all_of(active_, &Buffer<ActiveRun>::empty)) return;
    lookups_.clear();
    for (Buffer<ActiveRun>& active : active_) {
      if (!active.empty()) make_merges(merges, active);
    }
    resolve_lookups(merges);
  }
}

// Finds each run's least key, and keeps only the runs that have one.
template <uint32_t kWidth>
void Merger::choose_merges(Buffer<ActiveRun>& runs) {
  // Read from `count` before its middle, this raises all but the first `count` keys to kNoKey.
  static constexpr auto kFloors = [] {
    std::array<uint32_t, 2 * kWidth> floors{};
    std::fill(floors.begin() + kWidth, floors.end(), kNoKey);
    return floors;
  }();
  const uint32_t* const keys = keys_.data();
  ActiveRun* kept = runs.data();
  for (const ActiveRun run : runs) {
    const uint32_t key =
        least<kWidth>(keys + run.first, &kFloors[kWidth - highest_bit(run.standing)]);
    *kept = {run.standing, run.first, key};
    kept += key < kNoKey;
  }
  runs.set_end(kept);
}

// Makes each run's merge, and queues a lookup for each neighbour that the new symbol has.
void Merger::make_merges(const MergeTable& table, std::span<ActiveRun> runs) {
  const MergeTable merges = table;
  uint32_t* const symbols = symbols_.data();
  uint32_t* const keys = keys_.data();
  PairLookup* queued = lookups_.room(2 * runs.size());
  for (ActiveRun& run : runs) {
    const uint32_t rank = rank_of(run.least_key), place = run.least_key % kMostPlaces;
    const uint64_t before = run.standing & ((uint64_t{1} << place) - 1);
    const uint64_t from_right = run.standing & ~uint64_t{1} << place;
    const uint64_t after = from_right & (from_right - 1);
    run.standing ^= from_right ^ after;

    const uint32_t left = run.first + place, right = run.first + lowest_bit(from_right);
    const uint32_t previous = run.first + highest_bit(before), next = run.first + lowest_bit(after);
    const uint32_t id = merges.id_of(rank);
    // Where there is no neighbour, all ones give one fixed address, which stays cached.
    const uint32_t previous_id = symbols[previous] | -uint32_t{before == 0};
    const uint32_t next_id = symbols[next] | -uint32_t{after == 0};
    symbols[left] = id;
    symbols[right] = kMergedAway | rank;
    keys[left] = keys[right] = kNoKey;
    *queued = {prefetched_address(merges, previous_id, id), previous};
    queued += before != 0;
    *queued = {prefetched_address(merges, id | -uint32_t{after == 0}, next_id), left};
    queued += after != 0;
  }
  lookups_.set_end(queued);
}

void Merger::resolve_lookups(const MergeTable& table) {
  const MergeTable merges = table;
  uint32_t* const keys = keys_.data();
  for (const PairLookup lookup : lookups_)
    keys[lookup.left] = key_of(merges.rank_at(lookup.address));
}

void Merger::merge_long_run(const MergeTable& merges, Run run) {
  uint32_t* const symbols = &symbols_[run.first];
  links_.resize(run.count);
  RankTree tree(run.count, tree_, [&](uint32_t place) {
    links_[place] = {place - 1, place + 1};
    return rank_of(keys_[run.first + place]);
  });
  InterruptCheck interrupts;
  for (size_t done = 0; tree.least_rank() != kNoRank; interrupts.reach(++done)) {
    const uint32_t rank = tree.least_rank(), left = tree.least_place();
    const uint32_t right = links_[left].next, previous = links_[left].previous;
    const uint32_t next = links_[left].next = links_[right].next;
    symbols[left] = merges.id_of(rank);
    symbols[right] = kMergedAway | rank;
    tree.set(right, kNoRank);
    if (left != 0) tree.set(previous, merges.rank(symbols[previous], symbols[left]));
    if (next != run.count) links_[next].previous = left;
    tree.set(left, next != run.count ? merges.rank(symbols[left], symbols[next]) : kNoRank);
  }
}

}  // namespace tokenloom
