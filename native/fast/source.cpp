#include "fast/source.h"

#include <bit>

#include "kernels/utf8.h"

namespace tokenloom {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kRun = 16;

// Scripts alternate with spaces at every word, which a branch would mispredict. Writes four bytes.
uint8_t* write_char(uint32_t code, uint8_t* out) {
  if (code > 0xFFFF) [[unlikely]]
    return utf8::write(code, out);
  const uint32_t two = 0x80C0 | code >> 6 | (code & 0x3F) << 8;
  const uint32_t three = 0x8080E0 | code >> 12 | (code << 2 & 0x3F00) | (code & 0x3F) << 16;
  const uint32_t past_one = -uint32_t{code >= 0x80};
  const uint32_t past_two = -uint32_t{code >= 0x800};
  const uint32_t bytes = code ^ ((code ^ two) & past_one) ^ ((two ^ three) & past_two);
  std::memcpy(out, &bytes, sizeof bytes);
  return out + (1 - past_one - past_two);
}

template <typename Unit>
bool narrow_if_ascii(const Unit* units, uint8_t* out) {
  Unit all = 0;
  uint8_t narrow[kRun];
  for (size_t i = 0; i < kRun; ++i) all |= units[i];
  for (size_t i = 0; i < kRun; ++i) narrow[i] = static_cast<uint8_t>(units[i]);
  std::memcpy(out, narrow, kRun);
  return all < 0x80;
}

template <typename Unit>
uint8_t* write_all(const Unit* units, size_t count, uint8_t* out) {
  size_t at = 0;
  for (; at + kRun <= count; at += kRun) {
    if (narrow_if_ascii(units + at, out)) {
      out += kRun;
    } else {
      for (size_t i = 0; i < kRun; ++i) out = write_char(units[at + i], out);
    }
  }
  for (; at < count; ++at) out = write_char(units[at], out);
  return out;
}

}  // namespace

void Source::transcode(Buffer<uint8_t>& out) const {
  uint8_t* room = out.room(size_t{4} * size);
  out.set_end(with_units([&](auto* units) { return write_all(units, size, room); }));
}

}  // namespace tokenloom
