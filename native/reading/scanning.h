// Copying text sixteen bytes at a time, up to the next byte that needs a closer look.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "reading/documents.h"
#include "shared/utf8.h"

namespace tokenloom {

// The bytes are signed, so those outside ASCII are negative.
using SignedBytes = int8_t __attribute__((vector_size(16)));

// Copies from `in` to `out`, and advances both, up to the first byte that `is_stop` holds for.
// There must be one before `end`. Up to 15 further bytes may be written, never more than remain.
template <typename Predicate>
inline void copy_until(const uint8_t*& in, const uint8_t* end, uint8_t*& out, Predicate is_stop) {
  static_assert(std::endian::native == std::endian::little);
  while (end - in >= 16) {
    SignedBytes bytes;
    std::memcpy(&bytes, in, 16);
    std::memcpy(out, &bytes, 16);
    const SignedBytes stops = is_stop(bytes);
    uint64_t halves[2];
    std::memcpy(halves, &stops, 16);
    if (halves[0] | halves[1]) {
      const int bit = std::countr_zero(halves[0]) + (halves[0] ? 0 : std::countr_zero(halves[1]));
      in += bit / 8;
      out += bit / 8;
      return;
    }
    in += 16;
    out += 16;
  }
  while (!is_stop(static_cast<int8_t>(*in))) *out++ = *in++;
}

// Copies the characters up to the next ASCII one. Returns false if one of them is not UTF-8.
inline bool copy_non_ascii(const uint8_t*& in, const uint8_t* end, uint8_t*& out) {
  const uint8_t* start = in;
  while (*in >= 0x80) {
    const uint32_t length = utf8::valid_length(in, end - in);
    if (length == 0) return false;
    in += length;
  }
  out = std::copy(start, in, out);
  return true;
}

enum class Line { kDocument, kBlank, kBad };

// Calls `read(in, end, out)` at the start of each line, with room at `out` for the rest of the
// range. It leaves `in` anywhere in the line, and `out` at the end of the document if there is one.
template <typename Read>
void read_lines(std::span<const LineRange> block, Documents& documents, Read read) {
  size_t size = 0;
  for (const LineRange range : block) size += range.size();
  documents.bytes.reserve(size);
  for (const LineRange range : block) {
    const uint8_t* const end = range.data() + range.size();
    for (const uint8_t* in = range.data(); in != end; ++in, ++documents.line_count) {
      uint8_t* out = documents.bytes.room(end - in);
      const Line line = read(in, end, out);
      if (line == Line::kDocument) {
        documents.bytes.set_end(out);
        documents.offsets.push_back(documents.bytes.size());
        documents.lines.push_back(documents.line_count);
      } else if (line == Line::kBad) {
        documents.bad_lines.push_back(documents.line_count);
      }
      in = std::find(in, end, '\n');
    }
  }
}

}  // namespace tokenloom
