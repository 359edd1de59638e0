// Normalizers that act on the two ends of a stretch.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

// The first position from `at` whose character is not in `set`.
inline size_t skip_forward(Bytes text, size_t at, CodePointSet set) {
  for (InterruptCheck interrupts(at); at < text.size(); interrupts.reach(at)) {
    const utf8::Char next = utf8::read(text.data() + at);
    if (!set[next.code]) break;
    at += next.bytes;
  }
  return at;
}

// Likewise leftwards from `at`, going no further than `floor`.
inline size_t skip_backward(Bytes text, size_t at, size_t floor, CodePointSet set) {
  for (InterruptCheck interrupts(text.size() - at); at > floor;
       interrupts.reach(text.size() - at)) {
    const utf8::Char previous = utf8::read_before(text.data() + at);
    if (!set[previous.code]) break;
    at -= previous.bytes;
  }
  return at;
}

class Strip {
 public:
  explicit Strip(const Tables& tables)
      : stripped_(take_map<uint8_t>(tables, "stripped")),
        left_(tables.flag("left")),
        right_(tables.flag("right")) {}

  bool may_act_on(uint32_t code) const { return stripped_[code]; }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>&, Context& context) const {
    const size_t begin =
        left_ && context.opens_stretch ? skip_forward(text.bytes(), 0, stripped_) : 0;
    const size_t end =
        right_ ? skip_backward(text.bytes(), text.size, begin, stripped_) : text.size;
    return text.slice(begin, end);
  }

 private:
  CodePointSet stripped_;
  bool left_;
  bool right_;
};

class Prepend {
 public:
  explicit Prepend(const Tables& tables) : prefix_(take_utf8(tables, "prefix")) {}

  bool may_act_on(uint32_t) const { return true; }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context& context) const {
    if (!context.opens_stretch) return text;
    scratch.append(prefix_, text.span_at(0));
    scratch.append(text);
    return scratch.view();
  }

 private:
  Bytes prefix_;
};

}  // namespace tokenloom
