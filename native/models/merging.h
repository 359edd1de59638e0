// Applies merges to words: in each, the lowest rank first, and of equal ranks the leftmost.
//
// Each merge needs two lookups, and the next merge waits for them. So all the words take turns:
// each makes one merge and asks for its two pairs, and all those are then looked up together.
#pragma once

#include <array>
#include <bit>

#include "buffer.h"
#include "models/ascii_pairs.h"
#include "models/pair_filter.h"

namespace tokenloom {

struct Symbol {
  uint32_t id;
  uint32_t merged;    // The id it would form with the next.
  uint32_t next;      // The next symbol still standing. A word's chain ends at an id of kNoId,
  uint32_t previous;  // and so does the chain backwards.
};

class Merger {
 public:
  // Append the ids of a word's symbols here, then call `end_word`.
  Buffer<Symbol> symbols;

  void clear();
  // `first` is where the word begins. Its chain will start there.
  void end_word(const MergeTable& merges, PairFilter::View filter, uint32_t first);
  // Does both for a short word whose bytes are all ASCII and have tokens. False for any other.
  bool add_ascii_word(const AsciiPairs& pairs, Bytes word);
  void merge_all(const MergeTable& merges, PairFilter::View filter);

 private:
  struct Question {
    uint64_t pair;
    uint32_t slot;
    uint32_t left;
  };

  // With their ends, words are padded to 8, 16, 32 or 64 symbols, so that finding the least key
  // does not branch.
  static constexpr size_t kWidths = 4;
  static constexpr size_t width(size_t kind) { return size_t{8} << kind; }

  static size_t kind_of(size_t symbols) { return std::bit_width(symbols / width(0)); }

  void pad(uint32_t first, size_t kind);
  Question* ask(PairFilter::View filter, uint32_t left, Question* out) const;
  void answer(const MergeTable& merges);
  template <size_t kKind>
  void merge_once(PairFilter::View filter);
  void merge_long_word(const MergeTable& merges, uint32_t first, uint32_t end);
  Symbol& join(uint32_t left);

  Buffer<uint32_t> keys_;  // For each symbol, the rank of its merge above its place in the word.
  std::array<Buffer<uint32_t>, kWidths> unfinished_;  // Where such words begin.
  Buffer<Question> questions_;
  Buffer<uint64_t> tree_;
};

}  // namespace tokenloom
