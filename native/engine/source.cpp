#include "engine/source.h"

#include <bit>

#include "base/hash.h"
#include "base/interrupt.h"
#include "shared/utf8.h"

namespace tokenloom {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kRun = 16;

using Shorts [[gnu::vector_size(16)]] = uint16_t;

template <typename To, size_t kCount, typename Unit>
auto convert(const Unit* units) {
  using Source [[gnu::vector_size(kCount * sizeof(Unit))]] = Unit;
  using Result [[gnu::vector_size(kCount * sizeof(To))]] = To;
  Source source;
  std::memcpy(&source, units, sizeof source);
  return __builtin_convertvector(source, Result);
}

// Scripts alternate with spaces at every word, which a branch would mispredict. So this works out
// every form of every character. It writes up to three bytes too many.
inline uint8_t* write_eight(Shorts codes, uint8_t* out) {
  const Shorts last = 0x80 | (codes & 0x3F);
  const Shorts two = 0xC0 | codes >> 6 | last << 8;
  const Shorts three = 0x80E0 | codes >> 12 | (codes << 2 & 0x3F00);
  const Shorts is_one = Shorts(codes >> 7 == 0), is_short = Shorts(codes >> 11 == 0);
  const Shorts starts = three ^ ((three ^ two) & is_short) ^ ((two ^ codes) & is_one);
  uint32_t forms[8];
  uint16_t lengths[8];
  store(forms, __builtin_shufflevector(starts, last, 0, 8, 1, 9, 2, 10, 3, 11));
  store(forms + 4, __builtin_shufflevector(starts, last, 4, 12, 5, 13, 6, 14, 7, 15));
  store(lengths, 3 + is_one + is_short);
  __asm__("" : "+m"(forms), "+m"(lengths));  // Reading them back beats extracting each lane.
  for (size_t i = 0; i < 8; out += lengths[i++]) store(out, forms[i]);
  return out;
}

// Whether any unit of a run has one of `bits`.
template <typename Unit>
bool any_has(const Unit* units, Unit bits) {
  uint64_t all = 0;
  for (size_t i = 0; i < kRun; i += 8 / sizeof(Unit)) all |= load<uint64_t>(units + i);
  return all & UINT64_MAX / Unit(~0) * bits;
}

template <typename Unit>
uint8_t* write_each(const Unit* units, size_t count, uint8_t* out) {
  for (size_t i = 0; i < count; ++i) out = utf8::write(units[i], out);
  return out;
}

template <typename Unit>
uint8_t* write_all(const Unit* units, size_t count, uint8_t* out) {
  InterruptCheck interrupts;
  size_t at = 0;
  for (; at + kRun <= count; interrupts.reach(at += kRun)) {
    const Unit* run = units + at;
    __builtin_prefetch(reinterpret_cast<const char*>(run) + 1024);
    if (!any_has(run, Unit(~0x7F))) {
      store(out, convert<uint8_t, kRun>(run));
      out += kRun;
    } else if (!any_has(run, Unit(~0xFFFF))) {
      out = write_eight(convert<uint16_t, 8>(run), out);
      out = write_eight(convert<uint16_t, 8>(run + 8), out);
    } else {
      out = write_each(run, kRun, out);
    }
  }
  return write_each(units + at, count - at, out);
}

}  // namespace

void Source::transcode(Buffer<uint8_t>& out) const {
  uint8_t* room = out.room(size_t{4} * size);
  out.set_end(with_units([&](auto* units) { return write_all(units, size, room); }));
}

}  // namespace tokenloom
