// The general pipeline: added tokens, normalizers, added tokens again, pre-tokenizers, the model.
// It takes any text. The fast path only puts cuts and a cache in front of it.
#pragma once

#include <optional>
#include <tuple>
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
#include "pipeline/position.h"
#include "pipeline/token_arrays.h"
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
  CodePointSet sticky;
};

using Normalizer =
    std::variant<CharMap, Precompiled, Prepend, Replace, SpellBytes, Strip, UnicodeForm>;
using PreTokenizer = std::variant<FixedLength, MarkSpaces, Scripts, SpellBytes, Split>;
using Model = std::variant<Bpe, HashedWordPiece, Unigram, WordLevel, WordPiece>;

// Everything that a run writes. One thread owns it, and its memory is reused.
struct PipelineScratch {
  template <bool Aligned>
  struct Texts {
    Text<Aligned> normalized[2];
    Text<Aligned> split[2];
  };

  std::tuple<Texts<false>, Texts<true>> texts;
  Buffer<Span> source_spans;
  Buffer<Piece> pieces[2];
  Buffer<Cover> covers;
  Buffer<LatticeNode> lattice;
  BpeScratch bpe;
  TokenArrays tokens;
};

struct PipelineResult {
  TokenView tokens;  // In the scratch. Spans and words count from the start of this text.
  Extent extent;     // Only when aligning.
  bool sticky;       // Whether some step met one of its sticky characters at the text's end.
};

class Pipeline {
 public:
  explicit Pipeline(const Tables& tables);

  // `text` is not empty. Throws TextError, also if it is not UTF-8.
  template <bool Aligned>
  PipelineResult run(Bytes text, Position position, bool split_special,
                     PipelineScratch& scratch) const;

  // Whether a text can give different results at different positions.
  bool is_positional() const { return positional_; }
  bool has_openings() const { return trimmer_ && trimmer_->spares_opening_space(); }

 private:
  template <bool Aligned>
  friend class Run;

  std::optional<Step<AddedTokens>> raw_tokens_;
  std::vector<Step<Normalizer>> normalizers_;
  std::optional<Step<AddedTokens>> normalized_tokens_;
  std::vector<Step<PreTokenizer>> pre_tokenizers_;
  Step<Model> model_;
  std::optional<Trimmer> trimmer_;
  bool positional_;
  bool cuts_inside_words_;  // Then a text at kInside goes on with the word before it.
  bool reads_origin_ = false;
};

std::vector<Step<Normalizer>> take_normalizers(const Tables& tables);

// Runs the normalizers of `tables` alone. The compiler needs this for added tokens.
std::vector<std::string> normalize(const Tables& tables, const std::vector<std::string>& texts);

}  // namespace tokenloom
