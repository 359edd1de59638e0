// Every way to split a list of words into pieces: the loops that train a Unigram model.
//
// The pieces that start at one character are prefixes of each other. So each character stores only
// the longest, and each piece its longest proper prefix.
#pragma once

#include "base/buffer.h"
#include "base/lookups.h"

namespace tokenloom {

// Sums are in integers, so no result depends on the number of threads.
class Lattice {
 public:
  // Piece i is made of parts[splits[i], splits[i + 1]).
  struct Splits {
    Buffer<uint32_t> parts;
    Buffer<int64_t> splits;
  };

  // The strings are UTF-8. The pieces are distinct, and include each character of either list.
  Lattice(const Strings& words, std::span<const uint64_t> counts, const Strings& pieces,
          unsigned threads);

  size_t size() const { return pieces_.size(); }

  // How often each piece occurs, if each word's splits are as likely as their pieces' product.
  Buffer<double> expected_counts(std::span<const double> probabilities);
  // How often each occurs in the splits with the highest sum of scores.
  Buffer<uint64_t> best_counts(std::span<const double> scores);
  // The best split of each piece into others. One that no word holds, or a character, has none.
  Splits alternatives(std::span<const double> scores);

  // Drops the other pieces, which are not characters, and numbers these from 0.
  void keep(std::span<const bool> is_kept);

 private:
  struct Piece {
    double value;  // Its probability, or its score.
    uint32_t prefix;
    uint32_t length;
  };

  struct Scratch;

  void set_values(std::span<const double> values);
  template <typename AddWord>
  Buffer<uint64_t> sum_over_words(AddWord add_word) const;
  void add_expected(std::span<const uint32_t> word, double count, Scratch& scratch) const;
  template <typename OnPart>
  void split_best(std::span<const uint32_t> text, size_t longest, Scratch& scratch,
                  OnPart on_part) const;

  Buffer<Piece> pieces_;
  Buffer<uint32_t> longest_;  // For each character of the words.
  Buffer<uint32_t> word_splits_;
  Buffer<uint64_t> counts_;
  double total_chars_ = 0;
  uint32_t most_length_ = 1;
  unsigned threads_;
};

}  // namespace tokenloom
