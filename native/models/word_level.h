// One id for each word.
#pragma once

#include "models/word_index.h"
#include "models/word_tokens.h"

namespace tokenloom {

class WordLevel {
 public:
  explicit WordLevel(const Tables& tables)
      : index_(WordIndex::take(tables.scope("index"))),
        unknown_(take_optional_id(tables, "unknown")) {}

  template <bool Aligned>
  void tokenize(Bytes word, WordTokens<Aligned>& out) const {
    const uint32_t id = index_.find(word);
    out.add(id != kNoId ? id : needed_unknown(unknown_), 0, word.size());
  }

 private:
  WordIndex index_;
  uint32_t unknown_;
};

}  // namespace tokenloom
