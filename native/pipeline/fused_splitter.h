// Splits a text into words in one pass, where the pipeline would do nothing else to it.
//
// It is the product of the automata of all the Split steps, and never backtracks. It gives up, and
// leaves the text to WordFinder, where a step would have to backtrack or another kind of step might
// act, and at a character outside the Basic Multilingual Plane or bytes that are not UTF-8.
// Built by builders/splitter_builder.cpp.
#pragma once

#include "base/lookups.h"
#include "pipeline/word_finder.h"

namespace tokenloom {

class FusedSplitter {
 public:
  static constexpr uint32_t kCodes = 0x10000;
  static constexpr size_t kLongestText = 16 << 10;  // It cannot be interrupted.

  // A state is the index of its row, which has an entry for each class of characters. An entry is
  // the next state, shifted left over two flags. State 0 means that it has given up.
  static constexpr uint16_t kStartsWord = 1, kKeepsChar = 2;
  static constexpr int kFlagBits = 2;
  static constexpr uint8_t kGivesUp = 0, kEndOfText = 1;  // Two classes.

  explicit FusedSplitter(const Tables& tables);

  // `text` is not empty, and three bytes past it can be read. Returns false if it gave up, which
  // leaves `out` as it was. Otherwise no step finds the text's end unsafe.
  bool append_words(Bytes text, WordList& out) const;

 private:
  const uint8_t* classes_;  // By code point.
  const uint16_t* transitions_;
  uint32_t start_;
};

}  // namespace tokenloom
