// The Sampler class: texts in, random ragged tokens out.
#include <nanobind/stl/optional.h>

#include "python/bindings.h"
#include "python/gil.h"
#include "python/held_tables.h"
#include "python/texts.h"
#include "sampling/sampler.h"

namespace tokenloom::python {
namespace {

using namespace nb::literals;

struct BoundSampler {
  BoundSampler(const nb::dict& given, unsigned threads)
      : tables(given), sampler(tables.view()), threads(std::max(threads, 1u)) {}

  // The same three things as Engine.tokenize gives.
  nb::tuple tokenize(const nb::tuple& columns, const OptionalSplits& sample_splits,
                     const OptionalSplits& word_splits, double strength, uint64_t seed, bool align,
                     bool split_special) const {
    const CallTexts texts(columns, sample_splits, word_splits, Position::kRowStart);
    Ragged ragged;
    try {
      const GilRelease release(texts.work());
      ragged = sampler.tokenize(texts.texts(), texts.word_splits(),
                                {strength, seed, align, split_special, threads});
    } catch (const IndexedTextError& error) {
      throw RowError(texts.sample_of_text(error.text), {error.what()});
    }
    auto& [ids, spans, words, space_fixes] = ragged.tokens;
    const size_t count = ids.size(), splits = ragged.row_splits.size();
    nb::object alignment = nb::none();
    if (align) {
      alignment = nb::make_tuple(move_to_array<int32_t>(spans, {count, 2}),
                                 move_to_array<int32_t>(words, {count}),
                                 move_to_array<uint8_t>(space_fixes, {count}));
    }
    return nb::make_tuple(move_to_array<int32_t>(ids, {count}),
                          move_to_array<int64_t>(ragged.row_splits, {splits}), alignment);
  }

  HeldTables tables;
  Sampler sampler;
  unsigned threads;
};

}  // namespace

void bind_sampling(nb::module_& module) {
  nb::class_<BoundSampler>(module, "Sampler")
      .def(nb::init<const nb::dict&, unsigned>())
      .def("tokenize", &BoundSampler::tokenize, "columns"_a, "sample_splits"_a.none(),
           "word_splits"_a.none(), "strength"_a, "seed"_a, "align"_a, "split_special_tokens"_a);
}

}  // namespace tokenloom::python
