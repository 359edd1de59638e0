// The general pipeline: added tokens, normalizers, added tokens again, pre-tokenizers, the model.
// It takes any text. The fast path only puts cuts and a cache in front of it.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "models/bpe.h"
#include "models/hashed_word_piece.h"
#include "models/unigram.h"
#include "models/word_level.h"
#include "models/word_piece.h"
#include "normalizers/char_map.h"
#include "normalizers/edges.h"
#include "normalizers/precompiled.h"
#include "normalizers/replace.h"
#include "normalizers/spell_bytes.h"
#include "normalizers/unicode_form.h"
#include "pipeline/added_tokens.h"
#include "pipeline/survey.h"
#include "pipeline/trimmer.h"
#include "pre_tokenizers/fixed_length.h"
#include "pre_tokenizers/mark_spaces.h"
#include "pre_tokenizers/scripts.h"
#include "pre_tokenizers/split.h"

namespace tokenloom {

// A step, and the characters after which it cannot vouch for a cut (see _compiler/cuts).
template <typename Action>
struct Step {
  Action action;
  CodePointSet unsafe_ends;
};

using Normalizer =
    std::variant<CharMap, Precompiled, Prepend, Replace, SpellBytes, Strip, UnicodeForm>;
using PreTokenizer = std::variant<FixedLength, MarkSpaces, Scripts, SpellBytes, Split>;
using Model = std::variant<Bpe, HashedWordPiece, Unigram, WordLevel, WordPiece>;

// The steps, which never change. pipeline/text_batch.h runs them.
struct Pipeline {
  explicit Pipeline(const Tables& tables);

  // The bits of StepSet for the steps that may act on a text because it has this character.
  uint8_t steps_acting_on(uint32_t code) const;
  bool has_space_fixes() const { return trimmer && trimmer->spares_opening_space(); }

  std::optional<Step<AddedTokens>> raw_tokens;
  std::vector<Step<Normalizer>> normalizers;
  std::optional<Step<AddedTokens>> normalized_tokens;
  std::vector<Step<PreTokenizer>> pre_tokenizers;
  Step<Model> model;
  std::optional<Trimmer> trimmer;
  Survey survey;
  bool positional;            // Whether a text can give different results at different positions.
  bool cuts_inside_words;     // Then a text at kInside goes on with the word before it.
  bool reads_origin = false;  // Then the ids at a row's start depend on spans.
};

std::vector<Step<Normalizer>> take_normalizers(const Tables& tables);

}  // namespace tokenloom
