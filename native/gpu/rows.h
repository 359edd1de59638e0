// From ragged tokens to padded rows, by the rules of native/rows/row_plan.cpp, for samples of one
// or two segments.
#pragma once

#include "../shared/windows.h"
#include "common.h"
#include "constants.h"

namespace tokenloom::gpu {

// Where one segment of each sample lies among its column's tokens.
struct Segments {
  const int64_t* splits;  // Null if the samples lack this segment.
  int64_t stride;         // From one sample's split to the next sample's.
  int64_t repeats;        // How often the template holds it.

  TOKENLOOM_DEVICE int64_t begin(int64_t sample) const {
    return splits ? splits[sample * stride] : 0;
  }

  TOKENLOOM_DEVICE int64_t size(int64_t sample) const {
    return splits ? splits[sample * stride + 1] - splits[sample * stride] : 0;
  }
};

struct Truncated {
  Windows first, second;
  bool fits;  // If not, the call goes to the CPU, which raises the error.
};

struct Samples {
  static constexpr int64_t kNoWindows = -1;

  int64_t count;
  Segments first, second;
  int64_t fixed_tokens;
  Truncation truncation;
  int64_t max_length, overlap, truncate_left;

  TOKENLOOM_DEVICE int64_t length(int64_t first_tokens, int64_t second_tokens) const {
    return fixed_tokens + first_tokens * first.repeats + second_tokens * second.repeats;
  }

  TOKENLOOM_DEVICE Truncated truncate(int64_t sample) const {
    Windows a = whole(first.size(sample)), b = whole(second.size(sample));
    const int64_t budget = max_length - fixed_tokens;
    const int64_t excess = a.tokens + b.tokens - budget;
    if (truncation == Truncation::kNone || excess <= 0) return {a, b, true};

    bool fits = budget >= 0;
    if (truncation == Truncation::kLongestFirst) {
      // The shorter takes at most half. A spare token goes to the later of two equal ones.
      const int64_t shorter = lesser(lesser(a.tokens, b.tokens), budget / 2);
      a.kept = a.tokens <= b.tokens ? shorter : budget - shorter;
      b.kept = budget - a.kept;
    } else if (truncation == Truncation::kOnlyFirst) {
      a.kept -= excess;
      fits &= a.kept > 0 || (budget == 0 && !second.splits);
    } else {
      b.kept -= excess;
      fits &= b.kept > 0;
    }
    return {a, b, fits && (overlap == kNoWindows || (advances(a) && advances(b)))};
  }

  TOKENLOOM_DEVICE Windows whole(int64_t tokens) const {
    return {tokens, tokens, greater<int64_t>(overlap, 0), truncate_left != 0};
  }

  static TOKENLOOM_DEVICE bool advances(const Windows& windows) {
    return windows.kept == windows.tokens || windows.overlap < windows.kept;
  }
};

// What the host reads back to size the batch. It follows the last of the row splits.
struct Measures {
  long long longest;
  int64_t has_misfits;
};

// Each thread takes every `threads`-th sample, so that few of them contend for `longest`.
struct MeasureSamples {
  static constexpr int64_t kTooManyRows = int64_t{1} << 32;  // Keeps their sum from overflowing.

  Samples samples;
  int64_t threads;
  int64_t* row_counts;  // Null without windows.
  Measures* measures;

  TOKENLOOM_DEVICE void run(int64_t thread) const {
    long long longest = 0;
    for (int64_t sample = thread; sample < samples.count; sample += threads) {
      const Truncated truncated = samples.truncate(sample);
      if (!truncated.fits) {
        measures->has_misfits = 1;
        continue;
      }
      longest =
          greater<long long>(longest, samples.length(truncated.first.kept, truncated.second.kept));
      if (row_counts) {
        row_counts[sample] =
            lesser(truncated.first.count() * truncated.second.count(), kTooManyRows);
      }
    }
    atomicMax(&measures->longest, longest);
  }
};

// The tokens of each segment that go in one row.
struct RowPlan {
  TokenRange first, second;
};

// A thread for each row.
struct PlanRows {
  Samples samples;
  const int64_t* row_splits;  // By sample. Null without windows.
  int64_t second_leads;       // Whether the template is like `$B $A`.
  RowPlan* plans;
  int64_t* lengths;
  int64_t* source_rows;

  TOKENLOOM_DEVICE void run(int64_t row) const {
    const int64_t sample = row_splits ? row_at(row_splits, samples.count, row) : row;
    const int64_t window = row_splits ? row - row_splits[sample] : 0;
    const Truncated truncated = samples.truncate(sample);
    RowPlan plan = window == 0 ? RowPlan{truncated.first[0], truncated.second[0]}
                               : later_row(truncated, window - 1);
    plan.first.begin += samples.first.begin(sample);
    plan.second.begin += samples.second.begin(sample);
    plans[row] = plan;
    lengths[row] = samples.length(plan.first.size, plan.second.size);
    if (row_splits) source_rows[row] = sample;
  }

  TOKENLOOM_DEVICE RowPlan later_row(const Truncated& truncated, int64_t number) const {
    if (!second_leads) return in_order(truncated.first, truncated.second, number);
    const RowPlan swapped = in_order(truncated.second, truncated.first, number);
    return {swapped.second, swapped.first};
  }

  // In the reference's order: the rows that keep the leading segment's first window come last.
  static TOKENLOOM_DEVICE RowPlan in_order(Windows leading, Windows other, int64_t number) {
    const int64_t others = other.count();
    const int64_t moved = (leading.count() - 1) * others;
    if (number >= moved) return {leading[0], other[1 + number - moved]};
    return {leading[1 + number / others], other[number % others]};
  }
};

struct TemplatePart {
  static constexpr int32_t kFixed = -1;

  int32_t segment, id, type_id;
};

// A thread for each cell, so that neighbouring threads write neighbouring addresses.
struct WriteCells {
  static constexpr int32_t kNone = -1;  // No word, and no sequence.

  TokenArrays first, second;
  const RowPlan* plans;
  const int64_t* lengths;
  const TemplatePart* parts;
  int64_t width, pad_left, pad_id, pad_type_id;
  int64_t *ids, *type_ids, *attention_mask;  // The last two may be null.
  Span* spans;                               // These three are null unless aligning.
  int32_t *word_ids, *sequence_ids;

  TOKENLOOM_DEVICE void run(int64_t cell) const {
    // A batch has at most 2**31 cells, and dividing in 64 bits is slow.
    const int64_t row = static_cast<uint32_t>(cell) / static_cast<uint32_t>(width);
    const int64_t length = lengths[row];
    int64_t place = cell - row * width - (pad_left ? width - length : 0);
    const bool is_padding = place < 0 || place >= length;
    if (attention_mask) attention_mask[cell] = !is_padding;

    Value value{pad_id, pad_type_id, {0, 0}, kNone, kNone};
    for (const TemplatePart* part = parts; !is_padding && place >= 0; ++part) {
      if (part->segment == TemplatePart::kFixed) {
        if (place-- == 0) value = {part->id, part->type_id, {0, 0}, kNone, kNone};
        continue;
      }
      const TokenRange range = part->segment == 0 ? plans[row].first : plans[row].second;
      if (place < range.size) value = token(*part, range.begin + place);
      place -= range.size;
    }
    write(cell, value);
  }

  struct Value {
    int64_t id, type_id;
    Span span;
    int32_t word, sequence;
  };

  TOKENLOOM_DEVICE Value token(const TemplatePart& part, int64_t at) const {
    const TokenArrays from = part.segment == 0 ? first : second;
    if (!spans) return {from.ids[at], part.type_id, {0, 0}, kNone, kNone};
    return {from.ids[at], part.type_id, from.spans[at], from.word_ids[at], part.segment};
  }

  TOKENLOOM_DEVICE void write(int64_t cell, const Value& value) const {
    ids[cell] = value.id;
    if (type_ids) type_ids[cell] = value.type_id;
    if (!spans) return;
    spans[cell] = value.span;
    word_ids[cell] = value.word;
    sequence_ids[cell] = value.sequence;
  }
};

}  // namespace tokenloom::gpu
