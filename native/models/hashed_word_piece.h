// BERT's model, for a vocabulary that is known only by the keys of its tokens.
#pragma once

#include "models/word_tokens.h"
#include "shared/hashed_word_piece.h"

namespace tokenloom {

class HashedWordPiece {
 public:
  explicit HashedWordPiece(const Tables& tables)
      : matcher_{take_table(tables),
                 static_cast<uint64_t>(tables.integer("continuation", 0, INT64_MAX)),
                 static_cast<size_t>(tables.integer("most_chars", 0, INT64_MAX))},
        unknown_(static_cast<uint32_t>(tables.integer("unknown", 0, kIdLimit - 1))) {}

  template <bool Aligned>
  void tokenize(Bytes word, WordTokens<Aligned>& out) const {
    const auto emit = [&](uint32_t id, size_t begin, size_t end) { out.add(id, begin, end); };
    if (matcher_.match(word.data(), word.size(), emit)) return;
    out.clear();
    out.add(unknown_, 0, word.size());
  }

 private:
  static KeyTable take_table(const Tables& tables) {
    const auto slots = tables.array<uint64_t>("slots");
    const auto shift = static_cast<uint32_t>(tables.integer("shift", 1, 63));
    tables.require(slots.size() > UINT64_MAX >> shift && slots.back() == 0, "slots");
    return {slots.data(), tables.array<uint64_t>("multiplier", 1)[0], shift};
  }

  HashedWordPieceMatcher matcher_;
  uint32_t unknown_;
};

}  // namespace tokenloom
