#include "pipeline/text_batch.h"

namespace tokenloom {
namespace {

// Enough words to keep the memory busy, and few enough for the model's scratch to stay cached.
constexpr size_t kGroupBytes = 4096;

template <typename Model>
concept Searches = requires { typename Model::Scratch; };

// The first words, or else one long word alone.
std::span<const Word> first_group(std::span<const Word> words) {
  const size_t limit = words.front().bytes.begin + kGroupBytes;
  if (words.back().bytes.end <= limit) return words;
  size_t count = 1;
  while (count < words.size() && words[count].bytes.end <= limit) ++count;
  return words.first(count);
}

}  // namespace

template <bool Aligned>
void TextBatch<Aligned>::run_model() {
  scratch_.tokens.resize(0, Aligned);
  scratch_.token_splits.clear();
  scratch_.token_splits.push_back(0);
  InterruptCheck interrupts;
  for (std::span<const Word> rest = scratch_.words.words; !rest.empty();) {
    const std::span<const Word> group = first_group(rest);
    std::visit([&](const auto& model) { tokenize(model, group); }, finder_.pipeline.model.action);
    rest = rest.subspan(group.size());
    interrupts.reach(group.back().bytes.end);
  }
  if (scratch_.tokens.size() > UINT32_MAX)
    throw TextError("the text has 2**32 tokens or more; split it");
}

template <bool Aligned>
void TextBatch<Aligned>::run_sampler(WordSampler& sampler) {
  scratch_.tokens.resize(0, Aligned);
  scratch_.token_splits.clear();
  scratch_.token_splits.push_back(0);
  InterruptCheck interrupts;
  for (const Word& word : scratch_.words.words) {
    write_word(sampler, Words(scratch_.words.text.data(), {&word, 1}), 0, word);
    scratch_.token_splits.push_back(scratch_.tokens.size());
    interrupts.reach(word.bytes.end);
  }
}

template <bool Aligned>
template <typename AnyModel>
void TextBatch<Aligned>::tokenize(const AnyModel& model, std::span<const Word> group) {
  const Words words(scratch_.words.text.data(), group);
  if constexpr (Searches<AnyModel>) {
    model.template search<Aligned>(words, std::get<typename AnyModel::Scratch>(scratch_.models));
  }
  size_t* const word_ends = scratch_.token_splits.extend(group.size());
  if constexpr (std::is_same_v<AnyModel, Bpe> && !Aligned) {
    model.write_all(scratch_.tokens.ids, word_ends, std::get<Bpe::Scratch>(scratch_.models));
  } else {
    for (size_t i = 0; i < group.size(); ++i) {
      write_word(model, words, i, group[i]);
      word_ends[i] = scratch_.tokens.size();
    }
  }
}

template <bool Aligned>
template <typename AnyModel>
inline void TextBatch<Aligned>::write_word(AnyModel& model, const Words& words, size_t i,
                                           const Word& word) {
  scratch_.covers.clear();
  WordTokens<Aligned> out{scratch_.tokens.ids, scratch_.covers};
  if (word.is_added()) {
    out.add(word.added_id, 0, word.size(), /*verbatim=*/true);
  } else if constexpr (Searches<AnyModel>) {
    model.write(words, i, out, std::get<typename AnyModel::Scratch>(scratch_.models));
  } else {
    model.tokenize(words[i], out);
  }
  if constexpr (Aligned) align(word);
}

// Fills in the tokens of `word`, which so far have only ids.
template <bool Aligned>
void TextBatch<Aligned>::align(const Word& word) {
  const WordList& list = scratch_.words;
  const auto text = TextView<true>{list.text.data(), list.text.size(), list.spans.data()};
  TokenArrays& out = scratch_.tokens;
  InterruptCheck interrupts;
  for (const Cover& cover : scratch_.covers) {
    const TextView<true> token = text.slice(word.bytes).slice(cover.bytes);
    Span span = token.span_of(0, token.size);
    uint8_t fix = 0;
    if (const auto& trimmer = finder_.pipeline.trimmer) {
      fix = cover.verbatim ? trimmer->trim(span, token.bytes())
                           : trimmer->trim(span, out.ids[out.spans.size()]);
    }
    out.spans.push_back(span);
    out.words.push_back(word.number);
    out.space_fixes.push_back(fix);
    interrupts.reach(cover.bytes.begin);
  }
}

template class TextBatch<false>;
template class TextBatch<true>;

}  // namespace tokenloom
