// Where text may be cut so that its two sides, tokenized apart, give the tokens of the whole.
//
// A cut after an ASCII character is certain. After any other it is a proposal, which holds unless
// a step finds that character among its unsafe ends. _compiler/cuts derives both.
#pragma once

#include "base/interrupt.h"
#include "base/tables.h"
#include "engine/cut_finders.h"
#include "engine/source.h"
#include "shared/utf8.h"

namespace tokenloom {

class Cuts {
 public:
  Cuts(const Tables& tables, CutFinder* find)
      : masks_{tables.array<uint8_t>("left", 256).data(),
               tables.array<uint8_t>("right", 256).data(),
               tables.has("after_indent") ? tables.array<uint8_t>("after_indent", 256).data()
                                          : nullptr},
        certain_left_(tables.array<uint8_t>("certain_left", 256).data()),
        find_(find) {
    for (int byte = 0x80; byte < 0xC0; ++byte) {
      tables.require(masks_.right[byte] == 0, "right");  // No cut is inside a character.
    }
  }

  // Certain and proposed cuts; see CutFinder.
  size_t find(const uint8_t* text, size_t size, const uint64_t* forced, uint32_t* ends) const {
    return find_(masks_, text, size, forced, ends);
  }

  // The first certain cut at or after `from`, which is not 0; or else the text's end.
  uint32_t next_certain(const Source& text, size_t from) const {
    if (from >= text.size) return text.size;
    const bool units_are_bytes = text.encoding == Encoding::kUtf8;
    return text.with_units([&](auto* units) {
      uint32_t at = from;
      for (InterruptCheck interrupts(at); at < text.size; interrupts.reach(++at)) {
        const uint8_t before = units_are_bytes ? units[at - 1] : last_byte(units[at - 1]);
        const uint8_t after = units_are_bytes ? units[at] : first_byte(units[at]);
        if (certain_left_[before] & masks_.right[after]) break;
      }
      return at;
    });
  }

 private:
  static uint8_t last_byte(uint32_t code) { return code < 0x80 ? code : 0x80 | (code & 0x3F); }

  static uint8_t first_byte(uint32_t code) {
    uint8_t bytes[4];
    utf8::write(code, bytes);
    return bytes[0];
  }

  CutMasks masks_;
  const uint8_t* certain_left_;
  CutFinder* find_;
};

}  // namespace tokenloom
