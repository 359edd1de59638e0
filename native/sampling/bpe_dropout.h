// BPE dropout, with the reference's distribution.
//
// Candidates for a merge leave a queue by rank, and then from the left. Each is set aside with the
// given probability. Any that is not, even a stale one, puts all those back. An empty queue ends
// the word.
#pragma once

#include "models/bpe.h"
#include "models/word_sampler.h"
#include "sampling/random.h"

namespace tokenloom {

class BpeDropout final : public WordSampler {
 public:
  // `merges` has them all. The model's own table lacks those that only a dropped one can lead to.
  BpeDropout(const Bpe& model, const MergeTable& merges, double probability, Random& random)
      : model_(model), merges_(merges), probability_(probability), random_(random) {}

  void tokenize(Bytes word, WordTokens<false>& out) override { sample(word, out); }
  void tokenize(Bytes word, WordTokens<true>& out) override { sample(word, out); }

 private:
  struct Symbol {
    uint32_t id;
    uint32_t previous;
    uint32_t next;
    uint32_t rank;  // Of its merge with the next. kNoRank once it is merged away.
  };

  // A rank, above the place of the merge's left symbol.
  using Candidate = uint64_t;

  template <bool Aligned>
  void sample(Bytes word, WordTokens<Aligned>& out);
  void merge_at_random();
  void merge_if_current(Candidate candidate);
  void offer(uint32_t left);
  void restore_heap(size_t end);
  void move_first_to(size_t last);

  const Bpe& model_;
  const MergeTable merges_;
  const double probability_;
  Random& random_;
  Bpe::Scratch scratch_;
  Buffer<Symbol> symbols_;
  Buffer<Candidate> queue_;
  size_t end_ = 0;
  bool is_heap_ = false;  // Otherwise the queue is in no order.
};

}  // namespace tokenloom
