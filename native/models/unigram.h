// SentencePiece's Unigram model: the split whose scores have the highest sum.
//
// Sums are float64 and run left to right, and a tie keeps the longest last piece. Anything else
// changes ids on runs of one character.
#pragma once

#include "models/byte_fallback.h"
#include "models/trie_walks.h"
#include "models/word_tokens.h"

namespace tokenloom {

class Unigram {
 public:
  struct LastPiece {
    uint32_t bytes;
    uint32_t id;  // kNoId for an unknown character, if the vocabulary has no token for those.
  };

  // The best way found so far to reach one place in the words.
  struct Node {
    double score;
    LastPiece piece;
  };

  struct Edge {
    double score;
    LastPiece piece;
    uint32_t start;
  };

  struct Scratch {
    TrieWalks walks;
    Buffer<uint32_t> edge_places;
    Buffer<Edge> edges;
    Buffer<Node> lattice;
  };

  explicit Unigram(const Tables& tables);

  template <bool Aligned>
  void search(const Words& words, Scratch& scratch) const {
    fill_lattice(words, scratch);
  }

  template <bool Aligned>
  void write(const Words& words, size_t i, WordTokens<Aligned>& out, Scratch& scratch) const {
    write_path(words[i], &scratch.lattice[words.place(i)], out);
  }

  // Writes the pieces that lead back from the word's end. `lattice` has a node for each place.
  template <bool Aligned>
  void write_path(Bytes word, const Node* lattice, WordTokens<Aligned>& out) const {
    if (unknown_ == kNoId) [[unlikely]] {
      for (size_t end = 1; end <= word.size(); ++end) needed_unknown(lattice[end].piece.id);
    }
    trace_back(word, lattice, out);
    out.reverse();
  }

  // Calls visit(piece, score) for all that `text` starts with, for sampling. A character that is no
  // piece is an unknown one.
  template <typename Visit>
  void for_each_piece(Bytes text, Visit visit) const {
    const uint32_t first_char = utf8::length_from_lead(text[0]);
    bool is_known = false;
    TrieNode node = trie_.root();
    for (uint32_t size = 1; size <= text.size() && trie_.step(node, text[size - 1]); ++size) {
      if (node.entry() == 0 || (size < text.size() && utf8::is_continuation(text[size]))) continue;
      is_known |= size == first_char;
      visit(LastPiece{size, node.entry() - 1}, scores_[node.entry()]);
    }
    if (!is_known) visit(LastPiece{first_char, unknown_}, scores_[0]);
  }

 private:
  void fill_lattice(const Words& words, Scratch& scratch) const;
  void find_pieces(Bytes window, TrieWalks& walks) const;
  void sort_edges(Bytes window, Scratch& scratch) const;

  // Writes the tokens from last to first.
  template <bool Aligned>
  void trace_back(Bytes word, const Node* lattice, WordTokens<Aligned>& out) const {
    InterruptCheck interrupts;
    for (size_t end = word.size(), begin; end > 0; end = begin) {
      interrupts.reach(word.size() - end);
      begin = end - lattice[end].piece.bytes;
      if (lattice[end].piece.id != unknown_) [[likely]] {
        out.add(lattice[end].piece.id, begin, end);
        continue;
      }
      while (begin > 0 && lattice[begin].piece.id == unknown_) begin -= lattice[begin].piece.bytes;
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

  std::span<const double> scores_;  // By trie entry. Entry 0 is an unknown character.
  Trie trie_;
  uint32_t unknown_;
  ByteFallback fallback_;
};

}  // namespace tokenloom
