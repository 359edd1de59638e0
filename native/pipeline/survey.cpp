#include "pipeline/survey.h"

#include <cstdio>

#include "base/interrupt.h"
#include "pipeline/pipeline.h"

namespace tokenloom {
namespace {

[[noreturn, gnu::noinline]] void refuse(Bytes rest) {
  const bool is_surrogate = rest.size() >= 3 && rest[0] == 0xED && utf8::is_continuation(rest[1]) &&
                            utf8::is_continuation(rest[2]);
  if (!is_surrogate) {
    throw TextError("the text is not valid UTF-8; decode it with its real encoding first");
  }
  char code[8];
  std::snprintf(code, sizeof code, "U+%04X", utf8::read(rest.data()).code & 0xFFFF);
  throw TextError(std::string("the text holds the lone surrogate ") + code +
                  ", which is not a character; remove it, for example with "
                  "text.encode(errors='replace').decode()");
}

utf8::Char read_checked(Bytes text, size_t at) {
  if (utf8::valid_length(text.data() + at, text.size() - at) == 0) refuse(text.subspan(at));
  return utf8::read(text.data() + at);
}

// Three bytes that are no character, such as a surrogate or an overlong form, are never learnt.
size_t place_of_three(const uint8_t* bytes) {
  constexpr size_t kMarks = (0xE0 << 12) + (0x80 << 6) + 0x80;
  return (((size_t{bytes[0]} << 6) + bytes[1]) << 6) + bytes[2] + (Survey::kShortCodes - kMarks);
}

}  // namespace

uint8_t Survey::steps_for(const Pipeline& pipeline, Bytes text) const {
  constexpr size_t kLongestWord = 256;
  if (text.back() < 0x80 && text.size() <= kLongestWord) {
    uint8_t all = 0, shared = kKnown;
    for (const uint8_t byte : text) {
      const uint8_t steps = known(byte);
      all |= steps;
      shared &= steps & ~byte;  // kKnown is also the bit that ASCII lacks.
    }
    if (shared != 0) return all;
  }
  uint8_t all = 0;
  for (size_t at = 0;; check_interrupt()) {
    const size_t pause = std::min(text.size(), at + InterruptCheck::kStride);
    while ((at = skip_known(text.data(), at, pause, all)) < pause) {
      const utf8::Char next = read_checked(text, at);
      all |= next.code < kRemembered ? learn(pipeline, next.code) : StepSet::kAll;
      at += next.bytes;
    }
    if (at > text.size()) refuse({});  // It ends inside a character.
    if (at == text.size()) return all;
  }
}

// Adds to `all` the steps of the characters that have been met before, and stops at any other.
inline size_t Survey::skip_known(const uint8_t* text, size_t at, size_t end, uint8_t& all) const {
  const auto is_known = [&](size_t place) {
    const uint8_t steps = known(place);
    all |= steps;
    return steps != 0;
  };
  while (at < end) {
    const uint32_t bytes = load<uint32_t>(text + at);
    if ((bytes & 0xC0C0F0) == 0x8080E0) {
      if (!is_known(place_of_three(text + at))) break;
      at += 3;
    } else if ((bytes & 0x80) == 0) {
      if (!is_known(text[at])) break;
      at += 1;
    } else {
      const uint32_t code = (bytes & 0x1F) << 6 | (bytes >> 8 & 0x3F);
      if ((bytes & 0xC0E0) != 0x80C0 || code < 0x80 || !is_known(code)) break;
      at += 2;
    }
  }
  return at;
}

[[gnu::noinline]] uint8_t Survey::learn(const Pipeline& pipeline, uint32_t code) const {
  const uint8_t steps = pipeline.steps_acting_on(code) | kKnown;
  steps_[code < kShortCodes ? code : kShortCodes + code].store(steps, std::memory_order_relaxed);
  return steps;
}

void check_utf8(Bytes text) {
  for (size_t at = 0; at < text.size();) at += read_checked(text, at).bytes;
}

}  // namespace tokenloom
