#include "rows/row_writer.h"

#include "base/parallel.h"

namespace tokenloom {
namespace {

constexpr int32_t kNone = -1;  // No word, and no sequence.
constexpr int64_t kLeastCellsPerThread = 128 << 10;

// Writes cells one after another.
template <typename Int>
class CellWriter {
 public:
  CellWriter(const RowArrays<Int>& out, int64_t at) : out_(out), at_(at) {}

  void write_row(const RowPlan& plan, const RowPlan::Row& row) {
    if (out_.attention_mask)
      interruptible_fill(std::span(out_.attention_mask + at_, row.length), Int{1});
    for (const TemplatePart& part : plan.template_of(row).parts) {
      if (part.segment == TemplatePart::kFixed) {
        write_fixed(1, part.id, part.type_id);
      } else {
        const TokenView tokens = plan.tokens_of(row, part.segment);
        in_interruptible_parts(tokens.size, [&](size_t begin, size_t count) {
          write_tokens(tokens.slice(begin, count), part, /*opens_segment=*/begin == 0);
        });
      }
    }
  }

  void write_padding(int64_t cells, const Layout& layout) {
    in_interruptible_parts(cells, [&](size_t, size_t count) {
      if (out_.attention_mask) std::fill_n(out_.attention_mask + at_, count, 0);
      write_fixed(count, layout.pad_id, layout.pad_type_id);
    });
  }

 private:
  void write_fixed(int64_t count, int32_t id, int32_t type_id) {
    std::fill_n(out_.ids + at_, count, id);
    if (out_.type_ids) std::fill_n(out_.type_ids + at_, count, type_id);
    if (out_.spans) {
      std::fill_n(out_.spans + at_, count, Span{0, 0});
      std::fill_n(out_.words + at_, count, kNone);
      std::fill_n(out_.sequences + at_, count, kNone);
    }
    at_ += count;
  }

  void write_tokens(const TokenView& tokens, const TemplatePart& part, bool opens_segment) {
    std::copy_n(tokens.ids, tokens.size, out_.ids + at_);
    if (out_.type_ids) std::fill_n(out_.type_ids + at_, tokens.size, part.type_id);
    if (out_.spans && tokens.size != 0) {
      std::copy_n(tokens.spans, tokens.size, out_.spans + at_);
      if (opens_segment) out_.spans[at_] = with_space_fix(tokens.spans[0], tokens.space_fixes[0]);
      std::copy_n(tokens.words, tokens.size, out_.words + at_);
      std::fill_n(out_.sequences + at_, tokens.size, part.segment);
    }
    at_ += tokens.size;
  }

  const RowArrays<Int> out_;
  int64_t at_;
};

unsigned workers_for(int64_t cells, unsigned threads) {
  return std::clamp<int64_t>(cells / kLeastCellsPerThread, 1, threads);
}

// Fills several rows with padding at once, then writes their tokens over it. That is faster than
// padding each row's end, as long as those rows fit in the cache.
void write_padded_rows(const RowPlan& plan, size_t begin, size_t end, int64_t width,
                       const RowArrays<int64_t>& out) {
  constexpr int64_t kCellsPerFill = 1024;
  const size_t rows_per_fill = 1 + kCellsPerFill / std::max<int64_t>(width, 1);
  InterruptCheck interrupts(begin * width);
  for (size_t i = begin; i < end; interrupts.reach(i * width)) {
    const size_t stop = std::min(end, i + rows_per_fill);
    CellWriter(out, i * width).write_padding((stop - i) * width, plan.layout());
    for (; i < stop; ++i) {
      const RowPlan::Row& row = plan.rows()[i];
      const int64_t indent = plan.layout().pad_left ? width - row.length : 0;
      CellWriter(out, i * width + indent).write_row(plan, row);
    }
  }
}

}  // namespace

void write_padded(const RowPlan& plan, int64_t width, const RowArrays<int64_t>& out,
                  unsigned threads) {
  const size_t rows = plan.rows().size();
  const unsigned workers = workers_for(rows * width, threads);
  run_workers(workers, [&](unsigned worker) {
    write_padded_rows(plan, rows * worker / workers, rows * (worker + 1) / workers, width, out);
  });
}

void write_ragged(const RowPlan& plan, int64_t* row_splits, const RowArrays<int32_t>& out,
                  unsigned threads) {
  const auto rows = plan.rows();
  row_splits[0] = 0;
  for (size_t i = 0; i < rows.size(); ++i) row_splits[i + 1] = row_splits[i] + rows[i].length;
  const unsigned workers = workers_for(plan.total_tokens(), threads);
  const auto first_row = [&](unsigned worker) -> size_t {
    const int64_t cell = plan.total_tokens() * worker / workers;
    return std::lower_bound(row_splits, row_splits + rows.size(), cell) - row_splits;
  };
  run_workers(workers, [&](unsigned worker) {
    const size_t begin = first_row(worker);
    const size_t end = first_row(worker + 1);
    CellWriter writer(out, row_splits[begin]);
    InterruptCheck interrupts(row_splits[begin]);
    for (size_t i = begin; i < end; interrupts.reach(row_splits[++i]))
      writer.write_row(plan, rows[i]);
  });
}

}  // namespace tokenloom
