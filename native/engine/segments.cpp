#include "engine/segments.h"

namespace tokenloom {
namespace {

// A little more than English needs.
constexpr size_t kUnitsPerToken = 5;
constexpr size_t kGrowth = 3;

// A token that starts at the first character is treated as opening its row, wherever it stands.
void settle_space_fixes(Ragged& ragged) {
  TokenArrays& tokens = ragged.tokens;
  for (size_t row = 0; row < ragged.rows(); ++row) {
    for (int64_t i = ragged.row_splits[row]; i < ragged.row_splits[row + 1]; ++i) {
      const Span span = with_space_fix(tokens.spans[i], tokens.space_fixes[i]);
      if (span.start > 1) break;
      if (span.start != 0) continue;
      tokens.spans[i] = span;
      tokens.space_fixes[i] = 0;
    }
  }
}

Ragged tokenize_rows(const Engine& engine, std::span<const Source> texts,
                     const TokenizeOptions& options) {
  Ragged ragged = engine.tokenize(texts, options);
  if (options.aligned && engine.has_space_fixes()) settle_space_fixes(ragged);
  return ragged;
}

// Turns one row for each word into one for each segment, and numbers the words as they were given.
void join_words(Ragged& ragged, std::span<const int64_t> word_splits) {
  Buffer<int64_t> row_splits;
  for (const int64_t word : word_splits) row_splits.push_back(ragged.row_splits[word]);
  for (size_t segment = 0; ragged.aligned && segment + 1 < word_splits.size(); ++segment) {
    for (int64_t word = word_splits[segment]; word < word_splits[segment + 1]; ++word) {
      int32_t* words = ragged.tokens.words.data();
      std::fill(words + ragged.row_splits[word], words + ragged.row_splits[word + 1],
                word - word_splits[segment]);
    }
  }
  ragged.row_splits = std::move(row_splits);
}

}  // namespace

Ragged tokenize_segments(const Engine& engine, const SegmentedTexts& input,
                         const TokenizeOptions& options) {
  Ragged ragged = tokenize_rows(engine, input.texts, options);
  if (!input.word_splits.empty()) join_words(ragged, input.word_splits);
  return ragged;
}

Segments::Segments(const Engine& engine, const SegmentedTexts& input, const Samples& samples,
                   const Layout& layout, const TokenizeOptions& options)
    : engine_(engine), input_(input), samples_(samples), layout_(layout), options_(options) {
  if (can_clip()) {
    tokenize_clipped();
    return;
  }
  const Ragged& ragged = passes_.emplace_back(tokenize_segments(engine, input, options));
  views_.resize(ragged.rows());
  for (size_t i = 0; i < ragged.rows(); ++i) views_[i] = ragged.row(i);
}

bool Segments::can_clip() const {
  // Word ids count from a text's start, so aligning its end means reading all of it.
  if (layout_.truncation == Truncation::kNone || layout_.overlap != Layout::kNoWindows ||
      !input_.word_splits.empty() || (layout_.truncate_left && options_.aligned)) {
    return false;
  }
  const size_t enough = kUnitsPerToken * layout_.max_length;
  return std::ranges::any_of(input_.texts, [&](const Source& text) { return text.size > enough; });
}

void Segments::tokenize_clipped() {
  std::vector<size_t> pending(input_.texts.size());
  for (size_t i = 0; i < pending.size(); ++i) pending[i] = i;
  views_.resize(pending.size());
  std::vector<size_t> unfinished;  // Every segment whose latest pass did not read all of it.
  std::vector<size_t> tokens(pending.size(), layout_.max_length + 1);
  std::vector<Source> clipped;
  while (!pending.empty()) {
    clipped.clear();
    for (const size_t i : pending) {
      clipped.push_back(clip(input_.texts[i], tokens[i]));
      if (clipped.back().size < input_.texts[i].size) unfinished.push_back(i);
      tokens[i] *= kGrowth;
    }
    try {
      passes_.push_back(tokenize_rows(engine_, clipped, options_));
    } catch (const IndexedTextError& error) {
      throw IndexedTextError(pending[error.text], error.what());
    }
    for (size_t i = 0; i < pending.size(); ++i) views_[pending[i]] = passes_.back().row(i);
    const auto lacking = std::ranges::partition(unfinished, [&](size_t i) { return suffices(i); });
    pending.assign(lacking.begin(), lacking.end());
    unfinished.erase(lacking.begin(), lacking.end());
    std::ranges::sort(pending);
  }
}

Source Segments::clip(const Source& text, size_t tokens) const {
  const size_t units = kUnitsPerToken * tokens;
  if (units >= text.size) return text;
  if (!layout_.truncate_left) return text.slice(0, engine_.next_certain_cut(text, units));
  return text.slice(engine_.next_certain_cut(text, text.size - units), text.size);
}

// Whether the layout would treat the tokens read of an unfinished segment as it would all of them.
bool Segments::suffices(size_t segment) const {
  const size_t sample = samples_.sample_of(segment);
  const size_t count = samples_.segment_count(sample);
  const int64_t budget = layout_.budget(count);
  if (static_cast<int64_t>(views_[segment].size) <= budget) return false;
  if (layout_.truncation != Truncation::kLongestFirst || (count == 2 && budget % 2 == 0)) {
    return true;
  }
  // A spare token goes to the longer segment, so it must be known which that is.
  const size_t first = samples_.first_segment(sample);
  for (size_t other = first; other < first + count; ++other) {
    if (other != segment && views_[other].size >= views_[segment].size) return false;
  }
  return true;
}

}  // namespace tokenloom
