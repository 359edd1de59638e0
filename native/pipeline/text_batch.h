// Runs the pipeline on several texts, whose words reach the model together.
#pragma once

#include "pipeline/word_finder.h"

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
  TextBatch(const Pipeline& pipeline, bool split_special, Survey& survey, BatchScratch& scratch)
      : finder_{pipeline, split_special, survey, scratch.finder}, scratch_(scratch) {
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
    const FoundWords found = finder_.append_words(text, position, scratch_.words);
    scratch_.texts.push_back({first_word, scratch_.words.words.size(), found.extent});
    return found.ends_unsafely;
  }

  void drop_last() {
    scratch_.words.keep_first(scratch_.texts.back().first_word);
    scratch_.texts.resize(size() - 1);
  }

  // Throws TextError, as `add` does.
  void run_model();

  // After `run_model`.
  TextTokens operator[](size_t i) const {
    const BatchScratch::Entry& text = scratch_.texts[i];
    const size_t begin = scratch_.token_splits[text.first_word];
    const size_t end = scratch_.token_splits[text.end_word];
    return {TokenView::of(scratch_.tokens, Aligned).slice(begin, end - begin), text.extent};
  }

 private:
  template <typename AnyModel>
  void tokenize(const AnyModel& model, std::span<const Word> group);
  void align(const Word& word);

  const WordFinder finder_;
  BatchScratch& scratch_;
};

}  // namespace tokenloom
