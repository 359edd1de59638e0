// Splits a text into words in one pass, where the pipeline would do nothing else to it.
//
// It is the product of the automata of all the Split steps and of one MarkSpaces, and never
// backtracks. It gives up, and leaves the text to WordFinder, where a step would have to backtrack
// or another kind of step might act, and at a character outside the Basic Multilingual Plane or
// bytes that are not UTF-8. Built by builders/splitter_builder.cpp.
#pragma once

#include "base/lookups.h"
#include "pipeline/word_finder.h"

namespace tokenloom {

class FusedSplitter {
 public:
  static constexpr uint32_t kCodes = 0x10000;
  static constexpr size_t kLongestText = 16 << 10;  // It cannot be interrupted.

  // A state is the index of its row, which has an entry for each class of characters. An entry is
  // the next state, shifted left over flags that apply in this order. State 0 has given up.
  static constexpr uint16_t kStartsWord = 1, kWritesMarker = 2, kKeepsChar = 4;
  static constexpr int kFlagBits = 3;
  static constexpr uint8_t kGivesUp = 0, kEndOfText = 1;  // Two classes.

  explicit FusedSplitter(const Tables& tables);

  // It knows nothing of the start of a row. `text` is not empty, and three bytes past it can be
  // read. Returns false if it gave up, which leaves `out` as it was. Otherwise no step finds the
  // text's end unsafe.
  bool append_words(Bytes text, WordList& out) const {
    return text.size() <= kLongestText &&
           (marks_ ? split<true>(text, out) : split<false>(text, out));
  }

 private:
  template <bool Marks>
  bool split(Bytes text, WordList& out) const;

  const uint8_t* classes_;  // By code point.
  const uint16_t* transitions_;
  uint32_t start_;
  bool marks_;  // Whether any entry has kWritesMarker.
  uint8_t marker_[4] = {};
  uint32_t marker_bytes_;
};

}  // namespace tokenloom
