// Every step before the model: turns a text into words and added tokens.
#pragma once

#include <tuple>

#include "models/words.h"
#include "pipeline/pipeline.h"
#include "pipeline/position.h"
#include "pipeline/token_arrays.h"

namespace tokenloom {

// The words of several texts, in the form that Words describes.
struct WordList {
  bool aligned = false;
  Buffer<uint8_t> text;
  Buffer<Span> spans;  // For each byte, if aligned.
  Buffer<Word> words;

  void append(Bytes word, uint32_t added_id, int32_t number) {
    const size_t begin = text.size();
    uint8_t* const bytes = text.extend(word.size() + 1);
    std::memcpy(bytes, word.data(), word.size());
    bytes[word.size()] = Words::kSeparator;
    words.push_back({{begin, begin + word.size()}, added_id, number});
  }

  void keep_first(size_t count) {
    words.resize(count);
    text.resize(count == 0 ? 0 : words.back().bytes.end + 1);
    spans.resize(aligned ? text.size() : 0);
  }
};

struct FinderScratch {
  template <bool Aligned>
  struct Texts {
    Text<Aligned> normalized[2];
    Text<Aligned> split[2];
  };

  std::tuple<Texts<false>, Texts<true>> texts;
  Buffer<Span> source_spans;
  Buffer<ByteRange> ranges[2];
};

struct FoundWords {
  Extent extent;       // Only when aligning.
  bool ends_unsafely;  // Whether a step cannot vouch for a cut after the last character.
};

struct WordFinder {
  const Pipeline& pipeline;
  bool split_special;
  FinderScratch& scratch;

  // `text` is not empty, and three bytes past it can be read.
  // Spans and word ids count from its start. Throws TextError.
  FoundWords append_words(Bytes text, Position position, WordList& out) const;
};

// Runs the normalizers of `tables` alone. The compiler needs this for added tokens.
std::vector<std::string> normalize(const Tables& tables, const std::vector<std::string>& texts);

}  // namespace tokenloom
