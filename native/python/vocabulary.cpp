// The loops that train vocabularies. tokenloom.vocabulary drives them.
#include <nanobind/stl/optional.h>

#include "python/bindings.h"
#include "python/gil.h"
#include "python/held_tables.h"
#include "python/texts.h"
#include "vocabulary/lattice.h"
#include "vocabulary/pair_merger.h"
#include "vocabulary/substrings.h"
#include "vocabulary/word_counter.h"

namespace tokenloom::python {
namespace {

using namespace nb::literals;
using Counts = Input<uint64_t>;

template <typename Work>
std::invoke_result_t<Work> without_gil(Work work) {
  const GilRelease release(SIZE_MAX);
  return work();
}

template <typename T>
nb::object to_array(Buffer<T>&& items) {
  return move_to_array<T>(items, {items.size()});
}

std::span<const uint64_t> counts_of(const Counts& counts, size_t words) {
  if (counts.size() != words) throw std::invalid_argument("each word needs a count");
  return span_of(counts);
}

struct BoundCounter {
  explicit BoundCounter(const nb::dict& given) : tables(given), counter(tables.view()) {}

  void add_texts(nb::handle column, const std::optional<Counts>& repeats, unsigned threads) {
    const CallTexts held(nb::make_tuple(column), {}, {}, Position::kRowStart);
    const std::span<const Source> texts = held.texts();
    try {
      without_gil([&] {
        if (!repeats) return counter.add_texts(texts, threads);
        counter.add_repeated_texts(texts, counts_of(*repeats, texts.size()));
      });
    } catch (const IndexedTextError& error) {
      throw RowError(error.text, {error.what()});
    }
  }

  void add_words(const nb::dict& given, const Counts& counts) {
    const HeldTables held(given);
    const Strings words = take_strings(held.view(), "words");
    without_gil([&] { counter.add_words(words, counts_of(counts, words.size())); });
  }

  nb::tuple take() {
    CountedWords words = without_gil([&] { return counter.take(); });
    return nb::make_tuple(to_array(std::move(words.bytes)), to_array(std::move(words.splits)),
                          to_array(std::move(words.counts)));
  }

  HeldTables tables;
  WordCounter counter;
};

// Its steps are mostly microseconds long, so they keep the GIL.
void bind_pair_merger(nb::module_& module) {
  const auto init = [](PairMerger* self, const Input<int32_t>& symbols,
                       const Input<int64_t>& splits, const Counts& counts, uint64_t least_count,
                       uint64_t floor) {
    check_splits(span_of(splits), symbols.size(), "splits");
    without_gil([&] {
      new (self) PairMerger(span_of(symbols), span_of(splits), counts_of(counts, splits.size() - 1),
                            least_count, floor);
    });
  };
  const auto offer = [](PairMerger& merger) -> nb::object {
    const InterruptScope signals(check_signals);
    const auto best = merger.offer();
    if (!best) return nb::none();
    return nb::make_tuple(best->left, best->right, best->count);
  };
  const auto merge = [](PairMerger& merger, uint32_t symbol) {
    const InterruptScope signals(check_signals);
    merger.merge(symbol);
  };
  nb::class_<PairMerger>(module, "PairMerger")
      .def("__init__", init)
      .def("offer", offer)
      .def("merge", merge);
}

nb::tuple substrings(const Input<int32_t>& chars, const Input<int64_t>& splits,
                     const Counts& counts, uint32_t longest) {
  check_splits(span_of(splits), chars.size(), "splits");
  Substrings found = without_gil([&] {
    return find_substrings(span_of(chars), span_of(splits), counts_of(counts, splits.size() - 1),
                           longest);
  });
  return nb::make_tuple(to_array(std::move(found.starts)), to_array(std::move(found.lengths)),
                        to_array(std::move(found.counts)));
}

void bind_lattice(nb::module_& module) {
  const auto init = [](Lattice* self, const nb::dict& given, const Counts& counts,
                       unsigned threads) {
    const HeldTables held(given);
    const Strings words = take_strings(held.view(), "words");
    const Strings pieces = take_strings(held.view(), "pieces");
    without_gil(
        [&] { new (self) Lattice(words, counts_of(counts, words.size()), pieces, threads); });
  };
  const auto expected_counts = [](Lattice& lattice, const Input<double>& probabilities) {
    auto counts = without_gil([&] { return lattice.expected_counts(span_of(probabilities)); });
    return to_array(std::move(counts)).attr("view")("float64");  // `Dtype` has only integers.
  };
  const auto best_counts = [](Lattice& lattice, const Input<double>& scores) {
    return to_array(without_gil([&] { return lattice.best_counts(span_of(scores)); }));
  };
  const auto alternatives = [](Lattice& lattice, const Input<double>& scores) {
    Lattice::Splits found = without_gil([&] { return lattice.alternatives(span_of(scores)); });
    return nb::make_tuple(to_array(std::move(found.parts)), to_array(std::move(found.splits)));
  };
  nb::class_<Lattice>(module, "Lattice")
      .def("__init__", init)
      .def("expected_counts", expected_counts)
      .def("best_counts", best_counts)
      .def("alternatives", alternatives)
      .def("keep",
           [](Lattice& lattice, const Input<bool>& flags) { lattice.keep(span_of(flags)); });
}

}  // namespace

void bind_vocabulary(nb::module_& module) {
  nb::class_<BoundCounter>(module, "WordCounter")
      .def(nb::init<const nb::dict&>())
      .def("add_texts", &BoundCounter::add_texts, "texts"_a, "repeats"_a.none(), "threads"_a)
      .def("add_words", &BoundCounter::add_words)
      .def("take", &BoundCounter::take);
  bind_pair_merger(module);
  module.def("find_substrings", substrings);
  bind_lattice(module);
}

}  // namespace tokenloom::python
