// Decides which tokens go in which output row, before any is copied.
#pragma once

#include "base/buffer.h"
#include "pipeline/token_arrays.h"
#include "rows/layout.h"
#include "rows/samples.h"
#include "shared/windows.h"

namespace tokenloom {

// The most cells in a padded batch, and the most tokens in all windows.
inline constexpr int64_t kMostCells = int64_t{1} << 31;

class RowPlan {
 public:
  struct Row {
    int64_t sample;
    int64_t length;
    size_t first_range;
  };

  // Throws RowError if a sample cannot be made to fit.
  RowPlan(const Layout& layout, const Samples& samples, std::span<const TokenView> segments);

  const Layout& layout() const { return layout_; }
  std::span<const Row> rows() const { return rows_; }
  int64_t total_tokens() const { return total_; }
  int64_t padded_width() const;

  const Template& template_of(const Row& row) const {
    return layout_.templates[samples_.segment_count(row.sample)];
  }

  TokenView tokens_of(const Row& row, size_t segment) const {
    const TokenRange range = ranges_[row.first_range + segment];
    return segments_[samples_.first_segment(row.sample) + segment].slice(range.begin, range.size);
  }

 private:
  void plan_sample(size_t sample);
  void truncate(size_t sample, int64_t tokens);
  void share_equally(int64_t budget);
  void add_windows(size_t sample);
  void add_row(size_t sample);

  const Layout& layout_;
  const Samples& samples_;
  std::span<const TokenView> segments_;
  Buffer<Row> rows_;
  Buffer<TokenRange> ranges_;  // For each row, one for each segment of its sample.
  int64_t total_ = 0;
  int64_t longest_ = 0;

  // For each segment of the current sample: its windows, and which one the next row takes.
  Buffer<Windows> windows_;
  Buffer<int64_t> chosen_;
};

}  // namespace tokenloom
