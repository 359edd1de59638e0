// Byte-pair encoding. A word starts as one symbol for each unit: a character, or a byte.
#pragma once

#include <array>
#include <bitset>
#include <optional>

#include "models/byte_fallback.h"
#include "models/lone_chars.h"
#include "models/merging.h"
#include "models/neighbours.h"
#include "models/whole_chars.h"
#include "models/word_index.h"
#include "models/word_tokens.h"
#include "models/words.h"

namespace tokenloom {

class Bpe {
 public:
  struct Scratch {
    Merger merger;
    Buffer<uint32_t> firsts;         // Each word's first symbol, and then the number of symbols.
    Buffer<uint32_t> tokens_before;  // For each symbol.
    Buffer<ByteRange> covers;        // Of each symbol, when aligning.
  };

  explicit Bpe(const Tables& tables);

  template <bool Aligned>
  void search(const Words& words, Scratch& scratch) const;

  // Appends the ids of all the words, added tokens included, and notes where each word's ids end.
  void write_all(Buffer<int32_t>& ids, size_t* word_ends, Scratch& scratch) const;

  void write(const Words&, size_t word, WordTokens<true>& out, Scratch& scratch) const;

  // One word's symbols before any merge, for dropout. When aligning, `scratch` has their covers.
  template <bool Aligned>
  std::span<const uint32_t> first_symbols(Bytes word, Scratch& scratch) const;

 private:
  template <bool Aligned>
  class Symbols;

  template <bool Aligned>
  void add_word(Bytes word, Scratch& scratch) const;
  template <bool Aligned>
  bool add_ascii(Bytes word, Scratch& scratch) const;
  template <bool Aligned>
  bool add_whole_chars(Bytes word, Scratch& scratch) const;
  template <bool Aligned>
  void add_units(Bytes word, Scratch& scratch) const;
  template <bool Aligned>
  void add_missing(Bytes word, ByteRange unit, Symbols<Aligned>& symbols) const;

  static constexpr size_t kAscii = 128;
  static constexpr size_t kSketches = 1 << 15;

  static size_t sketch_of(Bytes word);

  MergeTable merges_;
  // One more than each unit's id, by whether it follows another (1) and whether it is last (2).
  std::array<CodePointMap<uint32_t>, 4> units_;
  bool units_are_bytes_;
  std::vector<uint32_t> ascii_ranks_;  // By left and right character. Empty if there are affixes.
  std::optional<WordIndex> whole_words_;  // These words are one token, whatever the merges say.
  std::bitset<kSketches> whole_word_sketches_;  // Spares nearly every word a lookup in those.
  const Neighbours* neighbours_ = nullptr;
  std::optional<WholeChars> whole_chars_;
  LoneChars lone_chars_;

  ByteFallback fallback_;
  Bytes prefix_;
  Bytes suffix_;
  uint32_t unknown_;
  bool drops_unknown_;
  bool fuses_unknown_;
};

}  // namespace tokenloom
