// Text on its way through the pipeline. It is always valid UTF-8.
//
// With `Aligned`, every byte carries the span of source characters it came from. Without, the
// same code runs and the spans compile away.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/buffer.h"
#include "base/interrupt.h"
#include "base/lookups.h"
#include "shared/utf8.h"

namespace tokenloom {

// Code points of the source text, from `start` up to but not including `end`.
struct Span {
  int32_t start;
  int32_t end;
};

// Bytes of a text: one word, or what will be split into words.
struct ByteRange {
  size_t begin;
  size_t end;
};

// The first place from `at` that holds `byte`, or else the text's end.
inline size_t find_byte(Bytes text, size_t at, uint8_t byte) {
  const void* found = at < text.size() ? std::memchr(&text[at], byte, text.size() - at) : nullptr;
  return found ? static_cast<const uint8_t*>(found) - text.data() : text.size();
}

template <bool Aligned>
struct TextView {
  const uint8_t* data;
  size_t size;
  const Span* spans;

  bool empty() const { return size == 0; }
  Bytes bytes() const { return {data, size}; }
  utf8::Char char_at(size_t at) const { return utf8::read(data + at); }
  utf8::Char char_before(size_t at) const { return utf8::read_before(data + at); }

  TextView slice(size_t begin, size_t end) const {
    return {data + begin, end - begin, Aligned ? spans + begin : nullptr};
  }
  TextView slice(ByteRange range) const { return slice(range.begin, range.end); }

  Span span_at(size_t at) const { return Aligned ? spans[at] : Span{}; }
  Span span_of(size_t begin, size_t end) const {
    return {span_at(begin).start, span_at(end - 1).end};
  }
};

template <bool Aligned>
class Text {
 public:
  size_t size() const { return bytes_.size(); }
  TextView<Aligned> view() const { return {bytes_.data(), bytes_.size(), spans_.data()}; }

  void clear() {
    bytes_.clear();
    spans_.clear();
  }

  void append(TextView<Aligned> text) {
    bytes_.append(text.data, text.size);
    if constexpr (Aligned) interruptible_copy(text.spans, text.size, spans_.extend(text.size));
  }

  void append(Bytes bytes, Span span) {
    // Mostly one character, for which a loop beats a call to memcpy.
    uint8_t* out = bytes_.extend(bytes.size());
    for (const uint8_t byte : bytes) *out++ = byte;
    cover(span);
  }

  void append(uint32_t code, Span span) {
    bytes_.set_end(utf8::write(code, bytes_.room(4)));
    cover(span);
  }

 private:
  // Gives `span` to the bytes that have none yet.
  void cover([[maybe_unused]] Span span) {
    if constexpr (Aligned) {
      const size_t count = bytes_.size() - spans_.size();
      std::fill_n(spans_.extend(count), count, span);
    }
  }

  Buffer<uint8_t> bytes_;
  Buffer<Span> spans_;
};

// Writes a changed copy of a text, and no copy at all if nothing is changed.
template <bool Aligned>
class Editor {
 public:
  Editor(TextView<Aligned> text, Text<Aligned>& out) : text_(text), out_(out) {}

  // Drops text[begin, end) and returns where to append what replaces it. Calls go left to right.
  Text<Aligned>& replace(size_t begin, size_t end) {
    if (begin > done_) out_.append(text_.slice(done_, begin));
    done_ = end;
    changed_ = true;
    return out_;
  }

  TextView<Aligned> finish() { return changed_ ? replace(text_.size, text_.size).view() : text_; }

 private:
  TextView<Aligned> text_;
  Text<Aligned>& out_;
  size_t done_ = 0;
  bool changed_ = false;
};

// Where the text that a step is given stands in the whole.
struct Context {
  // Whether it begins a stretch: the text between two added tokens, or a row's start or end.
  bool opens_stretch;
  // The source character at which it begins.
  int32_t start;
  // Text whose span starts at or before this counts as the very start of the row; -1 if none does.
  int32_t origin;
};

}  // namespace tokenloom
