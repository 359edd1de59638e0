// The tokens of a call's segments, as far as its layout can use them.
#pragma once

#include <list>

#include "engine/engine.h"
#include "rows/layout.h"
#include "rows/samples.h"

namespace tokenloom {

struct SegmentedTexts {
  std::span<const Source> texts;
  // If not empty, the texts are words, and segment i has those from [i] up to [i + 1].
  std::span<const int64_t> word_splits;
};

// One row for each segment, whole.
Ragged tokenize_segments(const Engine& engine, const SegmentedTexts& input,
                         const TokenizeOptions& options);

// Where truncation would drop the rest of a text, tokenizes only the end that is kept: first about
// as much as should suffice, then more of those texts for which it did not.
class Segments {
 public:
  Segments(const Engine& engine, const SegmentedTexts& input, const Samples& samples,
           const Layout& layout, const TokenizeOptions& options);

  std::span<const TokenView> views() const { return views_; }

 private:
  bool can_clip() const;
  void tokenize_clipped();
  Source clip(const Source& text, size_t tokens) const;
  bool suffices(size_t segment) const;

  const Engine& engine_;
  const SegmentedTexts& input_;
  const Samples& samples_;
  const Layout& layout_;
  const TokenizeOptions& options_;
  std::list<Ragged> passes_;
  Buffer<TokenView> views_;
};

}  // namespace tokenloom
