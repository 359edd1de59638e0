// BERT's model: the longest match, from left to right.
#pragma once

#include "models/trie_walks.h"
#include "models/word_tokens.h"
#include "shared/word_piece.h"

namespace tokenloom {

class WordPiece {
 public:
  struct Match {
    uint32_t bytes;  // 0 if nothing matches.
    uint32_t id;
  };

  struct Scratch {
    TrieWalks walks;
    Buffer<uint32_t> starts;
    Buffer<Match> pieces;  // By where they start.
  };

  explicit WordPiece(const Tables& tables);

  template <bool Aligned>
  void search(const Words& words, Scratch& scratch) const {
    if (is_worth_searching(words)) find_pieces(words, scratch);
  }

  template <bool Aligned>
  void write(const Words& words, size_t i, WordTokens<Aligned>& out, Scratch& scratch) const {
    const Bytes word = words[i];
    InterruptCheck interrupts;
    const auto emit = [&](uint32_t id, size_t begin, size_t end) {
      out.add(id, begin, end);
      interrupts.reach(end);
    };
    const bool matched = is_worth_searching(words)
                             ? read_pieces(&scratch.pieces[words.place(i)], word.size(), emit)
                             : matcher_.match(word.data(), word.size(), emit);
    if (matched) return;
    out.clear();
    out.add(needed_unknown(unknown_), 0, word.size());
  }

 private:
  static bool is_worth_searching(const Words& words) { return words.size() >= 8; }

  void find_pieces(const Words& words, Scratch& scratch) const;

  template <typename Emit>
  static bool read_pieces(const Match* pieces, size_t size, Emit emit) {
    for (size_t at = 0; at < size; at += pieces[at].bytes) {
      if (pieces[at].bytes == 0) return false;
      emit(pieces[at].id, at, at + pieces[at].bytes);
    }
    return true;
  }

  WordPieceMatcher matcher_;
  uint32_t unknown_;
};

}  // namespace tokenloom
