// Counts the tokens that any part of one text has when it is tokenized alone.
//
// Counts add up across a cut. So the text is counted once, in blocks between cuts, and after that
// a part of any length costs only its two ends: from its start to the first block, and from the
// last block to its end. Where a text has no cuts, a part costs its whole length.
#pragma once

#include "engine/engine.h"

namespace tokenloom::budget {

// What counts tokens.
struct Counter {
  const Engine& engine;
  TokenizeOptions options;
  // If set, this counts in place of the engine, and no text has cuts.
  std::function<size_t(const Source&)> replacement = nullptr;
};

// A place is an index between two code points of the text, which must not be multi-byte UTF-8.
class Ruler {
 public:
  // `tokens` is about how many the parts will have.
  Ruler(const Counter& counter, const Source& text, size_t tokens);

  // With Position::kInside, `begin` must be a cut, and the result is what the part adds to the
  // count of any text that runs up to it.
  size_t count(uint32_t begin, uint32_t end, Position position = Position::kRowStart);

  bool is_cut(uint32_t place) const;

  // A mark is a place where a block starts or ends. These give the first at or after `place`, and
  // the last at or before it, or `floor` if that is later.
  uint32_t mark_from(uint32_t place) const { return marks_[index_from(place)]; }
  uint32_t mark_up_to(uint32_t place, uint32_t floor) const;

 private:
  // The latest count of a part's first or last block, which the next part often shares.
  struct Remembered {
    uint32_t begin = 0, end = 0;
    Position position = Position::kInside;
    size_t tokens = 0;
  };

  size_t index_from(uint32_t place) const;
  size_t index_up_to(uint32_t place, size_t least) const;
  size_t count_directly(uint32_t begin, uint32_t end, Position position, Remembered& latest);
  Source part(uint32_t begin, uint32_t end, Position position) const;

  const Counter& counter_;
  const Source text_;
  const int block_bits_;
  // marks_[i] is the first cut at or after i << block_bits_, or else the text's end. So several
  // can be equal. The first is 0, and the last is the text's end.
  Buffer<uint32_t> marks_;
  Buffer<int64_t> tokens_before_;  // By mark.
  Remembered head_, tail_;
  size_t work_ = 0;
  InterruptCheck interrupts_;
};

}  // namespace tokenloom::budget
