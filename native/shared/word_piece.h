// WordPiece's rule: the longest match, from left to right.
#pragma once

#include "trie.h"
#include "utf8.h"

namespace tokenloom {

struct WordPieceMatcher {
  Trie trie;
  TrieNode continuation;  // Where the continuing prefix, usually "##", leads.
  size_t most_chars;

  // Calls `emit(id, begin, end)` for each piece. If it returns false, those pieces are void and
  // the whole word is unknown.
  template <typename Emit>
  TOKENLOOM_SHARED bool match(const uint8_t* word, size_t size, Emit emit) const {
    if (size > most_chars && utf8::count_chars(word, size) > most_chars) return false;
    TrieNode from = trie.root();
    for (size_t at = 0; at < size; from = continuation) {
      const TrieMatch piece = trie.longest(from, word + at, size - at);
      if (piece.bytes == 0) return false;
      emit(piece.value, at, at + piece.bytes);
      at += piece.bytes;
    }
    return true;
  }
};

}  // namespace tokenloom
