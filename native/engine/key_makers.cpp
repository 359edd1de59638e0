#include "engine/key_makers.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace tokenloom {
namespace {

constexpr size_t kLongestShort = FragmentKey::kLongestShort;
constexpr uint64_t kNeverStored = FragmentKey::kNeverStored;

inline void make_each(const uint8_t* text, const uint32_t* bounds, size_t first, size_t last,
                      int shift, KeyBlock& out) {
  for (size_t i = first; i < last; ++i) {
    const size_t size = bounds[i + 1] - bounds[i];
    const bool is_short = size <= kLongestShort;
    FragmentKey key = FragmentKey::of_short(text + bounds[i], size * is_short, 0);
    key.high |= kNeverStored * !is_short;
    out.lows[i] = key.low;
    out.highs[i] = key.high;
    out.slots[i] = key.hash() >> shift;
  }
}

}  // namespace

void make_keys_scalar(const uint8_t* text, const uint32_t* bounds, size_t count, int shift,
                      KeyBlock& out) {
  make_each(text, bounds, 0, count, shift, out);
}

#if defined(__x86_64__)
namespace {

// Stores a vector of keys from fragment `i` on, with their slots.
template <typename Vector>
[[gnu::always_inline]] inline void put(const Vector& lows, const Vector& highs, int shift,
                                       KeyBlock& out, size_t i) {
  const Vector hashes = (lows + highs * kOddB) * kOddA;  // As FragmentKey::hash.
  const Vector slots = hashes >> shift;
  std::memcpy(out.lows + i, &lows, sizeof lows);
  std::memcpy(out.highs + i, &highs, sizeof highs);
  std::memcpy(out.slots + i, &slots, sizeof slots);
}

#define TOKENLOOM_AVX2 gnu::target("avx2")

using Quad [[gnu::vector_size(32)]] = uint64_t;  // One for each of four fragments.

[[TOKENLOOM_AVX2]] inline Quad widen_four(const uint32_t* values) {
  return Quad(_mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i*)values)));
}

[[TOKENLOOM_AVX2]] inline __m256i load_two(const uint8_t* low, const uint8_t* high) {
  return _mm256_loadu2_m128i((const __m128i*)high, (const __m128i*)low);
}

// All ones below bit `bits`. Unlike C++'s, this shift gives zero from 64 on.
[[TOKENLOOM_AVX2]] inline Quad low_bits(Quad bits) {
  return ~Quad(_mm256_sllv_epi64(_mm256_set1_epi8(-1), __m256i(bits)));
}

#define TOKENLOOM_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vbmi")

using Lanes [[gnu::vector_size(64)]] = uint64_t;  // One for each of eight fragments.

[[TOKENLOOM_AVX512]] inline Lanes widen(const uint32_t* values) {
  return Lanes(_mm512_maskz_cvtepu32_epi64(0xFF, _mm256_loadu_si256((const __m256i*)values)));
}

// Fills each lane with copies of its lowest byte.
[[TOKENLOOM_AVX512]] inline __m512i spread(Lanes lanes) {
  constexpr int64_t kEights = 0x0808080808080808;
  return _mm512_shuffle_epi8(__m512i(lanes), _mm512_set4_epi64(kEights, 0, kEights, 0));
}

// The bytes of each fragment at the eight `offsets`, and zero past its size.
[[TOKENLOOM_AVX512]] inline Lanes pick(const uint8_t* window, __m512i starts, __m512i sizes,
                                       int64_t offsets) {
  const __m512i each = _mm512_set1_epi64(offsets);
  return Lanes(_mm512_maskz_permutex2var_epi8(
      _mm512_cmplt_epu8_mask(each, sizes), _mm512_loadu_si512(window),
      _mm512_add_epi8(starts, each), _mm512_loadu_si512(window + 64)));
}

}  // namespace

[[TOKENLOOM_AVX2]] void make_keys_avx2(const uint8_t* text, const uint32_t* bounds, size_t count,
                                       int shift, KeyBlock& out) {
  using Signed [[gnu::vector_size(32)]] = int64_t;  // AVX2 compares only these.
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Quad sizes = widen_four(bounds + i + 1) - widen_four(bounds + i);
    const auto is_long = Signed(sizes) > int64_t{kLongestShort};
    const Quad bits = (sizes << 3) & ~Quad(is_long);
    const Quad high_bits = Quad(_mm256_subs_epu8(__m256i(bits), _mm256_set1_epi64x(64)));
    const __m256i even = load_two(text + bounds[i], text + bounds[i + 2]);
    const __m256i odd = load_two(text + bounds[i + 1], text + bounds[i + 3]);
    const Quad lows = Quad(_mm256_unpacklo_epi64(even, odd)) & low_bits(bits);
    const Quad highs = (Quad(_mm256_unpackhi_epi64(even, odd)) & low_bits(high_bits))
                           << FragmentKey::kHeaderBits |
                       (is_long ? kNeverStored : sizes);
    put(lows, highs, shift, out, i);
  }
  make_each(text, bounds, i, count, shift, out);
}

// Eight fragments mostly lie within 128 bytes, from which two permutes pick all their keys.
[[TOKENLOOM_AVX512]] void make_keys_avx512(const uint8_t* text, const uint32_t* bounds,
                                           size_t count, int shift, KeyBlock& out) {
  constexpr uint32_t kLastStart = 128 - sizeof(FragmentKey);
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    if (bounds[i + 7] - bounds[i] > kLastStart) [[unlikely]] {
      make_each(text, bounds, i, i + 8, shift, out);
      continue;
    }
    const Lanes begins = widen(bounds + i), sizes = widen(bounds + i + 1) - begins;
    const auto is_short = sizes <= kLongestShort;
    const __m512i starts = spread(begins - bounds[i]), kept = spread(is_short ? sizes : 0);
    const Lanes lows = pick(text + bounds[i], starts, kept, 0x0706050403020100);
    const Lanes highs = pick(text + bounds[i], starts, kept, 0x0F0E0D0C0B0A0908)
                            << FragmentKey::kHeaderBits |
                        (is_short ? sizes : kNeverStored);
    put(lows, highs, shift, out, i);
  }
  make_each(text, bounds, i, count, shift, out);
}
#endif

}  // namespace tokenloom
