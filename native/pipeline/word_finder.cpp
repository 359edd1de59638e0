#include "pipeline/word_finder.h"

namespace tokenloom {
namespace {

// Steps take turns writing to two texts, so that none overwrites what it reads.
template <bool Aligned>
class Turns {
 public:
  explicit Turns(Text<Aligned> (&texts)[2]) : texts_(texts) {}

  Text<Aligned>& free_text() {
    texts_[free_].clear();
    return texts_[free_];
  }

  // Call after each step. One that changed nothing has written nothing.
  void advance() { free_ ^= texts_[free_].size() != 0; }

 private:
  Text<Aligned>* texts_;
  size_t free_ = 0;
};

template <bool Aligned>
TextView<Aligned> apply(const Normalizer& normalizer, TextView<Aligned> text, Turns<Aligned>& turns,
                        Context& context) {
  if (text.empty()) return text;
  Text<Aligned>& scratch = turns.free_text();
  text =
      std::visit([&](const auto& step) { return step.apply(text, scratch, context); }, normalizer);
  turns.advance();
  return text;
}

// One text's way through the steps. Each passes on `last`: whether what it hands down reaches the
// end of a text whose last character has to be checked against the sticky sets.
template <bool Aligned>
class Run {
 public:
  using View = TextView<Aligned>;

  Run(const WordFinder& finder, Position position, WordList& out)
      : finder_(finder),
        pipeline_(finder.pipeline),
        scratch_(finder.scratch),
        texts_(std::get<FinderScratch::Texts<Aligned>>(scratch_.texts)),
        out_(out),
        continues_word_(position == Position::kInside && pipeline_.cuts_inside_words),
        context_{.opens_stretch = position != Position::kInside,
                 .start = 0,
                 .origin = Aligned && position == Position::kRowStart ? 0 : -1} {}

  FoundWords run(Bytes source) {
    steps_ = finder_.survey.steps_for(pipeline_, source);
    const View text{source.data(), source.size(), Aligned ? number_chars(source) : nullptr};
    const bool last = source.back() >= 0x80;  // A cut after ASCII was proved safe beforehand.
    between_tokens(pipeline_.raw_tokens, StepSet::kRawTokens, text, last,
                   [&](View stretch, bool is_last) { add_stretch(stretch, is_last); });
    return {extent_, sticky_};
  }

 private:
  void add_stretch(View stretch, bool last) {
    const View normalized = normalize(stretch, last);
    between_tokens(pipeline_.normalized_tokens, StepSet::kNormalizedTokens, normalized, last,
                   [&](View rest, bool is_last) { add_words(rest, is_last); });
  }

  const Span* number_chars(Bytes source) {
    scratch_.source_spans.resize(source.size());
    Pacer pacer;
    for (size_t at = 0; at < source.size(); pacer.reach(++at)) {
      extent_.chars += !utf8::is_continuation(source[at]);
      scratch_.source_spans[at] = {extent_.chars - 1, extent_.chars};
    }
    return scratch_.source_spans.data();
  }

  void check_end(CodePointSet sticky, View text, bool last) {
    if (last && sticky) sticky_ |= text.empty() || sticky[text.char_before(text.size).code];
  }

  template <typename OnText>
  void between_tokens(const std::optional<Step<AddedTokens>>& tokens, uint8_t step, View text,
                      bool last, OnText on_text) {
    if (tokens) check_end(tokens->sticky, text, last);
    if (!tokens || !(steps_ & step) || text.empty()) return on_text(text, last);
    tokens->action.split(
        text.bytes(), finder_.split_special,
        [&](Piece piece) { on_text(text.slice(piece), last && piece.end == text.size); },
        [&](uint32_t id, Piece piece) { add_token(id, text.slice(piece)); });
  }

  View normalize(View text, bool last) {
    context_.start = text.span_at(0).start;
    Turns<Aligned> turns(texts_.normalized);
    for (size_t i = 0; i < pipeline_.normalizers.size(); ++i) {
      const Step<Normalizer>& step = pipeline_.normalizers[i];
      check_end(step.sticky, text, last);
      if (!(steps_ & StepSet::normalizer(i))) continue;
      const View before = std::exchange(text, apply(step.action, text, turns, context_));
      if (text.data != before.data) steps_ = StepSet::kAll;  // It may hold new characters.
    }
    return text;
  }

  void add_words(View text, bool last) {
    Buffer<Piece>* pieces = &scratch_.pieces[0];
    Buffer<Piece>* next = &scratch_.pieces[1];
    pieces->clear();
    if (!text.empty()) pieces->push_back({0, text.size});
    const auto last_piece = [&] { return text.slice(pieces->empty() ? Piece{} : pieces->back()); };

    Turns<Aligned> turns(texts_.split);
    for (const auto& step : pipeline_.pre_tokenizers) {
      check_end(step.sticky, last_piece(), last);
      next->clear();
      std::visit([&](const auto& action) { pre_tokenize(action, text, *pieces, *next, turns); },
                 step.action);
      std::swap(pieces, next);
    }
    check_end(pipeline_.model.sticky, last_piece(), last);
    Pacer pacer;
    for (const Piece piece : *pieces) {
      extent_.words += !std::exchange(continues_word_, false);
      append(text.slice(piece), kNoId);
      pacer.reach(piece.end);
    }
  }

  // A pre-tokenizer either splits pieces or rewrites them. None gives an empty piece.
  template <typename Action>
  void pre_tokenize(const Action& action, View& text, const Buffer<Piece>& pieces,
                    Buffer<Piece>& next, Turns<Aligned>& turns) {
    Pacer pacer;
    if constexpr (requires { action.split(Bytes{}, 0, next); }) {
      for (const Piece piece : pieces) {
        action.split(text.slice(piece).bytes(), piece.begin, next);
        pacer.reach(piece.end);
      }
    } else {
      Text<Aligned>& rewritten = turns.free_text();
      for (const Piece piece : pieces) {
        const size_t begin = rewritten.size();
        action.rewrite(text.slice(piece), rewritten, context_);
        next.push_back({begin, rewritten.size()});
        pacer.reach(piece.end);
      }
      text = rewritten.view();
      turns.advance();
    }
  }

  void add_token(uint32_t id, View text) {
    context_.opens_stretch = true;
    continues_word_ = false;
    ++extent_.words;
    append(text, id);
  }

  void append(View word, uint32_t added_id) {
    if (word.size > Words::kLongest) [[unlikely]] {
      throw TextError("a word is past the limit of 2**31 - 1 bytes once normalized; split it");
    }
    const size_t begin = out_.text.size();
    uint8_t* const bytes = out_.text.extend(word.size + 1);
    std::memcpy(bytes, word.data, word.size);
    bytes[word.size] = Words::kSeparator;
    if (Aligned && out_.aligned)
      paced_copy(word.spans, word.size, out_.spans.extend(word.size + 1));
    out_.words.push_back({{begin, begin + word.size}, added_id, extent_.words - 1});
  }

  const WordFinder& finder_;
  const Pipeline& pipeline_;
  FinderScratch& scratch_;
  FinderScratch::Texts<Aligned>& texts_;
  WordList& out_;
  uint8_t steps_ = 0;  // Those that may have something to do.
  bool continues_word_;
  Context context_;
  Extent extent_;
  bool sticky_ = false;
};

}  // namespace

FoundWords WordFinder::append_words(Bytes text, Position position, WordList& out) const {
  if (out.aligned || (pipeline.reads_origin && position == Position::kRowStart)) {
    return Run<true>(*this, position, out).run(text);
  }
  return Run<false>(*this, position, out).run(text);
}

std::vector<std::string> normalize(const Tables& tables, const std::vector<std::string>& texts) {
  const auto steps = take_normalizers(tables);
  Text<false> scratch[2];
  std::vector<std::string> results;
  for (const std::string& source : texts) {
    TextView<false> text{reinterpret_cast<const uint8_t*>(source.data()), source.size(), nullptr};
    check_utf8(text.bytes());
    Turns<false> turns(scratch);
    Context context{.opens_stretch = true, .start = 0, .origin = -1};
    for (const auto& step : steps) text = apply(step.action, text, turns, context);
    results.emplace_back(text.data, text.data + text.size);
  }
  return results;
}

}  // namespace tokenloom
