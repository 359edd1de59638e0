#include "python/rows.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/errors.h"
#include "python/texts.h"
#include "rows/row_writer.h"

namespace tokenloom::python {
namespace {

using namespace nb::literals;

// Segment, id and type id, by the number of segments.
using Templates = std::map<size_t, std::vector<std::tuple<int32_t, int32_t, int32_t>>>;

std::vector<Template> take_templates(const Templates& given) {
  std::vector<Template> templates(given.empty() ? 0 : given.rbegin()->first + 1);
  for (const auto& [segments, parts] : given) {
    Template& made = templates[segments];
    made.repeats.resize(segments);
    for (const auto& [segment, id, type_id] : parts) {
      made.parts.push_back({segment, id, type_id});
      if (segment == TemplatePart::kFixed) {
        ++made.fixed_tokens;
      } else {
        ++made.repeats.at(segment);
      }
    }
  }
  return templates;
}

Truncation take_truncation(const std::optional<std::string>& name) {
  if (!name) return Truncation::kNone;
  if (*name == "only_first") return Truncation::kOnlyFirst;
  return *name == "only_second" ? Truncation::kOnlySecond : Truncation::kLongestFirst;
}

// Made once and never freed, so that a call builds no strings. They are made at import, since a
// thread that waited for another to make them would stall a Python without the GIL.
struct InputNames {
  nb::handle ids = PyUnicode_InternFromString("input_ids");
  nb::handle type_ids = PyUnicode_InternFromString("token_type_ids");
  nb::handle attention_mask = PyUnicode_InternFromString("attention_mask");
};
const InputNames* names;

template <typename Int>
struct Outputs {
  RowArrays<Int> cells;
  nb::dict inputs;
  nb::object offsets = nb::none(), words = nb::none(), sequences = nb::none();

  Outputs(const RowFormat& format, bool aligned, Shape shape, Shape span_shape) {
    inputs[names->ids] = new_array<Int>(shape, cells.ids);
    if (format.type_ids) inputs[names->type_ids] = new_array<Int>(shape, cells.type_ids);
    if (format.attention_mask) {
      inputs[names->attention_mask] = new_array<Int>(shape, cells.attention_mask);
    }
    if (!aligned) return;
    offsets = new_array<int32_t>(span_shape, cells.spans);
    words = new_array<int32_t>(shape, cells.words);
    sequences = new_array<int32_t>(shape, cells.sequences);
  }
};

nb::object row_field(const RowPlan& plan, int64_t RowPlan::Row::* field) {
  int64_t* values;
  nb::object array = new_array<int64_t>({plan.rows().size()}, values);
  for (const RowPlan::Row& row : plan.rows()) *values++ = row.*field;
  return array;
}

template <typename Int>
nb::tuple finish(const RowPlan& plan, const Outputs<Int>& out, const nb::object& sizes) {
  const bool windows = plan.layout().overlap != Layout::kNoWindows;
  return nb::make_tuple(out.inputs, sizes,
                        windows ? row_field(plan, &RowPlan::Row::sample) : nb::none(), out.offsets,
                        out.words, out.sequences);
}

using Alignment = std::tuple<Input<int32_t>, Input<int32_t>, Input<uint8_t>>;

TokenView take_tokens(const Input<int32_t>& ids, const std::optional<Alignment>& alignment) {
  if (!alignment) return {.ids = ids.data(), .size = ids.size()};
  const auto& [spans, words, space_fixes] = *alignment;
  if (spans.size() != 2 * ids.size() || words.size() != ids.size() ||
      space_fixes.size() != ids.size()) {
    throw std::invalid_argument("offsets and word ids must have one entry for each id");
  }
  return {ids.data(), span_as<Span>(spans).data(), words.data(), space_fixes.data(), ids.size()};
}

// Lays out tokens that were made earlier.
nb::tuple apply(const RowFormat& format, const Input<int32_t>& ids,
                const Input<int64_t>& segment_splits, const OptionalSplits& sample_splits,
                const std::optional<Alignment>& alignment, unsigned threads) {
  const TokenView tokens = take_tokens(ids, alignment);
  const Buffer<int64_t> splits = take_splits(segment_splits, tokens.size, "row_splits");
  Buffer<TokenView> segments;
  for (size_t i = 0; i + 1 < splits.size(); ++i) {
    segments.push_back(tokens.slice(splits[i], splits[i + 1] - splits[i]));
  }
  Buffer<int64_t> groups;
  if (sample_splits) groups = take_splits(*sample_splits, segments.size(), "sample_splits");
  const Samples samples = sample_splits ? Samples(groups) : Samples(segments.size(), 1);
  format.check(samples);
  const InterruptScope interrupts(check_signals);
  return make_rows(format, RowPlan(format.layout, samples, segments), alignment.has_value(),
                   std::max(threads, 1u));
}

}  // namespace

void RowFormat::check(const Samples& samples) const {
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t count = samples.segment_count(i);
    if (count >= layout.templates.size() || layout.templates[count].repeats.empty()) {
      throw RowError(i, {"there is no template for " + std::to_string(count) + " segments"});
    }
  }
}

nb::tuple make_rows(const RowFormat& format, const RowPlan& plan, bool aligned, unsigned threads) {
  const size_t rows = plan.rows().size();
  if (format.padded) {
    const size_t width = plan.padded_width();
    const Outputs<int64_t> out(format, aligned, {rows, width}, {rows, width, 2});
    {
      const GilRelease release(rows * width);
      write_padded(plan, width, out.cells, threads);
    }
    return finish(plan, out, row_field(plan, &RowPlan::Row::length));
  }
  const size_t total = plan.total_tokens();
  const Outputs<int32_t> out(format, aligned, {total}, {total, 2});
  int64_t* splits;
  const nb::object row_splits = new_array<int64_t>({rows + 1}, splits);
  {
    const GilRelease release(total);
    write_ragged(plan, splits, out.cells, threads);
  }
  return finish(plan, out, row_splits);
}

void bind_rows(nb::module_& module) {
  names = new InputNames;
  const auto init = [](RowFormat* self, const Templates& templates,
                       const std::optional<std::string>& truncation, uint32_t max_length,
                       std::optional<uint32_t> overlap, bool truncate_left, bool padded,
                       uint32_t least_width, uint32_t round_to, bool pad_left, int32_t pad_id,
                       int32_t pad_type_id, bool attention_mask, bool type_ids) {
    Layout layout{.templates = take_templates(templates),
                  .truncation = take_truncation(truncation),
                  .max_length = max_length,
                  .overlap = overlap ? int64_t{*overlap} : Layout::kNoWindows,
                  .truncate_left = truncate_left,
                  .least_width = least_width,
                  .round_to = std::max(round_to, 1u),
                  .pad_left = pad_left,
                  .pad_id = pad_id,
                  .pad_type_id = pad_type_id};
    new (self) RowFormat{std::move(layout), padded, attention_mask, type_ids};
  };
  nb::class_<RowFormat>(module, "RowFormat")
      .def("__init__", init, "templates"_a, "truncation"_a.none(), "max_length"_a,
           "overlap"_a.none(), "truncate_left"_a, "padded"_a, "least_width"_a, "round_to"_a,
           "pad_left"_a, "pad_id"_a, "pad_type_id"_a, "attention_mask"_a, "type_ids"_a)
      .def("apply", apply, "ids"_a, "segment_splits"_a, "sample_splits"_a.none(),
           "alignment"_a.none(), "threads"_a);
}

}  // namespace tokenloom::python
