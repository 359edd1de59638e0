#include "engine/cut_finders.h"

#include <array>
#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace tokenloom {

// Writes eight positions at a time whether or not there are so many: a loop that ends on the last
// set bit would mispredict in every block.
struct WritesByBit {
  [[gnu::always_inline]] static void write_ends(uint64_t cuts, uint32_t base, uint32_t* out) {
    uint32_t* const end = out + std::popcount(cuts);
    const auto write_eight = [&] {
      for (int i = 0; i < 8; ++i) {
        *out++ = base + std::countr_zero(cuts);
        cuts &= cuts - 1;
      }
    };
    write_eight();
    do write_eight();
    while (out < end);
  }
};

// Bit i is set if a cut may follow byte `at + i` because the space after it ends an indent.
template <typename Block>
[[gnu::always_inline]] inline uint64_t indent_cuts(const uint8_t* after_indent, const uint8_t* text,
                                                   size_t at, uint64_t within,
                                                   const uint64_t* forced) {
  const uint8_t* const bytes = text + at;
  uint64_t cuts = 0;
  for (uint64_t ends =
           Block::spaces(bytes) & Block::spaces(bytes + 1) & ~Block::spaces(bytes + 2) & within;
       ends != 0; ends &= ends - 1) {
    const size_t i = std::countr_zero(ends), last_space = at + i + 1;
    const bool ends_row = forced[last_space / 64] >> last_space % 64 & 1;
    cuts |= uint64_t{after_indent[bytes[i + 2]] != 0 && !ends_row} << i;
  }
  return cuts;
}

// A `Block` reads 64 bytes. Calling it sets bit i if the masks let a cut follow byte i, and its
// `spaces` sets bit i if that byte is a space.
template <typename Writer = WritesByBit, typename Block>
[[gnu::always_inline]] inline size_t find_with(const Block& block, CutMasks masks,
                                               const uint8_t* text, size_t size,
                                               const uint64_t* forced, uint32_t* ends) {
  uint32_t* out = ends;
  for (size_t at = 0; at < size; at += kCutBlock) {
    const uint64_t within = size - at < kCutBlock ? (uint64_t{1} << (size - at)) - 1 : UINT64_MAX;
    uint64_t cuts = (block(text + at) | forced[at / kCutBlock]) & within;
    if (masks.after_indent)
      cuts |= indent_cuts<Block>(masks.after_indent, text, at, within, forced);
    Writer::write_ends(cuts, at + 1, out);
    out += std::popcount(cuts);
  }
  return out - ends;
}

struct ScalarBlock {
  CutMasks masks;

  template <typename Test>
  static uint64_t bits_where(const uint8_t* bytes, Test test) {
    uint64_t bits = 0;
    for (size_t i = 0; i < kCutBlock; ++i) bits |= uint64_t{test(bytes + i)} << i;
    return bits;
  }

  static uint64_t spaces(const uint8_t* bytes) {
    return bits_where(bytes, [](const uint8_t* at) { return *at == ' '; });
  }

  uint64_t operator()(const uint8_t* bytes) const {
    return bits_where(
        bytes, [&](const uint8_t* at) { return (masks.left[at[0]] & masks.right[at[1]]) != 0; });
  }
};

size_t find_cuts_scalar(CutMasks masks, const uint8_t* text, size_t size, const uint64_t* forced,
                        uint32_t* ends) {
  return find_with(ScalarBlock{masks}, masks, text, size, forced, ends);
}

#if defined(__x86_64__)

#define TOKENLOOM_AVX2 gnu::target("avx2,bmi,bmi2,popcnt")

// A table of 256 bytes, read with shuffles that each reach one row of 16.
//
// A shuffle gives zero for a negative index. Lowering the index by 16 after each row therefore
// takes rows 0 to r for a byte of row r; storing each row XOR the one before leaves just row r.
class Avx2Table {
 public:
  [[TOKENLOOM_AVX2]] explicit Avx2Table(const uint8_t* table) {
    for (int row = 0; row < 16; ++row) {
      rows_[row] = load_row(table, row);
      if (row % 8 != 0) rows_[row] = _mm256_xor_si256(rows_[row], load_row(table, row - 1));
    }
  }

  [[TOKENLOOM_AVX2]] __m256i operator[](__m256i bytes) const {
    const __m256i ascii = half(rows_, bytes);
    if (_mm256_movemask_epi8(bytes) == 0) return ascii;
    return _mm256_or_si256(ascii, half(rows_ + 8, _mm256_xor_si256(bytes, _mm256_set1_epi8(-128))));
  }

 private:
  [[TOKENLOOM_AVX2]] static __m256i load_row(const uint8_t* table, int row) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)table + row));
  }

  [[TOKENLOOM_AVX2]] static __m256i half(const __m256i* rows, __m256i index) {
    __m256i found = _mm256_shuffle_epi8(rows[0], index);
    for (int row = 1; row < 8; ++row) {
      index = _mm256_subs_epi8(index, _mm256_set1_epi8(16));
      found = _mm256_xor_si256(found, _mm256_shuffle_epi8(rows[row], index));
    }
    return found;
  }

  __m256i rows_[16];
};

struct Avx2Block {
  Avx2Table left, right;

  [[TOKENLOOM_AVX2]] uint32_t half(const uint8_t* bytes) const {
    const __m256i shared = _mm256_and_si256(left[_mm256_loadu_si256((const __m256i*)bytes)],
                                            right[_mm256_loadu_si256((const __m256i*)(bytes + 1))]);
    return ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(shared, _mm256_setzero_si256()));
  }

  [[TOKENLOOM_AVX2]] static uint32_t half_spaces(const uint8_t* bytes) {
    const __m256i loaded = _mm256_loadu_si256((const __m256i*)bytes);
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(loaded, _mm256_set1_epi8(' ')));
  }

  [[TOKENLOOM_AVX2]] static uint64_t spaces(const uint8_t* bytes) {
    return half_spaces(bytes) | uint64_t{half_spaces(bytes + 32)} << 32;
  }

  [[TOKENLOOM_AVX2]] uint64_t operator()(const uint8_t* bytes) const {
    return half(bytes) | uint64_t{half(bytes + 32)} << 32;
  }
};

// Looks up the numbers of the set bits, a byte of them at a time.
struct Avx2Writer {
  [[TOKENLOOM_AVX2]] static void write_ends(uint64_t cuts, uint32_t base, uint32_t* out) {
    static constexpr auto kPlaces = [] {
      std::array<std::array<uint8_t, 8>, 256> places{};
      for (unsigned byte = 0; byte < places.size(); ++byte) {
        for (unsigned rest = byte, i = 0; rest != 0; rest &= rest - 1) {
          places[byte][i++] = std::countr_zero(rest);
        }
      }
      return places;
    }();
    __m256i bases = _mm256_set1_epi32(base);
    for (int at = 0; at < 64; at += 8) {
      const unsigned byte = cuts >> at & 0xFF;
      const __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i*)&kPlaces[byte]));
      _mm256_storeu_si256((__m256i*)out, _mm256_add_epi32(places, bases));
      bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
      out += std::popcount(byte);
    }
  }
};

[[TOKENLOOM_AVX2, gnu::flatten]] size_t find_cuts_avx2(CutMasks masks, const uint8_t* text,
                                                       size_t size, const uint64_t* forced,
                                                       uint32_t* ends) {
  const Avx2Block block{Avx2Table(masks.left), Avx2Table(masks.right)};
  return find_with<Avx2Writer>(block, masks, text, size, forced, ends);
}

#define TOKENLOOM_AVX512 gnu::target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")

struct Avx512Block {
  CutMasks masks;

  // Each permute reads 128 entries by a byte's low seven bits; its top bit picks between them.
  [[TOKENLOOM_AVX512]] static __m512i look_up(const uint8_t* table, const uint8_t* text) {
    const __m512i bytes = _mm512_loadu_si512(text);
    const __m512i low =
        _mm512_permutex2var_epi8(_mm512_loadu_si512(table), bytes, _mm512_loadu_si512(table + 64));
    const __m512i high = _mm512_permutex2var_epi8(_mm512_loadu_si512(table + 128), bytes,
                                                  _mm512_loadu_si512(table + 192));
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), low, high);
  }

  [[TOKENLOOM_AVX512]] static uint64_t spaces(const uint8_t* bytes) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(' '));
  }

  [[TOKENLOOM_AVX512]] uint64_t operator()(const uint8_t* bytes) const {
    return _mm512_test_epi8_mask(look_up(masks.left, bytes), look_up(masks.right, bytes + 1));
  }
};

// Packs the numbers of the set bits together, then widens them 32 at a time.
struct Avx512Writer {
  [[TOKENLOOM_AVX512]] static void write_ends(uint64_t cuts, uint32_t base, uint32_t* out) {
    static constexpr auto kPlaces = [] {
      std::array<uint8_t, kCutBlock> places{};
      for (size_t i = 0; i < kCutBlock; ++i) places[i] = i;
      return places;
    }();
    alignas(64) uint8_t places[kCutBlock];
    _mm512_store_si512(places, _mm512_maskz_compress_epi8(cuts, _mm512_loadu_si512(&kPlaces)));
    const int count = std::popcount(cuts) > 32 ? 64 : 32;
    for (int at = 0; at < count; at += 16) {
      const __m512i wide =
          _mm512_maskz_cvtepu8_epi32(0xFFFF, _mm_load_si128((const __m128i*)(places + at)));
      _mm512_storeu_si512(out + at, _mm512_add_epi32(wide, _mm512_set1_epi32(base)));
    }
  }
};

[[TOKENLOOM_AVX512, gnu::flatten]] size_t find_cuts_avx512(CutMasks masks, const uint8_t* text,
                                                           size_t size, const uint64_t* forced,
                                                           uint32_t* ends) {
  return find_with<Avx512Writer>(Avx512Block{masks}, masks, text, size, forced, ends);
}

#elif defined(__aarch64__)

struct NeonBlock {
  CutMasks masks;

  // Each lookup reads 64 entries and leaves alone the lanes whose index is past them.
  static uint8x16_t look_up(const uint8_t* table, const uint8_t* text) {
    const uint8x16_t bytes = vld1q_u8(text);
    uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table), bytes);
    for (int from = 64; from < 256; from += 64) {
      found = vqtbx4q_u8(found, vld1q_u8_x4(table + from), vsubq_u8(bytes, vdupq_n_u8(from)));
    }
    return found;
  }

  // `test` gives all ones or zero for each of 16 bytes. Lane i keeps bit i % 8, so that adding
  // neighbours gathers the bits.
  template <typename Test>
  static uint64_t bits_where(const uint8_t* bytes, Test test) {
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    const auto quarter = [&](int at) { return vandq_u8(test(bytes + at), bits); };
    const uint8x16_t fours =
        vpaddq_u8(vpaddq_u8(quarter(0), quarter(16)), vpaddq_u8(quarter(32), quarter(48)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
  }

  static uint64_t spaces(const uint8_t* bytes) {
    return bits_where(bytes,
                      [](const uint8_t* at) { return vceqq_u8(vld1q_u8(at), vdupq_n_u8(' ')); });
  }

  uint64_t operator()(const uint8_t* bytes) const {
    return bits_where(bytes, [&](const uint8_t* at) {
      return vtstq_u8(look_up(masks.left, at), look_up(masks.right, at + 1));
    });
  }
};

size_t find_cuts_neon(CutMasks masks, const uint8_t* text, size_t size, const uint64_t* forced,
                      uint32_t* ends) {
  return find_with(NeonBlock{masks}, masks, text, size, forced, ends);
}

#endif

}  // namespace tokenloom
