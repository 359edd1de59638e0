#include "fast/source.h"

#include <bit>

#include "hash.h"
#include "interrupt.h"
#include "kernels/utf8.h"

namespace tokenloom {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kRun = 16;

// Scripts alternate with spaces at every word, which a branch would mispredict. So this works out
// every form of every character, in loops that the compiler vectorizes. Writes a byte too many.
template <typename Unit>
uint8_t* write_run_below_64k(const Unit* units, uint8_t* out) {
  uint16_t starts[kRun], ends[kRun], lengths[kRun];
  for (size_t i = 0; i < kRun; ++i) {
    const uint16_t code = units[i];
    const uint16_t two = 0x80C0 | code >> 6 | (code & 0x3F) << 8;
    const uint16_t three = 0x80E0 | code >> 12 | (code << 2 & 0x3F00);
    const uint16_t past_one = -uint16_t{code >> 7 != 0};
    const uint16_t past_two = -uint16_t{code >> 11 != 0};
    starts[i] = code ^ ((code ^ two) & past_one) ^ ((two ^ three) & past_two);
    ends[i] = 0x80 | (code & 0x3F);
    lengths[i] = 1 - past_one - past_two;
  }
  uint16_t forms[2 * kRun];
  for (size_t i = 0; i < kRun; ++i) {
    forms[2 * i] = starts[i];
    forms[2 * i + 1] = ends[i];
  }
  __asm__("" : "+m"(forms), "+m"(lengths));  // Reading them back beats extracting each lane.
  for (size_t i = 0; i < kRun; out += lengths[i++]) std::memcpy(out, forms + 2 * i, 4);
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
  Pacer pacer;
  size_t at = 0;
  for (; at + kRun <= count; pacer.reach(at += kRun)) {
    const Unit* run = units + at;
    __builtin_prefetch(reinterpret_cast<const char*>(run) + 1024);
    if (!any_has(run, Unit(~0x7F))) {
      uint8_t narrow[kRun];
      for (size_t i = 0; i < kRun; ++i) narrow[i] = static_cast<uint8_t>(run[i]);
      out = std::copy_n(narrow, kRun, out);
    } else {
      out =
          any_has(run, Unit(~0xFFFF)) ? write_each(run, kRun, out) : write_run_below_64k(run, out);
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
