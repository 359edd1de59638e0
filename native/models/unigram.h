// SentencePiece's Unigram model: the split whose scores have the highest sum.
//
// Sums are float64 and run left to right, and a tie keeps the longest last piece. Anything else
// changes ids on runs of one character.
#pragma once

#include <cmath>
#include <limits>

#include "models/byte_fallback.h"
#include "models/word_tokens.h"

namespace tokenloom {

// The best way found so far to reach one position in the word.
struct LatticeNode {
  double score;
  uint32_t bytes;  // Of its last piece.
  uint32_t id;
};

class Unigram {
 public:
  explicit Unigram(const Tables& tables)
      : scores_(tables.array<double>("scores")),
        trie_(take_trie(tables, "trie", std::max<size_t>(scores_.size(), 1) - 1)),
        unknown_(take_optional_id(tables, "unknown")),
        unknown_score_(tables.array<double>("unknown_score", 1)[0]),
        fallback_(tables) {
    tables.require(!scores_.empty() && scores_[0] == kUnreached, "scores");
  }

  template <bool Aligned, typename Scratch>
  void tokenize(Bytes word, WordTokens<Aligned>& out, Scratch& scratch) const {
    scratch.lattice.resize(word.size() + 1);
    LatticeNode* lattice = scratch.lattice.data();
    // A node that nothing reaches, as with damaged scores, still leads back to the start.
    std::fill_n(lattice, word.size() + 1, LatticeNode{kUnreached, 1, 0});
    lattice[0].score = 0;
    for (size_t at = 0; at < word.size(); at += utf8::length_from_lead(word[at])) {
      extend(word.subspan(at), lattice + at);
    }
    trace_back(word, lattice, out);
    out.reverse();
  }

 private:
  static constexpr double kUnreached = -std::numeric_limits<double>::infinity();

  // Offers every piece that starts `rest` to the node where it ends.
  void extend(Bytes rest, LatticeNode* from) const {
    const double so_far = from->score;
    const uint32_t char_bytes = utf8::length_from_lead(rest[0]);
    bool char_is_known = false;
    TrieNode node = trie_.root();
    for (uint32_t bytes = 1; bytes <= rest.size() && trie_.step(node, rest[bytes - 1]); ++bytes) {
      // Where no piece ends the score is minus infinity, which saves a branch.
      const double score = scores_[node.entry()] + so_far;
      LatticeNode& to = from[bytes];
      const uint32_t wins = -uint32_t{score > to.score};
      to = {std::max(to.score, score), to.bytes ^ ((to.bytes ^ bytes) & wins),
            to.id ^ ((to.id ^ (node.entry() - 1)) & wins)};
      char_is_known |= (bytes == char_bytes) & (node.entry() != 0);
    }
    if (!char_is_known && unknown_score_ + so_far > from[char_bytes].score) [[unlikely]] {
      from[char_bytes] = {unknown_score_ + so_far, char_bytes, needed_unknown(unknown_)};
    }
  }

  // Writes the tokens from last to first.
  template <bool Aligned>
  void trace_back(Bytes word, const LatticeNode* lattice, WordTokens<Aligned>& out) const {
    for (size_t end = word.size(), begin; end > 0; end = begin) {
      begin = end - lattice[end].bytes;
      if (lattice[end].id != unknown_) [[likely]] {
        out.add(lattice[end].id, begin, end);
        continue;
      }
      while (begin > 0 && lattice[begin].id == unknown_) begin -= lattice[begin].bytes;
      add_unknown_run(word, begin, end, out);
    }
  }

  template <bool Aligned>
  void add_unknown_run(Bytes word, size_t begin, size_t end, WordTokens<Aligned>& out) const {
    const Bytes run = word.subspan(begin, end - begin);
    if (const uint32_t entry = trie_.follow(run.data(), run.size()).entry()) {
      out.add(entry - 1, begin, end);
    } else if (fallback_.spells(run)) {
      for (size_t at = end; at > begin; --at) out.add(fallback_[word[at - 1]], begin, end);
    } else {
      out.add(unknown_, begin, end, /*verbatim=*/true);
    }
  }

  std::span<const double> scores_;  // By trie entry: minus infinity, then each id's score.
  Trie trie_;
  uint32_t unknown_;
  double unknown_score_;
  ByteFallback fallback_;
};

}  // namespace tokenloom
