// Chooses the words to hide in a row, and what the model sees in their place.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tokenloom {

// Shares are given as bounds on a uniform 32-bit draw, so each is at most 2^32.
struct MaskRecipe {
  double rate;
  uint32_t most_predictions;
  // Cumulative weights of phrases of 1, 2, 3... words: the option `spans`. Empty for single words.
  std::span<const int64_t> span_bounds;
  int64_t masked_below;
  int64_t changed_below;  // Draws from `masked_below` up to this give a random replacement.
  bool draws_per_word;    // One such draw decides for all the tokens of a word.
  int64_t mask_id;
  std::span<const int64_t> replacements;  // Not empty if any draw asks for one.
};

// The tokens of one row that may be hidden. All three have the same size, which is below 2^32.
struct MaskableRow {
  std::span<const int64_t> ids;
  std::span<const bool> word_starts;
  std::span<const bool> run_starts;  // After a special token. No word or phrase crosses one.
};

struct HiddenTokens {
  std::vector<int64_t> places;
  std::vector<int64_t> stand_ins;
};

class RowDraws;

class Masker {
 public:
  explicit Masker(const MaskRecipe& recipe) : recipe_(recipe) {}

  // Appends to `hidden`, counting places from `origin`. Only `key` and the row decide the result.
  void mask(const MaskableRow& row, uint64_t key, int64_t origin, HiddenTokens& hidden);

 private:
  struct Phrase {
    uint32_t first_word, end_word;
  };

  void find_words(const MaskableRow& row);
  void divide_into_phrases(const MaskableRow& row, RowDraws& draws);
  uint32_t phrase_length(RowDraws& draws) const;
  uint32_t budget(size_t tokens) const;
  int64_t stand_in(int64_t id, int64_t outcome, RowDraws& draws) const;

  MaskRecipe recipe_;
  std::vector<uint32_t> word_splits_;
  std::vector<Phrase> phrases_;
};

}  // namespace tokenloom
