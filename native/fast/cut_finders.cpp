#include "fast/cut_finders.h"

#include <array>
#include <bit>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace tokenloom {
namespace {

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

// `Block` is built from the masks; called on 64 bytes, it sets bit i if a cut may follow byte i.
template <typename Writer = WritesByBit, typename Block>
[[gnu::always_inline]] inline size_t find_with(const Block& block, const uint8_t* text, size_t size,
                                               const uint64_t* forced, uint32_t* ends) {
  uint32_t* out = ends;
  for (size_t at = 0; at < size; at += kCutBlock) {
    uint64_t cuts = block(text + at) | forced[at / kCutBlock];
    if (size - at < kCutBlock) cuts &= (uint64_t{1} << (size - at)) - 1;
    Writer::write_ends(cuts, at + 1, out);
    out += std::popcount(cuts);
  }
  return out - ends;
}

size_t find_scalar(CutMasks masks, const uint8_t* text, size_t size, const uint64_t* forced,
                   uint32_t* ends) {
  const auto block = [masks](const uint8_t* bytes) {
    uint64_t cuts = 0;
    for (size_t i = 0; i < kCutBlock; ++i) {
      cuts |= uint64_t{(masks.left[bytes[i]] & masks.right[bytes[i + 1]]) != 0} << i;
    }
    return cuts;
  };
  return find_with(block, text, size, forced, ends);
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

  [[TOKENLOOM_AVX2]] uint64_t operator()(const uint8_t* bytes) const {
    return half(bytes) | uint64_t{half(bytes + 32)} << 32;
  }
};

[[TOKENLOOM_AVX2, gnu::flatten]] size_t find_avx2(CutMasks masks, const uint8_t* text, size_t size,
                                                  const uint64_t* forced, uint32_t* ends) {
  const Avx2Block block{Avx2Table(masks.left), Avx2Table(masks.right)};
  return find_with(block, text, size, forced, ends);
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

[[TOKENLOOM_AVX512, gnu::flatten]] size_t find_avx512(CutMasks masks, const uint8_t* text,
                                                      size_t size, const uint64_t* forced,
                                                      uint32_t* ends) {
  return find_with<Avx512Writer>(Avx512Block{masks}, text, size, forced, ends);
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

  // Lane i holds bit i % 8 if a cut may follow it, so that adding neighbours gathers the bits.
  uint8x16_t quarter(const uint8_t* bytes) const {
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    return vandq_u8(vtstq_u8(look_up(masks.left, bytes), look_up(masks.right, bytes + 1)), bits);
  }

  uint64_t operator()(const uint8_t* bytes) const {
    const uint8x16_t fours = vpaddq_u8(vpaddq_u8(quarter(bytes), quarter(bytes + 16)),
                                       vpaddq_u8(quarter(bytes + 32), quarter(bytes + 48)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
  }
};

size_t find_neon(CutMasks masks, const uint8_t* text, size_t size, const uint64_t* forced,
                 uint32_t* ends) {
  return find_with(NeonBlock{masks}, text, size, forced, ends);
}

#endif

std::vector<CutFinder> detect_finders() {
  std::vector<CutFinder> finders;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vbmi2")) {
      finders.push_back({"avx512", find_avx512});
    }
    finders.push_back({"avx2", find_avx2});
  }
#elif defined(__aarch64__)
  finders.push_back({"neon", find_neon});
#endif
  finders.push_back({"scalar", find_scalar});
  return finders;
}

}  // namespace

std::span<const CutFinder> cut_finders() {
  static const std::vector<CutFinder> finders = detect_finders();
  return finders;
}

}  // namespace tokenloom
