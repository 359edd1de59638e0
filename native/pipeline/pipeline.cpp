// Builds the pipeline's steps from tables, by the "kind" that each names.
#include "pipeline/pipeline.h"

namespace tokenloom {
namespace {

Normalizer take_normalizer(const Tables& tables) {
  const std::string_view kind = tables.text("kind");
  if (kind == "char_map") return CharMap(tables);
  if (kind == "precompiled") return Precompiled(tables);
  if (kind == "prepend") return Prepend(tables);
  if (kind == "replace") return Replace(tables);
  if (kind == "spell_bytes") return SpellBytes(tables);
  if (kind == "strip") return Strip(tables);
  if (kind == "unicode_form") return UnicodeForm(tables);
  tables.reject("kind");
}

PreTokenizer take_pre_tokenizer(const Tables& tables) {
  const std::string_view kind = tables.text("kind");
  if (kind == "fixed_length") return FixedLength(tables);
  if (kind == "mark_spaces") return MarkSpaces(tables);
  if (kind == "scripts") return Scripts(tables);
  if (kind == "spell_bytes") return SpellBytes(tables);
  if (kind == "split") return Split(tables);
  tables.reject("kind");
}

Model take_model(const Tables& tables) {
  const std::string_view kind = tables.text("kind");
  if (kind == "bpe") return Bpe(tables);
  if (kind == "hashed_word_piece") return HashedWordPiece(tables);
  if (kind == "unigram") return Unigram(tables);
  if (kind == "word_level") return WordLevel(tables);
  if (kind == "word_piece") return WordPiece(tables);
  tables.reject("kind");
}

template <typename Take>
auto take_step(const Tables& tables, Take take) -> Step<decltype(take(tables))> {
  return {take(tables), take_optional_set(tables, "unsafe_ends")};
}

std::optional<Step<AddedTokens>> take_added_tokens(const Tables& tables, const std::string& name) {
  if (!tables.has(name)) return std::nullopt;
  return take_step(tables.scope(name), [](const Tables& scope) { return AddedTokens(scope); });
}

}  // namespace

std::vector<Step<Normalizer>> take_normalizers(const Tables& tables) {
  std::vector<Step<Normalizer>> steps;
  for (const Tables& step : tables.list("normalizers")) {
    steps.push_back(take_step(step, take_normalizer));
  }
  return steps;
}

Pipeline::Pipeline(const Tables& tables)
    : raw_tokens(take_added_tokens(tables, "raw_tokens")),
      normalizers(take_normalizers(tables)),
      normalized_tokens(take_added_tokens(tables, "normalized_tokens")),
      model(take_step(tables.scope("model"), take_model)),
      positional(tables.flag("positional")),
      cuts_inside_words(tables.flag("cuts.inside_words")) {
  for (const Tables& step : tables.list("pre_tokenizers")) {
    pre_tokenizers.push_back(take_step(step, take_pre_tokenizer));
    const auto* marker = std::get_if<MarkSpaces>(&pre_tokenizers.back().action);
    reads_origin |= marker != nullptr && marker->reads_origin();
  }
  if (tables.has("trimmer")) trimmer.emplace(tables.scope("trimmer"));
}

uint8_t Pipeline::steps_acting_on(uint32_t code) const {
  const auto acts = [&](const auto& action) { return action.may_act_on(code); };
  uint8_t steps = 0;
  if (raw_tokens && acts(raw_tokens->action)) steps |= StepSet::kRawTokens;
  if (normalized_tokens && acts(normalized_tokens->action)) {
    steps |= StepSet::kNormalizedTokens;
  }
  for (size_t i = 0; i < normalizers.size(); ++i) {
    if (std::visit(acts, normalizers[i].action)) steps |= StepSet::normalizer(i);
  }
  return steps;
}

}  // namespace tokenloom
