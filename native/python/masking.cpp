// Masking for masked language models.
#include <nanobind/stl/pair.h>

#include "masking/masker.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/gil.h"

namespace tokenloom::python {
namespace {

using namespace nb::literals;

void check(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

nb::object to_array(const std::vector<int64_t>& values) {
  return copy_to_array<int64_t, int64_t>(values, {values.size()});
}

std::pair<nb::object, nb::object> mask_words(
    const Input<int64_t>& ids, const Input<int64_t>& row_splits, const Input<bool>& word_starts,
    const Input<bool>& run_starts, const Input<uint64_t>& row_keys, double rate,
    uint32_t most_predictions, const Input<int64_t>& span_bounds, int64_t masked_below,
    int64_t changed_below, bool draws_per_word, int64_t mask_id,
    const Input<int64_t>& replacements) {
  const auto splits = span_of(row_splits);
  check_splits(splits, ids.size(), "row_splits");
  check(ids.size() < UINT32_MAX, "a batch to mask must have fewer than 2**32 tokens");
  check(word_starts.size() == ids.size() && run_starts.size() == ids.size(),
        "each id needs its two flags");
  check(row_keys.size() + 1 == splits.size(), "each row needs a key");
  check(changed_below <= masked_below || replacements.size() > 0, "there are no replacements");

  Masker masker({rate, most_predictions, span_of(span_bounds), masked_below, changed_below,
                 draws_per_word, mask_id, span_of(replacements)});
  HiddenTokens hidden;
  const InterruptScope signals(check_signals);
  InterruptCheck interrupts;
  for (size_t row = 0; row < row_keys.size(); interrupts.reach(splits[++row])) {
    const auto part = [&](const auto& all) {
      return span_of(all).subspan(splits[row], splits[row + 1] - splits[row]);
    };
    masker.mask({part(ids), part(word_starts), part(run_starts)}, row_keys.data()[row], splits[row],
                hidden);
  }
  return {to_array(hidden.places), to_array(hidden.stand_ins)};
}

}  // namespace

void bind_masking(nb::module_& module) {
  module.def("mask_words", mask_words, "ids"_a, "row_splits"_a, "word_starts"_a, "run_starts"_a,
             "row_keys"_a, "rate"_a, "most_predictions"_a, "span_bounds"_a, "masked_below"_a,
             "changed_below"_a, "draws_per_word"_a, "mask_id"_a, "replacements"_a);
}

}  // namespace tokenloom::python
