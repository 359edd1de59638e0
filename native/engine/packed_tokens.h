// The tokens of one fragment, as a lookup finds them.
#pragma once

#include <bit>

#include "base/hash.h"
#include "pipeline/token_arrays.h"

namespace tokenloom {

// Up to four ids, which can be copied without a branch; or else a pointer to more.
struct PackedIds {
  static constexpr uint32_t kMost = 4;
  static constexpr int kIdBits = 24;
  static constexpr uint32_t kIndirect = 0xFF;

  // The top byte of the first is the count, or kIndirect. Ids past the count may be anything.
  uint32_t ids[kMost];

  // Reads kMost ids, whatever the count.
  static PackedIds of(const int32_t* ids, uint32_t count) {
    PackedIds packed = load<PackedIds>(ids);
    packed.ids[0] = (packed.ids[0] & kIdMask) | count << kIdBits;
    return packed;
  }

  static PackedIds pointing_to(const void* target, uint32_t count) {
    PackedIds packed{{kIndirect << kIdBits, count}};
    store(packed.ids + 2, target);
    return packed;
  }

  uint32_t count() const { return ids[0] >> kIdBits; }
  bool is_indirect() const { return count() == kIndirect; }
  uint32_t indirect_count() const { return ids[1]; }
  template <typename T>
  const T* target() const {
    return load<const T*>(ids + 2);
  }

  // Writes kMost ids, whatever the count.
  void unpack(int32_t* out) const { store(out, load<Ints>(ids) & kIdMask); }

 protected:
  using Ints [[gnu::vector_size(16)]] = int32_t;
  static constexpr int32_t kIdMask = (1 << kIdBits) - 1;
};

// The same with their alignment, relative to the fragment. If indirect, it points to TextTokens.
struct PackedAlignment : PackedIds {
  static constexpr int kWordBits = 6;

  uint8_t spans[2 * kMost] = {};
  // The low kWordBits hold the word id plus one, and the top two the token's LeadingSpaceFix.
  uint8_t words[kMost] = {};
  uint8_t chars = 0;
  uint8_t word_count = 0;
  uint8_t unused[2] = {};

  static bool can_hold(const TextTokens& text) {
    return text.tokens.size <= kMost && text.extent.chars <= UINT8_MAX &&
           text.extent.words < 1 << kWordBits;
  }

  static PackedAlignment of(const TextTokens& text) {
    const TokenView& tokens = text.tokens;
    PackedAlignment packed{PackedIds::of(tokens.ids, tokens.size)};
    for (size_t i = 0; i < tokens.size; ++i) {
      packed.spans[2 * i] = tokens.spans[i].start;
      packed.spans[2 * i + 1] = tokens.spans[i].end;
      packed.words[i] = (tokens.words[i] + 1) | tokens.space_fixes[i] << kWordBits;
    }
    packed.chars = text.extent.chars;
    packed.word_count = text.extent.words;
    return packed;
  }

  // Writes kMost tokens as those of a text that follows `before`, to which it adds its own extent.
  void unpack(int32_t* to_ids, Span* to_spans, int32_t* to_words, uint8_t* to_space_fixes,
              Extent& before) const {
    const Octets bytes = load<Octets>(reinterpret_cast<const uint8_t*>(this) + sizeof(PackedIds));
    const uint32_t fixes = load<uint32_t>(words) >> kWordBits & 0x03030303;
    const Extent own{chars, word_count};
    PackedIds::unpack(to_ids);
    store(to_spans, widen<0>(bytes) + before.chars);
    store(to_spans + 2, widen<4>(bytes) + before.chars);
    store(to_words, (widen<8>(bytes) & ((1 << kWordBits) - 1)) + (before.words - 1));
    store(to_space_fixes, fixes);
    before += own;
  }

 private:
  using Shorts [[gnu::vector_size(16)]] = uint16_t;
  using Octets [[gnu::vector_size(16)]] = uint8_t;

  // Four bytes from `kFrom` on. Interleaving with zeros is what baseline x86-64 can do.
  template <int kFrom>
  static Ints widen(Octets bytes) {
    constexpr int b = kFrom / 8 * 8, s = kFrom % 8;
    const auto shorts = std::bit_cast<Shorts>(__builtin_shufflevector(
        bytes, Octets{}, b, b + 16, b + 1, b + 17, b + 2, b + 18, b + 3, b + 19, b + 4, b + 20,
        b + 5, b + 21, b + 6, b + 22, b + 7, b + 23));
    return std::bit_cast<Ints>(__builtin_shufflevector(shorts, Shorts{}, s, s + 8, s + 1, s + 9,
                                                       s + 2, s + 10, s + 3, s + 11));
  }
};

static_assert(sizeof(PackedIds) == 16 && sizeof(PackedAlignment) == 32);

template <bool Aligned>
using PackedTokens = std::conditional_t<Aligned, PackedAlignment, PackedIds>;

// So many ids past the end of any that are packed must be readable, for copies of a fixed size.
inline constexpr size_t kIdSlack = 16;

// The result may point to `text` or to its arrays.
template <bool Aligned>
PackedTokens<Aligned> pack(const TextTokens& text) {
  const TokenView& tokens = text.tokens;
  if constexpr (Aligned) {
    if (PackedAlignment::can_hold(text)) return PackedAlignment::of(text);
    return {PackedIds::pointing_to(&text, tokens.size)};
  } else {
    if (tokens.size <= PackedIds::kMost) return PackedIds::of(tokens.ids, tokens.size);
    return PackedIds::pointing_to(tokens.ids, tokens.size);
  }
}

}  // namespace tokenloom
