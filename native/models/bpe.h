// Byte-pair encoding. A word starts as one symbol for each unit: a character, or a byte.
#pragma once

#include <array>
#include <optional>

#include "models/byte_fallback.h"
#include "models/merging.h"
#include "models/whole_chars.h"
#include "models/word_index.h"
#include "models/word_tokens.h"
#include "models/words.h"

namespace tokenloom {

class Bpe {
 public:
  struct Scratch {
    Merger merger;
    Buffer<uint32_t> firsts;  // Each word's first symbol.
    Buffer<WordIndex::Lookup> lookups;
    Buffer<ByteRange> covers;  // Of each symbol, when aligning.
  };

  explicit Bpe(const Tables& tables);

  template <bool Aligned>
  void search(const Words& words, Scratch& scratch) const;

  template <bool Aligned>
  void write(const Words&, size_t i, WordTokens<Aligned>& out, Scratch& scratch) const {
    const Symbol* const symbols = scratch.merger.symbols();
    InterruptCheck interrupts;
    for (uint32_t at = scratch.firsts[i]; symbols[at].id != kNoId; at = symbols[at].next) {
      ByteRange cover = Aligned ? scratch.covers[at] : ByteRange{};
      for (size_t part = at + 1; Aligned && part < symbols[at].next; ++part) {
        cover.begin = std::min(cover.begin, scratch.covers[part].begin);
        cover.end = std::max(cover.end, scratch.covers[part].end);
      }
      out.add(symbols[at].id, cover.begin, cover.end);
      interrupts.reach(at);
    }
  }

 private:
  template <bool Aligned>
  class Symbols;

  template <bool Aligned>
  void add_word(Bytes word, uint32_t whole_id, Scratch& scratch) const;
  template <bool Aligned>
  bool add_whole_chars(Bytes word, Scratch& scratch) const;
  template <bool Aligned>
  void add_units(Bytes word, Symbols<Aligned>& symbols) const;
  template <bool Aligned>
  void add_missing(Bytes word, ByteRange unit, Symbols<Aligned>& symbols) const;

  MergeTable merges_;
  PairFilter filter_;
  // One more than each unit's id, by whether it follows another (1) and whether it is last (2).
  std::array<CodePointMap<uint32_t>, 4> units_;
  bool units_are_bytes_;
  std::optional<AsciiPairs> ascii_;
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
