// BERT's model.
#pragma once

#include "kernels/word_piece.h"
#include "models/word_tokens.h"

namespace tokenloom {

class WordPiece {
 public:
  explicit WordPiece(const Tables& tables) : unknown_(take_optional_id(tables, "unknown")) {
    const Trie trie = take_trie(tables, "trie", kIdLimit);
    const Bytes prefix = tables.array<uint8_t>("prefix");
    matcher_ = {trie, trie.follow(prefix.data(), prefix.size()),
                static_cast<size_t>(tables.integer("most_chars", 0, INT64_MAX))};
  }

  template <bool Aligned, typename Scratch>
  void tokenize(Bytes word, WordTokens<Aligned>& out, Scratch&) const {
    const auto emit = [&](uint32_t id, size_t begin, size_t end) { out.add(id, begin, end); };
    if (matcher_.match(word.data(), word.size(), emit)) return;
    out.clear();
    out.add(needed_unknown(unknown_), 0, word.size());
  }

 private:
  WordPieceMatcher matcher_;
  uint32_t unknown_;
};

}  // namespace tokenloom
