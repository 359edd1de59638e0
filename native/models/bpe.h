// Byte-pair encoding. A word starts as one symbol for each unit: a character, or a byte.
#pragma once

#include <array>
#include <optional>

#include "models/byte_fallback.h"
#include "models/merging.h"
#include "models/whole_chars.h"
#include "models/word_index.h"
#include "models/word_tokens.h"

namespace tokenloom {

struct BpeScratch {
  Buffer<Symbol> symbols;
  Buffer<Piece> covers;  // Of each symbol, when aligning.
  Buffer<uint64_t> keys;
};

class Bpe {
 public:
  explicit Bpe(const Tables& tables);

  template <bool Aligned, typename Scratch>
  void tokenize(Bytes word, WordTokens<Aligned>& out, Scratch& scratch) const {
    const uint32_t id = whole_words_ ? whole_words_->find(word) : kNoId;
    if (id != kNoId) return out.add(id, 0, word.size());
    merge(word, out, scratch.bpe);
  }

 private:
  template <bool Aligned>
  class Symbols;

  template <bool Aligned>
  void merge(Bytes word, WordTokens<Aligned>& out, BpeScratch& scratch) const;
  template <bool Aligned>
  void add_units(Bytes word, Symbols<Aligned>& symbols) const;
  template <bool Aligned>
  void add_missing(Bytes word, Piece unit, Symbols<Aligned>& symbols) const;

  MergeTable merges_;
  // One more than each unit's id, by whether it follows another (1) and whether it is last (2).
  std::array<CodePointMap<uint32_t>, 4> units_;
  bool units_are_bytes_;
  std::optional<WordIndex> whole_words_;
  std::optional<WholeChars> whole_chars_;

  ByteFallback fallback_;
  Bytes prefix_;
  Bytes suffix_;
  uint32_t unknown_;
  bool drops_unknown_;
  bool fuses_unknown_;
};

}  // namespace tokenloom
