// Reading and writing UTF-8. Only `valid_length` may be given bytes that were not checked.
#pragma once

#include "portable.h"

namespace tokenloom::utf8 {

struct Char {
  uint32_t code;
  uint32_t bytes;
};

TOKENLOOM_SHARED bool is_continuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }

TOKENLOOM_SHARED uint32_t length_from_lead(uint8_t lead) {
  return 1 + (lead >= 0x80) + (lead >= 0xE0) + (lead >= 0xF0);
}

TOKENLOOM_SHARED Char read(const uint8_t* p) {
  const uint32_t lead = p[0];
  if (lead < 0x80) return {lead, 1};
  const uint32_t second = p[1] & 0x3F;
  if (lead < 0xE0) return {(lead & 0x1F) << 6 | second, 2};
  const uint32_t third = p[2] & 0x3F;
  if (lead < 0xF0) return {(lead & 0x0F) << 12 | second << 6 | third, 3};
  return {(lead & 0x07) << 18 | second << 12 | third << 6 | (p[3] & 0x3F), 4};
}

// The character that ends just before `end`.
TOKENLOOM_SHARED Char read_before(const uint8_t* end) {
  do --end;
  while (is_continuation(*end));
  return read(end);
}

// Returns the end of what was written, at most four bytes on.
TOKENLOOM_SHARED uint8_t* write(uint32_t code, uint8_t* out) {
  if (code < 0x80) {
    *out++ = code;
    return out;
  }
  if (code < 0x800) {
    *out++ = 0xC0 | code >> 6;
  } else {
    if (code < 0x10000) {
      *out++ = 0xE0 | code >> 12;
    } else {
      *out++ = 0xF0 | code >> 18;
      *out++ = 0x80 | (code >> 12 & 0x3F);
    }
    *out++ = 0x80 | (code >> 6 & 0x3F);
  }
  *out++ = 0x80 | (code & 0x3F);
  return out;
}

// The length of the well-formed character at `p`, or 0 if there is none in `available` bytes.
TOKENLOOM_SHARED uint32_t valid_length(const uint8_t* p, size_t available) {
  const uint8_t lead = p[0];
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || available < 2 || !is_continuation(p[1])) return 0;
  if (lead < 0xE0) return 2;
  if (available < 3 || !is_continuation(p[2])) return 0;
  if (lead < 0xF0) {
    const bool overlong = lead == 0xE0 && p[1] < 0xA0;
    const bool surrogate = lead == 0xED && p[1] >= 0xA0;
    return overlong || surrogate ? 0 : 3;
  }
  if (lead > 0xF4 || available < 4 || !is_continuation(p[3])) return 0;
  const bool overlong = lead == 0xF0 && p[1] < 0x90;
  const bool too_large = lead == 0xF4 && p[1] >= 0x90;
  return overlong || too_large ? 0 : 4;
}

TOKENLOOM_SHARED bool is_valid(const uint8_t* p, size_t size) {
  for (size_t at = 0, length = 0; at < size; at += length) {
    length = valid_length(p + at, size - at);
    if (length == 0) return false;
  }
  return true;
}

TOKENLOOM_SHARED size_t count_chars(const uint8_t* p, size_t size) {
  size_t count = 0;
  for (size_t i = 0; i < size; ++i) count += !is_continuation(p[i]);
  return count;
}

}  // namespace tokenloom::utf8
