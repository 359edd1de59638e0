// Tokenizes texts at random. Each goes through the pipeline whole, with no cuts and no cache.
#pragma once

#include "engine/engine.h"

namespace tokenloom {

struct SamplingOptions {
  double strength;  // BPE's dropout, or Unigram's alpha.
  uint64_t seed;
  bool aligned;
  bool split_special;
  unsigned threads;
};

class Sampler {
 public:
  // A pipeline's tables, with BPE or Unigram as its model. BPE also needs "all_merges".
  explicit Sampler(const Tables& tables);

  // A row for each text; or with `word_splits`, for the words from [i] up to [i + 1]. Its tokens
  // depend only on the seed and on its own text. Throws IndexedTextError.
  Ragged tokenize(std::span<const Source> texts, std::span<const int64_t> word_splits,
                  const SamplingOptions& options) const;

 private:
  template <bool Aligned>
  class Worker;

  Pipeline pipeline_;
  std::optional<FusedSplitter> splitter_;
  std::optional<MergeTable> merges_;
};

}  // namespace tokenloom
