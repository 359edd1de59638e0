// Applies merges to words: in each, the lowest rank first, and of equal ranks the leftmost.
//
// A word is one or more runs of symbols, between which no merge is possible. Each merge needs two
// lookups, and the run's next merge waits for them. So the runs go round robin: each makes one
// merge and queues its two lookups, whose reads from memory then overlap with everyone else's.
#pragma once

#include <array>
#include <bit>

#include "base/buffer.h"
#include "models/merge_table.h"

namespace tokenloom {

class Merger {
 public:
  class Writer;

  // A merge gives its id to its left symbol. The right one becomes this, plus the merge's rank.
  static constexpr uint32_t kMergedAway = 1u << 31;

  std::span<const uint32_t> symbols() const { return symbols_; }
  size_t size() const { return symbols_.size(); }

  void clear();
  // Takes back the symbols from `first` on, which is where a run starts.
  void drop_from(uint32_t first);
  void merge_all(const MergeTable& merges);

 private:
  struct Run {
    uint32_t first;
    uint32_t count;
  };

  // A run of at most 64 symbols that may still have merges to make.
  struct ActiveRun {
    uint64_t standing;  // Bit i is set unless symbol `first + i` has been merged away.
    uint32_t first;
    uint32_t least_key;
  };

  struct PairLookup {
    MergeTable::Address address;
    uint32_t left;  // The symbol that gets the key.
  };

  struct Link {
    uint32_t previous;
    uint32_t next;
  };

  // A key is a rank with room below it for a place in the run. With the bias added, keys read as
  // floats are normal, finite and in the same order. That matters because every processor has a
  // vector minimum for floats, but baseline x86-64 has none for integers.
  static constexpr int kPlaceBits = 6;
  static constexpr uint32_t kMostPlaces = 1 << kPlaceBits;
  static constexpr uint32_t kKeyBias = 1 << 29;
  static constexpr uint32_t kNoKey = kKeyBias + (kNoRank << kPlaceBits);
  static uint32_t key_of(uint32_t rank) { return kKeyBias + (rank << kPlaceBits); }
  static uint32_t rank_of(uint32_t key) { return (key - kKeyBias) >> kPlaceBits; }

  // A run's least key is sought among 8, 16, 32 or 64 keys, so that the search does not branch.
  static constexpr size_t kWidths = 4;

  void look_up_first_pairs(const MergeTable& merges);
  void merge_round_robin(const MergeTable& merges, std::span<const Run> runs);
  template <uint32_t kWidth>
  void choose_merges(Buffer<ActiveRun>& runs);
  void make_merges(const MergeTable& merges, std::span<ActiveRun> runs);
  void resolve_lookups(const MergeTable& merges);
  void merge_long_run(const MergeTable& merges, Run run);

  Buffer<uint32_t> symbols_;
  Buffer<uint32_t> keys_;      // For each symbol, that of its merge with the next one standing.
  Buffer<uint32_t> unranked_;  // The symbols whose first key has yet to be looked up.
  Buffer<Run> runs_;           // Those of two symbols or more.
  uint32_t open_run_ = 0;      // Where the run that is being added starts.
  std::array<Buffer<ActiveRun>, kWidths> active_;
  Buffer<PairLookup> lookups_;
  Buffer<Link> links_;  // This and the tree are for a long run.
  Buffer<uint64_t> tree_;
};

// Adds up to `most` symbols, with all its state in registers. The merger has them once it is gone.
class Merger::Writer {
 public:
  Writer(Merger& merger, size_t most)
      : merger_(merger),
        at_(merger.size()),
        open_run_(merger.open_run_),
        symbols_(merger.symbols_.room(most) - at_),
        keys_(merger.keys_.room(most) - at_),
        unranked_(merger.unranked_.room(most + 1)),
        runs_(merger.runs_.room(most + 1)) {}
  Writer(const Writer&) = delete;
  ~Writer() {
    merger_.open_run_ = open_run_;
    merger_.symbols_.set_end(symbols_ + at_);
    merger_.keys_.set_end(keys_ + at_);
    merger_.unranked_.set_end(unranked_);
    merger_.runs_.set_end(runs_);
  }

  // `may_join` is false for a word's first symbol, and wherever no merge can join this one to the
  // symbol before it. That is hard to predict, so there is no branch on it.
  void add(uint32_t id, bool may_join) {
    end_run_if(!may_join);
    *unranked_ = at_ - 1;
    unranked_ += may_join;
    keys_[at_] = kNoKey;
    symbols_[at_++] = id;
  }

  // Adds a symbol to the open run, given the rank of its merge with the symbol after it.
  void add_ranked(uint32_t id, uint32_t rank) {
    keys_[at_] = key_of(rank);
    symbols_[at_++] = id;
  }

  // Adds symbols that are merged already, and that nothing after them can join.
  void add_finished(std::span<const uint32_t> symbols) {
    end_run_if(true);
    for (const uint32_t symbol : symbols) symbols_[at_++] = symbol;
    open_run_ = at_;
  }

  void end_run_if(bool ends) {
    const uint32_t count = at_ - open_run_;
    const uint32_t ended = count & -uint32_t{ends};
    *runs_ = {open_run_, count};
    runs_ += ended > 1;
    open_run_ += ended;
  }

 private:
  Merger& merger_;
  uint32_t at_;
  uint32_t open_run_;
  uint32_t* symbols_;
  uint32_t* keys_;
  uint32_t* unranked_;
  Run* runs_;
};

}  // namespace tokenloom
