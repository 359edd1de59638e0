#include "pipeline/pipeline.h"

#include <cstdio>

namespace tokenloom {
namespace {

void check_utf8(Bytes text) {
  uint8_t all = 0;
  for (const uint8_t byte : text) all |= byte;
  if (all < 0x80) return;
  for (size_t at = 0, bytes; at < text.size(); at += bytes) {
    bytes = utf8::valid_length(text.data() + at, text.size() - at);
    if (bytes != 0) [[likely]]
      continue;
    if (text[at] != 0xED || text.size() - at < 3) {
      throw TextError("the text is not valid UTF-8; decode it with its real encoding first");
    }
    char code[8];
    std::snprintf(code, sizeof code, "U+%04X", utf8::read(text.data() + at).code & 0xFFFF);
    throw TextError(std::string("the text holds the lone surrogate ") + code +
                    ", which is not a character; remove it, for example with "
                    "text.encode(errors='replace').decode()");
  }
}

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

}  // namespace

// One text's way through the pipeline. Each stage passes on `last`: whether what it hands down
// reaches the end of a text whose last character has to be checked against the sticky sets.
template <bool Aligned>
class Run {
 public:
  using View = TextView<Aligned>;

  Run(const Pipeline& pipeline, Position position, bool split_special, PipelineScratch& scratch)
      : pipeline_(pipeline),
        scratch_(scratch),
        texts_(std::get<PipelineScratch::Texts<Aligned>>(scratch.texts)),
        out_(scratch.tokens),
        split_special_(split_special),
        continues_word_(position == Position::kInside && pipeline.cuts_inside_words_),
        context_{.opens_stretch = position != Position::kInside,
                 .start = 0,
                 .origin = Aligned && position == Position::kRowStart ? 0 : -1} {}

  PipelineResult run(Bytes source) {
    out_.resize(0, Aligned);
    const View text{source.data(), source.size(), Aligned ? number_chars(source) : nullptr};
    const bool last = source.back() >= 0x80;  // A cut after ASCII was proved safe beforehand.
    between_tokens(pipeline_.raw_tokens_, text, last, [&](View stretch, bool stretch_is_last) {
      const View normalized = normalize(stretch, stretch_is_last);
      between_tokens(pipeline_.normalized_tokens_, normalized, stretch_is_last,
                     [&](View rest, bool rest_is_last) { tokenize(rest, rest_is_last); });
    });
    return {TokenView::of(out_, Aligned), extent_, sticky_};
  }

 private:
  const Span* number_chars(Bytes source) {
    scratch_.source_spans.resize(source.size());
    for (size_t at = 0; at < source.size(); ++at) {
      extent_.chars += !utf8::is_continuation(source[at]);
      scratch_.source_spans[at] = {extent_.chars - 1, extent_.chars};
    }
    return scratch_.source_spans.data();
  }

  void check_end(CodePointSet sticky, View text, bool last) {
    if (last && sticky) sticky_ |= text.empty() || sticky[text.char_before(text.size).code];
  }

  template <typename OnText>
  void between_tokens(const std::optional<Step<AddedTokens>>& tokens, View text, bool last,
                      OnText on_text) {
    if (tokens) check_end(tokens->sticky, text, last);
    if (!tokens || text.empty()) return on_text(text, last);
    tokens->action.split(
        text.bytes(), split_special_,
        [&](Piece piece) { on_text(text.slice(piece), last && piece.end == text.size); },
        [&](uint32_t id, Piece piece) { add_token(id, text.slice(piece)); });
  }

  View normalize(View text, bool last) {
    context_.start = text.span_at(0).start;
    Turns<Aligned> turns(texts_.normalized);
    for (const auto& step : pipeline_.normalizers_) {
      check_end(step.sticky, text, last);
      text = apply(step.action, text, turns, context_);
    }
    return text;
  }

  void tokenize(View text, bool last) {
    Buffer<Piece>* pieces = &scratch_.pieces[0];
    Buffer<Piece>* next = &scratch_.pieces[1];
    pieces->clear();
    if (!text.empty()) pieces->push_back({0, text.size});
    const auto last_piece = [&] { return text.slice(pieces->empty() ? Piece{} : pieces->back()); };

    Turns<Aligned> turns(texts_.split);
    for (const auto& step : pipeline_.pre_tokenizers_) {
      check_end(step.sticky, last_piece(), last);
      next->clear();
      std::visit([&](const auto& action) { pre_tokenize(action, text, *pieces, *next, turns); },
                 step.action);
      std::swap(pieces, next);
    }
    check_end(pipeline_.model_.sticky, last_piece(), last);
    std::visit(
        [&](const auto& model) {
          for (const Piece piece : *pieces) add_word(model, text.slice(piece));
        },
        pipeline_.model_.action);
  }

  // A pre-tokenizer either splits pieces or rewrites them. None gives an empty piece.
  template <typename Action>
  void pre_tokenize(const Action& action, View& text, const Buffer<Piece>& pieces,
                    Buffer<Piece>& next, Turns<Aligned>& turns) {
    if constexpr (requires { action.split(Bytes{}, 0, next); }) {
      for (const Piece piece : pieces) action.split(text.slice(piece).bytes(), piece.begin, next);
    } else {
      Text<Aligned>& rewritten = turns.free_text();
      for (const Piece piece : pieces) {
        const size_t begin = rewritten.size();
        action.rewrite(text.slice(piece), rewritten, context_);
        next.push_back({begin, rewritten.size()});
      }
      text = rewritten.view();
      turns.advance();
    }
  }

  template <typename AnyModel>
  void add_word(const AnyModel& model, View word) {
    scratch_.covers.clear();
    WordTokens<Aligned> tokens{out_.ids, scratch_.covers};
    model.tokenize(word.bytes(), tokens, scratch_);
    if constexpr (Aligned) {
      extent_.words += !std::exchange(continues_word_, false);
      for (const Cover& cover : scratch_.covers)
        align_next(word.slice(cover.bytes), cover.verbatim);
    }
  }

  void add_token(uint32_t id, View text) {
    out_.ids.push_back(static_cast<int32_t>(id));
    context_.opens_stretch = true;
    if constexpr (Aligned) {
      continues_word_ = false;
      ++extent_.words;
      align_next(text, /*verbatim=*/true);
    }
  }

  // Fills in the first token that has an id and nothing else.
  void align_next(View text, bool verbatim) {
    Span span = text.span_of(0, text.size);
    uint8_t opening = 0;
    if (const auto& trimmer = pipeline_.trimmer_) {
      opening = verbatim ? trimmer->trim(span, text.bytes())
                         : trimmer->trim(span, out_.ids[out_.spans.size()]);
    }
    out_.spans.push_back(span);
    out_.words.push_back(extent_.words - 1);
    out_.openings.push_back(opening);
  }

  const Pipeline& pipeline_;
  PipelineScratch& scratch_;
  PipelineScratch::Texts<Aligned>& texts_;
  TokenArrays& out_;
  const bool split_special_;
  bool continues_word_;
  Context context_;
  Extent extent_;
  bool sticky_ = false;
};

template <bool Aligned>
PipelineResult Pipeline::run(Bytes text, Position position, bool split_special,
                             PipelineScratch& scratch) const {
  if (!Aligned && reads_origin_ && position == Position::kRowStart) {
    PipelineResult result = run<true>(text, position, split_special, scratch);
    result.tokens = TokenView::of(scratch.tokens, false);
    return result;
  }
  check_utf8(text);
  return Run<Aligned>(*this, position, split_special, scratch).run(text);
}

template PipelineResult Pipeline::run<false>(Bytes, Position, bool, PipelineScratch&) const;
template PipelineResult Pipeline::run<true>(Bytes, Position, bool, PipelineScratch&) const;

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
