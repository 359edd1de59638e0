// Tokens as parallel arrays. Without alignment only `ids` is filled.
#pragma once

#include "base/interrupt.h"
#include "pipeline/text.h"

namespace tokenloom {

// RoBERTa-style post-processors trim a token's leading space from its span, unless it is the first
// token of a row. Which token is first is known only after truncation, so each token records how
// to correct its span if it turns out to be.
enum LeadingSpaceFix : uint8_t { kStartsEarlier = 1, kEndsEarlier = 2 };

inline Span with_space_fix(Span span, uint8_t fix) {
  return {span.start - (fix & kStartsEarlier), span.end - ((fix & kEndsEarlier) != 0)};
}

struct TokenArrays {
  Buffer<int32_t> ids;
  Buffer<Span> spans;
  Buffer<int32_t> words;
  Buffer<uint8_t> space_fixes;

  size_t size() const { return ids.size(); }

  template <typename Visit>
  void each_array(bool aligned, Visit visit) {
    visit(ids);
    if (!aligned) return;
    visit(spans);
    visit(words);
    visit(space_fixes);
  }

  void reserve(size_t count, bool aligned) {
    each_array(aligned, [&](auto& array) { array.reserve(count); });
  }
  void reserve_untouched(size_t count, bool aligned) {
    each_array(aligned, [&](auto& array) { array.reserve_untouched(count); });
  }
  void resize(size_t count, bool aligned) {
    each_array(aligned, [&](auto& array) { array.resize(count); });
  }
};

// How far a text reaches, in source characters and in words.
struct Extent {
  int32_t chars = 0;
  int32_t words = 0;

  Extent& operator+=(Extent other) {
    chars += other.chars;
    words += other.words;
    return *this;
  }
  Extent operator-(Extent other) const { return {chars - other.chars, words - other.words}; }
};

// Tokens that someone else owns.
struct TokenView {
  const int32_t* ids = nullptr;
  const Span* spans = nullptr;  // This and the rest are null without alignment.
  const int32_t* words = nullptr;
  const uint8_t* space_fixes = nullptr;
  size_t size = 0;

  static TokenView of(const TokenArrays& arrays, bool aligned) {
    if (!aligned) return {.ids = arrays.ids.data(), .size = arrays.size()};
    return {arrays.ids.data(), arrays.spans.data(), arrays.words.data(), arrays.space_fixes.data(),
            arrays.size()};
  }

  TokenView slice(size_t begin, size_t count) const {
    if (spans == nullptr) return {.ids = ids + begin, .size = count};
    return {ids + begin, spans + begin, words + begin, space_fixes + begin, count};
  }

  // Writes them at `at`, where there must be room, as the tokens of a text that follows `before`.
  void copy_to(TokenArrays& out, size_t at, Extent before) const {
    in_interruptible_parts(size, [&](size_t begin, size_t count) {
      slice(begin, count).copy_at_once(out, at + begin, before);
    });
  }

 private:
  void copy_at_once(TokenArrays& out, size_t at, Extent before) const {
    out.each_array(spans != nullptr, [&](auto& array) { array.prefault(at, at + size); });
    std::copy_n(ids, size, out.ids.data() + at);
    if (spans == nullptr) return;
    for (size_t i = 0; i < size; ++i) {
      out.spans[at + i] = {spans[i].start + before.chars, spans[i].end + before.chars};
      out.words[at + i] = words[i] + before.words;
    }
    std::copy_n(space_fixes, size, out.space_fixes.data() + at);
  }
};

struct TextTokens {
  TokenView tokens;  // Spans and word ids count from the start of the text.
  Extent extent;
};

}  // namespace tokenloom
