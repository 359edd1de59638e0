// Truncation, windows and padding, against a version that deals out one token at a time.
#include <algorithm>
#include <random>

#include "case.h"
#include "check.h"
#include "engine/segments.h"
#include "rows/row_plan.h"
#include "rows/row_writer.h"

namespace tokenloom::test {
namespace {

using Ids = std::vector<int32_t>;

constexpr int32_t kSeparator = 1'000'001, kPad = 1'000'002;

// Each segment is followed by kSeparator.
Layout layout_for(size_t segments) {
  Layout layout{.templates = std::vector<Template>(segments + 1), .pad_id = kPad};
  Template& made = layout.templates.back();
  for (int32_t i = 0; i < int32_t(segments); ++i) {
    made.parts.push_back({i, 0, i});
    made.parts.push_back({TemplatePart::kFixed, kSeparator, i});
  }
  made.fixed_tokens = segments;
  made.repeats.assign(segments, 1);
  return layout;
}

Ids truncated_row(const Ragged& tokens, size_t first, size_t segments, const Layout& layout) {
  std::vector<size_t> kept, by_size;
  for (size_t i = 0; i < segments; ++i) by_size.push_back(i);
  std::ranges::stable_sort(by_size, {}, [&](size_t i) { return tokens.row(first + i).size; });
  // Tokens are dealt in rounds, to the longest segment first.
  kept.assign(segments, 0);
  int64_t left = layout.budget(segments);
  for (int64_t round = 0; round < layout.max_length; ++round) {
    for (size_t i = segments; i-- > 0 && left > 0;) {
      if (kept[by_size[i]] < tokens.row(first + by_size[i]).size) ++kept[by_size[i]], --left;
    }
  }
  Ids row;
  for (size_t i = 0; i < segments; ++i) {
    const TokenView all = tokens.row(first + i);
    const int32_t* begin = all.ids + (layout.truncate_left ? all.size - kept[i] : 0);
    row.insert(row.end(), begin, begin + kept[i]);
    row.push_back(kSeparator);
  }
  return row;
}

void check_padded(const RowPlan& plan, const std::vector<Ids>& rows, bool aligned) {
  const size_t width = plan.padded_width(), cells = rows.size() * width;
  CHECK(plan.rows().size() == rows.size() && width % plan.layout().round_to == 0);
  std::vector<int64_t> ids(cells), mask(cells), types(cells), expected;
  std::vector<Span> spans(cells);
  Ids words(cells), sequences(cells);
  RowArrays<int64_t> out{ids.data(), mask.data(), types.data()};
  if (aligned) out = {out.ids, mask.data(), types.data(), &spans[0], &words[0], &sequences[0]};
  write_padded(plan, width, out, 3);

  for (Ids row : rows) {
    CHECK(row.size() <= width);
    row.insert(plan.layout().pad_left ? row.begin() : row.end(), width - row.size(), kPad);
    expected.insert(expected.end(), row.begin(), row.end());
  }
  CHECK(ids == expected);
  for (size_t i = 0; i < cells; ++i) {
    CHECK(mask[i] == (ids[i] != kPad));
    if (aligned) CHECK(sequences[i] == (ids[i] < kSeparator ? types[i] : -1));
  }
}

void check_ragged(const RowPlan& plan, const std::vector<Ids>& rows) {
  Ids ids(plan.total_tokens());
  std::vector<int64_t> splits(plan.rows().size() + 1);
  write_ragged(plan, splits.data(), {ids.data()}, 3);
  CHECK(plan.rows().size() == rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    CHECK(Ids(ids.begin() + splits[i], ids.begin() + splits[i + 1]) == rows[i]);
  }
}

TEST(truncated_rows_keep_the_right_tokens, kAllCases) {
  std::vector<std::string> strings = given.strings("texts");
  strings.erase(strings.begin(), strings.begin() + strings.size() % 6);
  const Texts texts(strings, Texts::kAsInPython);
  const Engine engine = given.fast_engine();
  const Ragged whole = engine.tokenize(texts, {});
  std::mt19937 random(strings[1].size());
  for (int round = 0; round < 12; ++round) {
    const size_t width = 1 + round % 3;
    Layout layout = layout_for(width);
    layout.truncation = Truncation::kLongestFirst;
    layout.max_length = width + random() % 20;
    layout.truncate_left = random() % 2;
    layout.pad_left = random() % 2;
    layout.round_to = 1 + random() % 8;
    const TokenizeOptions options{.aligned = random() % 2 == 0};

    std::vector<Ids> rows;
    for (size_t first = 0; first < strings.size(); first += width) {
      rows.push_back(truncated_row(whole, first, width, layout));
    }
    const Samples samples(strings.size(), width);
    const SegmentedTexts input{texts, {}};
    const Segments segments(engine, input, samples, layout, options);
    const RowPlan plan(layout, samples, segments.views());
    check_padded(plan, rows, options.aligned);
    check_ragged(plan, rows);
  }
}

TEST(threads_write_windows, kOnce) {
  Ids ids(100'001);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = i;
  Layout layout = layout_for(1);
  layout.truncation = Truncation::kLongestFirst;
  layout.max_length = 17;
  layout.overlap = 12;

  std::vector<Ids> rows;
  for (size_t begin = 0, end = 0; end < ids.size(); begin += 4) {
    end = std::min(begin + 16, ids.size());
    rows.emplace_back(ids.begin() + begin, ids.begin() + end).push_back(kSeparator);
  }
  const TokenView segment{.ids = ids.data(), .size = ids.size()};
  const Samples samples(1, 1);
  const RowPlan plan(layout, samples, {&segment, 1});
  check_padded(plan, rows, false);
  check_ragged(plan, rows);
}

}  // namespace
}  // namespace tokenloom::test
