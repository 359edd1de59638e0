// Draws a word's split in proportion to exp(alpha × the sum of its scores), from all its splits.
//
// Going forwards, each place sums the weights of the splits that end there, and draws their last
// piece by reservoir sampling. The pieces drawn are then followed back from the word's end.
#pragma once

#include <cmath>

#include "models/unigram.h"
#include "models/word_sampler.h"
#include "sampling/random.h"

namespace tokenloom {

class UnigramSampler final : public WordSampler {
 public:
  UnigramSampler(const Unigram& model, double alpha, Random& random)
      : model_(model), alpha_(alpha), random_(random) {}

  void tokenize(Bytes word, WordTokens<false>& out) override { sample(word, out); }
  void tokenize(Bytes word, WordTokens<true>& out) override { sample(word, out); }

 private:
  template <bool Aligned>
  void sample(Bytes word, WordTokens<Aligned>& out) {
    fill_lattice(word);
    model_.write_path(word, lattice_.data(), out);
  }

  // The weights at a place add up to sums_[place] × exp(its node's score), so none underflows.
  void fill_lattice(Bytes word) {
    lattice_.resize(word.size() + 1);
    sums_.resize(word.size() + 1);
    std::ranges::fill(lattice_, Unigram::Node{0, {1, 0}});
    std::ranges::fill(sums_, 0);
    sums_[0] = 1;
    InterruptCheck interrupts;
    for (size_t at = 0; at < word.size(); interrupts.reach(++at)) {
      if (sums_[at] == 0) continue;
      const double before = lattice_[at].score + (sums_[at] == 1 ? 0 : std::log(sums_[at]));
      model_.for_each_piece(word.subspan(at), [&](Unigram::LastPiece piece, double score) {
        offer(at + piece.bytes, piece, before + alpha_ * score);
      });
    }
  }

  void offer(size_t end, Unigram::LastPiece piece, double log_weight) {
    Unigram::Node& node = lattice_[end];
    double& sum = sums_[end];
    if (sum == 0) {
      node = {log_weight, piece};
      sum = 1;
      return;
    }
    const double ratio = std::exp(-std::abs(log_weight - node.score));
    const bool is_heaviest = log_weight > node.score;
    const double weight = is_heaviest ? 1 : ratio;
    sum = sum * (is_heaviest ? ratio : 1) + weight;
    node.score = std::max(node.score, log_weight);
    if (random_.uniform() * sum < weight) node.piece = piece;
  }

  const Unigram& model_;
  const double alpha_;
  Random& random_;
  Buffer<Unigram::Node> lattice_;
  Buffer<double> sums_;
};

}  // namespace tokenloom
