#include "rows/row_plan.h"

#include <numeric>

#include "base/errors.h"

namespace tokenloom {

using std::to_string;

constexpr size_t kRowsBetweenChecks = 64 << 10;

RowPlan::RowPlan(const Layout& layout, const Samples& samples, std::span<const TokenView> segments)
    : layout_(layout), samples_(samples), segments_(segments) {
  rows_.reserve(samples.size());
  ranges_.reserve(segments.size());
  for (size_t sample = 0; sample < samples.size(); ++sample) plan_sample(sample);
}

int64_t RowPlan::padded_width() const {
  const int64_t step = layout_.round_to;
  const int64_t width = (std::max(longest_, layout_.least_width) + step - 1) / step * step;
  if (!rows_.empty() && width > kMostCells / int64_t(rows_.size())) {
    throw std::invalid_argument(
        "a padded batch of " + to_string(rows_.size()) + " rows by " + to_string(width) +
        " is past the limit of 2**31 cells; pass fewer texts or a smaller max_length, or use "
        "tokenize, which does not pad");
  }
  return width;
}

void RowPlan::plan_sample(size_t sample) {
  const size_t count = samples_.segment_count(sample);
  windows_.resize(count);
  chosen_.resize(count);
  int64_t tokens = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t size = segments_[samples_.first_segment(sample) + i].size;
    windows_[i] = {size, size, std::max<int64_t>(layout_.overlap, 0), layout_.truncate_left};
    chosen_[i] = 0;
    tokens += size;
  }
  const bool too_long = layout_.truncation != Truncation::kNone && tokens > layout_.budget(count);
  if (too_long) truncate(sample, tokens);
  add_row(sample);
  if (too_long && layout_.overlap != Layout::kNoWindows) add_windows(sample);
}

void RowPlan::truncate(size_t sample, int64_t tokens) {
  const int64_t budget = layout_.budget(windows_.size());
  if (budget < 0) {
    throw RowError(sample, {NamedOption{"max_length", layout_.max_length},
                            " is less than the " + to_string(layout_.max_length - budget) +
                                " special tokens of the template; raise it"});
  }
  if (layout_.truncation == Truncation::kLongestFirst) return share_equally(budget);

  const bool second = layout_.truncation == Truncation::kOnlySecond;
  if (size_t{second} >= windows_.size()) {
    throw RowError(sample, {"truncation='only_second' needs a second text; pass pairs, or use "
                            "truncation='longest_first'"});
  }
  Windows& target = windows_[second];
  target.kept -= tokens - budget;
  if (target.kept <= 0 && (budget > 0 || windows_.size() > 1)) {
    throw RowError(sample, {NamedOption{"max_length", layout_.max_length},
                            " leaves no room for the " + std::string(second ? "second" : "first") +
                                " text, the only one that may be cut; raise it, or use "
                                "truncation='longest_first'"});
  }
}

// From the shortest up, each segment takes at most its share of what is left. So a spare token
// goes to the longer segment, or to the later of two equal ones.
void RowPlan::share_equally(int64_t budget) {
  std::iota(chosen_.begin(), chosen_.end(), 0);
  std::ranges::sort(chosen_, {}, [&](int64_t i) { return std::pair(windows_[i].tokens, i); });
  int64_t waiting = chosen_.size();
  for (int64_t& segment : chosen_) {
    Windows& windows = windows_[std::exchange(segment, 0)];
    windows.kept = std::min(windows.tokens, budget / waiting--);
    budget -= windows.kept;
  }
}

// Every combination of the segments' windows but the first, in the reference's order: those that
// keep the first window of the template's leading segment come last.
void RowPlan::add_windows(size_t sample) {
  double rows = 1;
  for (const Windows& windows : windows_) {
    if (windows.kept < windows.tokens && windows.overlap >= windows.kept) {
      throw RowError(sample, {NamedOption{"overlap", windows.overlap},
                              " is not less than the " + to_string(windows.kept) +
                                  " tokens that a window holds of this text; lower it, or raise ",
                              NamedOption{"max_length"}});
    }
    rows *= windows.count();
  }
  if (total_ + rows * layout_.max_length > kMostCells) {
    throw RowError(sample, {"the windows are past the limit of 2**31 tokens in one call; pass "
                            "fewer texts, lower overlap, or cut only one text of each pair"});
  }
  const size_t leading = layout_.templates[windows_.size()].leading_segment();
  const auto advance_others = [&] {
    for (size_t i = chosen_.size(); i-- > 0;) {
      if (i == leading) continue;
      if (++chosen_[i] < windows_[i].count()) return true;
      chosen_[i] = 0;
    }
    return false;
  };
  for (chosen_[leading] = 1; chosen_[leading] < windows_[leading].count(); ++chosen_[leading]) {
    do add_row(sample);
    while (advance_others());
  }
  for (chosen_[leading] = 0; advance_others();) add_row(sample);
}

void RowPlan::add_row(size_t sample) {
  const Template& pattern = layout_.templates[windows_.size()];
  Row row{int64_t(sample), pattern.fixed_tokens, ranges_.size()};
  for (size_t i = 0; i < windows_.size(); ++i) {
    ranges_.push_back(windows_[i][chosen_[i]]);
    row.length += ranges_.back().size * pattern.repeats[i];
  }
  rows_.push_back(row);
  if (rows_.size() % kRowsBetweenChecks == 0) check_interrupt();
  total_ += row.length;
  longest_ = std::max(longest_, row.length);
}

}  // namespace tokenloom
