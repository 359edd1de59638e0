// Applies merges to words: in each, the lowest rank first, and of equal ranks the leftmost.
//
// A word is one or more runs of symbols, between which no merge is possible. Each merge needs two
// lookups, and the run's next merge waits for them. So all the runs take turns: each makes one
// merge and asks for its two pairs, and all those are then looked up together.
#pragma once

#include <array>
#include <bit>

#include "base/buffer.h"
#include "models/ascii_pairs.h"
#include "models/pair_filter.h"

namespace tokenloom {

struct Symbol {
  uint32_t id;
  uint32_t merged;    // The id it would form with the next.
  uint32_t next;      // The next symbol still standing.
  uint32_t previous;  // Sure only within a run.

  // It is its own next, so that no damaged table can lead a chain past it.
  static Symbol between_words(uint32_t at) { return {kNoId, 0, at, at}; }
};

class Merger {
 public:
  class Writer;

  const Symbol* symbols() const { return symbols_.data(); }
  // Where the next word's chain will start.
  size_t size() const { return symbols_.size(); }

  void clear();
  void add(uint32_t id);
  void end_word();
  // Takes back the word that is being added, which starts at `first`.
  void drop_word(uint32_t first);
  // Adds and ends a short word whose bytes are all ASCII and have tokens. False for any other.
  bool add_ascii_word(const AsciiPairs& pairs, Bytes word);
  // `filter` has every pair of `merges`.
  void merge_all(const MergeTable& merges, PairFilter::View filter);

 private:
  struct Run {
    uint32_t first;
    uint32_t count;
  };

  struct Question {
    uint64_t pair;
    uint32_t slot;
    uint32_t left;
  };

  // A run's least key is sought among 8, 16, 32 or 64, so that the search does not branch.
  static constexpr size_t kWidths = 4;
  static constexpr size_t width(size_t kind) { return size_t{8} << kind; }
  static size_t kind_of(size_t count) { return std::bit_width((count - 1) / width(0)); }

  void merge_couples(const MergeTable& merges, std::span<const Run> runs);
  void start(const MergeTable& merges, PairFilter::View filter, Run run);
  void take_turns(const MergeTable& merges, PairFilter::View filter);
  Question* ask(PairFilter::View filter, uint32_t left, uint32_t right, Question* out) const;
  template <typename Use>
  void answer(const MergeTable& merges, Use use);
  template <size_t kKind>
  void merge_once(PairFilter::View filter);
  void merge_long_run(const MergeTable& merges, Run run);
  Symbol& join(uint32_t left);

  Buffer<Symbol> symbols_;
  Buffer<uint32_t> keys_;  // For each symbol of an unfinished run, the rank of its merge.
  uint32_t open_run_ = 0;  // Where the run that is being added starts.
  Buffer<Run> waiting_;    // Runs of two symbols or more that have not been started.
  Buffer<Run> longer_;
  std::array<Buffer<Run>, kWidths> unfinished_;
  Buffer<Question> questions_;
  Buffer<uint64_t> tree_;
};

// Adds up to `most` symbols, with all its state in registers. The merger has them once it is gone.
class Merger::Writer {
 public:
  Writer(Merger& merger, size_t most)
      : merger_(merger),
        at_(merger.size()),
        out_(merger.symbols_.room(most)),
        open_run_(merger.open_run_),
        waiting_(merger.waiting_.room(most)) {}
  Writer(const Writer&) = delete;
  ~Writer() {
    merger_.symbols_.set_end(out_);
    merger_.open_run_ = open_run_;
    merger_.waiting_.set_end(waiting_);
  }

  void add(uint32_t id) {
    out_->id = id;
    out_->previous = at_ - 1;
    out_++->next = ++at_;
  }

  // Call before adding a symbol. Whether it ends is hard to predict, so this has no branch.
  void end_run_if(bool ends) {
    const uint32_t count = at_ - open_run_;
    const uint32_t ended = count & -uint32_t{ends};
    *waiting_ = {open_run_, count};
    waiting_ += ended > 1;
    open_run_ += ended;
  }

  // Takes one of `most`.
  void end_word() {
    end_run_if(true);
    *out_++ = Symbol::between_words(at_);
    open_run_ = ++at_;
  }

 private:
  Merger& merger_;
  uint32_t at_;
  Symbol* out_;
  uint32_t open_run_;
  Run* waiting_;
};

inline void Merger::add(uint32_t id) { Writer(*this, 1).add(id); }
inline void Merger::end_word() { Writer(*this, 1).end_word(); }

}  // namespace tokenloom
