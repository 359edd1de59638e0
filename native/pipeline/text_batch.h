// Runs the pipeline on several texts, whose words reach the model together.
#pragma once

#include "models/word_sampler.h"
#include "pipeline/fused_splitter.h"

namespace tokenloom {

// Everything that a batch writes. One thread owns it, and its memory is reused.
struct BatchScratch {
  struct Entry {
    size_t first_word;
    size_t end_word;
    Extent extent;
  };

  FinderScratch finder;
  WordList words;
  Buffer<Entry> texts;
  std::tuple<Bpe::Scratch, Unigram::Scratch, WordPiece::Scratch> models;
  Buffer<Cover> covers;
  Buffer<size_t> token_splits;  // By word.
  TokenArrays tokens;
};

template <bool Aligned>
class TextBatch {
 public:
  // `splitter` may be null.
  TextBatch(const Pipeline& pipeline, const FusedSplitter* splitter, bool split_special,
            BatchScratch& scratch)
      : finder_{pipeline, split_special, scratch.finder}, splitter_(splitter), scratch_(scratch) {
    scratch.words.aligned = Aligned;
  }

  size_t size() const { return scratch_.texts.size(); }

  void clear() {
    scratch_.texts.clear();
    scratch_.words.keep_first(0);
  }

  // Runs the steps before the model, and returns whether a cut after the text would be unsafe.
  bool add(Bytes text, Position position) {
    const size_t first_word = scratch_.words.words.size();
    const bool needs_spans =
        Aligned || (position == Position::kRowStart && finder_.pipeline.reads_origin);
    const bool is_split =
        !needs_spans && splitter_ && splitter_->append_words(text, scratch_.words);
    const FoundWords found =
        is_split ? FoundWords{} : finder_.append_words(text, position, scratch_.words);
    scratch_.texts.push_back({first_word, scratch_.words.words.size(), found.extent});
    return found.ends_unsafely;
  }

  // Adds a text that is one word already. It has no alignment.
  void add_word(Bytes word, uint32_t added_id) {
    const size_t first_word = scratch_.words.words.size();
    scratch_.words.append(word, added_id, 0);
    scratch_.texts.push_back({first_word, first_word + 1, {}});
  }

  const WordList& words() const { return scratch_.words; }

  void drop_last() {
    scratch_.words.keep_first(scratch_.texts.back().first_word);
    scratch_.texts.resize(size() - 1);
  }

  // Throws TextError, as `add` does.
  void run_model();
  void run_sampler(WordSampler& sampler);  // In place of `run_model`.

  // Call these after `run_model`. The first makes so many ids readable past the last.
  void leave_room(size_t ids) { scratch_.tokens.ids.room(ids); }
  TextTokens operator[](size_t i) const {
    const BatchScratch::Entry& text = scratch_.texts[i];
    const size_t begin = scratch_.token_splits[text.first_word];
    const size_t end = scratch_.token_splits[text.end_word];
    return {TokenView::of(scratch_.tokens, Aligned).slice(begin, end - begin), text.extent};
  }

 private:
  template <typename AnyModel>
  void tokenize(const AnyModel& model, std::span<const Word> group);
  template <typename AnyModel>
  void write_word(AnyModel& model, const Words& words, size_t i, const Word& word);
  void align(const Word& word);

  const WordFinder finder_;
  const FusedSplitter* const splitter_;
  BatchScratch& scratch_;
};

}  // namespace tokenloom
