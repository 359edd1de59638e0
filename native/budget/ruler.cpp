#include "budget/ruler.h"

#include <bit>

#include "engine/work.h"

namespace tokenloom::budget {
namespace {

// Each block costs about as much as ten more letters of English, and each count reads about one
// block. So blocks are shorter where parts are, and where characters are slow to tokenize.
int block_bits_for(const Source& text, size_t tokens) {
  return std::clamp<int>(std::bit_width(tokens) - 1, 4, work_per_unit(text) > 8 ? 5 : 7);
}

}  // namespace

Ruler::Ruler(const Counter& counter, const Source& text, size_t tokens)
    : counter_(counter), text_(text), block_bits_(block_bits_for(text, tokens)) {
  const size_t blocks = (text.size >> block_bits_) + 1;
  Buffer<Source> parts;
  parts.reserve(blocks);
  marks_.reserve(blocks + 1);
  marks_.push_back(0);
  for (size_t i = 1; i <= blocks; ++i) {
    const uint32_t begin = marks_.back();
    const size_t from = i << block_bits_;
    interrupts_.reach(work_ = from);
    const uint32_t end = counter.replacement ? text.size
                         : from <= begin     ? begin
                                             : counter.engine.cuts().next_certain(text, from);
    parts.push_back(part(begin, end, begin == 0 ? Position::kRowStart : Position::kInside));
    marks_.push_back(end);
  }
  if (!counter.replacement) {
    tokens_before_ = counter.engine.count(parts, counter.options);
    return;
  }
  tokens_before_ = Buffer<int64_t>(marks_.size(), counter.replacement(text));
  tokens_before_[0] = 0;
}

size_t Ruler::count(uint32_t begin, uint32_t end, Position position) {
  if (begin == end) return 0;
  // A block was counted as the continuation of the one before, which matters to some pipelines.
  const bool needs_own_start = begin != 0 && counter_.engine.is_positional();
  const size_t first = index_from(begin + needs_own_start);
  if (marks_[first] > end) return count_directly(begin, end, position, tail_);
  const size_t last = index_up_to(end, first);
  if (marks_[last] == 0) return count_directly(begin, end, position, tail_);
  return count_directly(begin, marks_[first], position, head_) +
         (tokens_before_[last] - tokens_before_[first]) +
         count_directly(marks_[last], end, Position::kInside, tail_);
}

bool Ruler::is_cut(uint32_t place) const {
  if (counter_.replacement || place == 0 || place >= text_.size) return false;
  return counter_.engine.cuts().next_certain(text_.slice(0, place + 1), place) == place;
}

uint32_t Ruler::mark_up_to(uint32_t place, uint32_t floor) const {
  const uint32_t mark = marks_[index_up_to(place, floor >> block_bits_)];
  return mark > place ? floor : std::max(mark, floor);
}

size_t Ruler::index_from(uint32_t place) const {
  const size_t index = place >> block_bits_;
  return index + (marks_[index] < place);
}

size_t Ruler::index_up_to(uint32_t place, size_t least) const {
  if (place == text_.size) return marks_.size() - 1;
  size_t index = std::max<size_t>(place >> block_bits_, least);
  while (index > least && marks_[index] > place) --index;
  return index;
}

size_t Ruler::count_directly(uint32_t begin, uint32_t end, Position position, Remembered& latest) {
  if (begin == end) return 0;
  if (begin == latest.begin && end == latest.end && position == latest.position) {
    return latest.tokens;
  }
  interrupts_.reach(work_ += end - begin);
  const Source text = part(begin, end, position);
  latest = {begin, end, position,
            counter_.replacement ? counter_.replacement(text)
                                 : counter_.engine.count_one(text, counter_.options.split_special)};
  return latest.tokens;
}

Source Ruler::part(uint32_t begin, uint32_t end, Position position) const {
  Source part = text_.slice(begin, end);
  part.position = position;
  return part;
}

}  // namespace tokenloom::budget
