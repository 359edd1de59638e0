#include "masking/masker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.h"

namespace tokenloom {

// A stream of uniform 32-bit numbers, seeded by a key and a row's ids.
class RowDraws {
 public:
  RowDraws(uint64_t key, std::span<const int64_t> ids) : state_(key) {
    for (const int64_t id : ids) state_ = scrambled(state_ + kStep) ^ id;
    state_ = scrambled(state_);
  }

  uint32_t next() { return scrambled(state_ += kStep) >> 32; }

  uint32_t below(uint32_t size) { return reduce(next(), size); }

 private:
  // SplitMix64 (Steele, Lea and Flood, 2014). Changing it changes every seed's masks.
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15;
  static uint64_t scrambled(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  uint64_t state_;
};

// Visits the phrases in random order, and chooses each of their words that still fits the budget.
void Masker::mask(const MaskableRow& row, uint64_t key, int64_t origin, HiddenTokens& hidden) {
  if (row.ids.empty() || recipe_.rate == 0) return;
  RowDraws draws(key, row.ids);
  find_words(row);
  divide_into_phrases(row, draws);

  uint32_t room = budget(row.ids.size());
  // The first word may exceed the budget, or long words in short rows would never be chosen.
  uint32_t longest = std::min<uint64_t>(uint64_t{2} * room, recipe_.most_predictions);
  for (uint32_t waiting = phrases_.size(); waiting > 0 && room > 0; --waiting) {
    Phrase& phrase = phrases_[waiting - 1];
    std::swap(phrase, phrases_[draws.below(waiting)]);
    for (uint32_t word = phrase.first_word; word < phrase.end_word; ++word) {
      const uint32_t start = word_splits_[word], end = word_splits_[word + 1];
      if (end - start <= longest) {
        room -= std::min(room, end - start);
        int64_t outcome = 0;
        for (uint32_t at = start; at < end; ++at) {
          if (at == start || !recipe_.draws_per_word) outcome = draws.next();
          hidden.places.push_back(origin + at);
          hidden.stand_ins.push_back(stand_in(row.ids[at], outcome, draws));
        }
      }
      longest = room;
    }
  }
}

void Masker::find_words(const MaskableRow& row) {
  const uint32_t size = row.ids.size();
  word_splits_.assign(size + 1, 0);
  uint32_t words = 1;
  for (uint32_t at = 1; at < size; ++at) {
    word_splits_[words] = at;
    words += row.word_starts[at] | row.run_starts[at];
  }
  word_splits_[words] = size;
  word_splits_.resize(words + 1);
}

void Masker::divide_into_phrases(const MaskableRow& row, RowDraws& draws) {
  const uint32_t words = word_splits_.size() - 1;
  phrases_.clear();
  for (uint32_t first = 0, end; first < words; first = end) {
    const uint32_t limit = first + std::min(phrase_length(draws), words - first);
    end = first + 1;
    while (end < limit && !row.run_starts[word_splits_[end]]) ++end;
    phrases_.push_back({first, end});
  }
}

uint32_t Masker::phrase_length(RowDraws& draws) const {
  const auto bounds = recipe_.span_bounds;
  if (bounds.empty()) return 1;
  return 1 + (std::ranges::upper_bound(bounds, int64_t{draws.next()}) - bounds.begin());
}

// Halves round to even, as Python's `round` does in BERT's own script.
uint32_t Masker::budget(size_t tokens) const {
  const double wanted = std::max(1.0, std::nearbyint(tokens * recipe_.rate));
  return std::min<double>(wanted, recipe_.most_predictions);
}

int64_t Masker::stand_in(int64_t id, int64_t outcome, RowDraws& draws) const {
  if (outcome < recipe_.masked_below) return recipe_.mask_id;
  if (outcome >= recipe_.changed_below) return id;
  return recipe_.replacements[draws.below(recipe_.replacements.size())];
}

}  // namespace tokenloom
