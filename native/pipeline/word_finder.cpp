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
// end of a text whose last character has to be checked against each step's unsafe_ends.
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
    steps_ = pipeline_.survey.steps_for(pipeline_, source);
    const View text{source.data(), source.size(), Aligned ? number_chars(source) : nullptr};
    const bool last = source.back() >= 0x80;  // A cut after ASCII was proved safe beforehand.
    between_tokens(pipeline_.raw_tokens, StepSet::kRawTokens, text, last,
                   [&](View stretch, bool is_last) { add_stretch(stretch, is_last); });
    return {extent_, ends_unsafely_};
  }

 private:
  void add_stretch(View stretch, bool last) {
    const View normalized = normalize(stretch, last);
    between_tokens(pipeline_.normalized_tokens, StepSet::kNormalizedTokens, normalized, last,
                   [&](View rest, bool is_last) { add_words(rest, is_last); });
  }

  const Span* number_chars(Bytes source) {
    scratch_.source_spans.resize(source.size());
    InterruptCheck interrupts;
    for (size_t at = 0; at < source.size(); interrupts.reach(++at)) {
      extent_.chars += !utf8::is_continuation(source[at]);
      scratch_.source_spans[at] = {extent_.chars - 1, extent_.chars};
    }
    return scratch_.source_spans.data();
  }

  void check_end(CodePointSet unsafe_ends, View text, bool last) {
    if (last && unsafe_ends)
      ends_unsafely_ |= text.empty() || unsafe_ends[text.char_before(text.size).code];
  }

  template <typename OnText>
  void between_tokens(const std::optional<Step<AddedTokens>>& tokens, uint8_t step, View text,
                      bool last, OnText on_text) {
    if (tokens) check_end(tokens->unsafe_ends, text, last);
    if (!tokens || !(steps_ & step) || text.empty()) return on_text(text, last);
    tokens->action.split(
        text.bytes(), finder_.split_special,
        [&](ByteRange range) { on_text(text.slice(range), last && range.end == text.size); },
        [&](uint32_t id, ByteRange range) { add_token(id, text.slice(range)); });
  }

  View normalize(View text, bool last) {
    context_.start = text.span_at(0).start;
    Turns<Aligned> turns(texts_.normalized);
    for (size_t i = 0; i < pipeline_.normalizers.size(); ++i) {
      const Step<Normalizer>& step = pipeline_.normalizers[i];
      check_end(step.unsafe_ends, text, last);
      if (!(steps_ & StepSet::normalizer(i))) continue;
      const View before = std::exchange(text, apply(step.action, text, turns, context_));
      if (text.data != before.data) steps_ = StepSet::kAll;  // It may hold new characters.
    }
    return text;
  }

  void add_words(View text, bool last) {
    Buffer<ByteRange>* ranges = &scratch_.ranges[0];
    Buffer<ByteRange>* next = &scratch_.ranges[1];
    ranges->clear();
    if (!text.empty()) ranges->push_back({0, text.size});
    const auto last_range = [&] {
      return text.slice(ranges->empty() ? ByteRange{} : ranges->back());
    };

    Turns<Aligned> turns(texts_.split);
    for (const auto& step : pipeline_.pre_tokenizers) {
      check_end(step.unsafe_ends, last_range(), last);
      next->clear();
      std::visit([&](const auto& action) { pre_tokenize(action, text, *ranges, *next, turns); },
                 step.action);
      std::swap(ranges, next);
    }
    check_end(pipeline_.model.unsafe_ends, last_range(), last);
    InterruptCheck interrupts;
    for (const ByteRange range : *ranges) {
      extent_.words += !std::exchange(continues_word_, false);
      append(text.slice(range), kNoId);
      interrupts.reach(range.end);
    }
  }

  // A pre-tokenizer either splits ranges or rewrites them. None gives an empty range.
  template <typename Action>
  void pre_tokenize(const Action& action, View& text, const Buffer<ByteRange>& ranges,
                    Buffer<ByteRange>& next, Turns<Aligned>& turns) {
    InterruptCheck interrupts;
    if constexpr (requires { action.split(Bytes{}, 0, next); }) {
      for (const ByteRange range : ranges) {
        action.split(text.slice(range).bytes(), range.begin, next);
        interrupts.reach(range.end);
      }
    } else {
      Text<Aligned>& rewritten = turns.free_text();
      for (const ByteRange range : ranges) {
        const size_t begin = rewritten.size();
        action.rewrite(text.slice(range), rewritten, context_);
        next.push_back({begin, rewritten.size()});
        interrupts.reach(range.end);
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
    out_.append(word.bytes(), added_id, extent_.words - 1);
    if (Aligned && out_.aligned)
      interruptible_copy(word.spans, word.size, out_.spans.extend(word.size + 1));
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
  bool ends_unsafely_ = false;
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
