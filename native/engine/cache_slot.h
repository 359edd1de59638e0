// One entry of the fragment cache.
#pragma once

#include "engine/fragment_key.h"
#include "pipeline/token_arrays.h"

namespace tokenloom {

inline constexpr size_t kSlotTokens = 4;

// The alignment of a slot's tokens, relative to the fragment.
struct SlotAlignment {
  static constexpr int kWordBits = 6;

  uint8_t spans[2 * kSlotTokens];
  uint8_t words[kSlotTokens];  // One more than the word, under the token's LeadingSpaceFix.
  uint8_t chars;
  uint8_t word_count;
};

struct NoAlignment {};

struct UnpackedSlot {
  int32_t ids[kSlotTokens];
  Span spans[kSlotTokens];
  int32_t words[kSlotTokens];
  uint8_t space_fixes[kSlotTokens];
};

template <bool Aligned>
struct CacheSlot {
  FragmentKey key;
  uint32_t
      ids[kSlotTokens];  // The top byte of the last is the count. See also FragmentCache::spill.
  [[no_unique_address]] std::conditional_t<Aligned, SlotAlignment, NoAlignment> alignment;

  static bool fits(const TextTokens& value) {
    return value.tokens.size <= kSlotTokens &&
           (!Aligned || value.extent.words < 1 << SlotAlignment::kWordBits);
  }

  static CacheSlot pack(FragmentKey key, const TextTokens& value) {
    const TokenView& tokens = value.tokens;
    CacheSlot slot{key, {}, {}};
    for (size_t i = 0; i < tokens.size; ++i) {
      slot.ids[i] = tokens.ids[i];
      if constexpr (Aligned) {
        slot.alignment.spans[2 * i] = tokens.spans[i].start;
        slot.alignment.spans[2 * i + 1] = tokens.spans[i].end;
        slot.alignment.words[i] = (tokens.words[i] + 1) | tokens.space_fixes[i] << kWordBits;
      }
    }
    slot.ids[kSlotTokens - 1] |= tokens.size << kIdBits;
    if constexpr (Aligned) {
      slot.alignment.chars = value.extent.chars;
      slot.alignment.word_count = value.extent.words;
    }
    return slot;
  }

  uint32_t count() const { return ids[kSlotTokens - 1] >> kIdBits; }

  // Each writes kSlotTokens tokens, whatever the count.
  void unpack(int32_t* to_ids) const { store(to_ids, load<Ints>(ids) & ((1 << kIdBits) - 1)); }

  // As the tokens of a text that follows `before`, to which it adds its own extent.
  void unpack(int32_t* to_ids, Span* spans, int32_t* words, uint8_t* space_fixes,
              Extent& before) const {
    const SlotAlignment packed = alignment;
    const Octets bytes = load<Octets>(reinterpret_cast<const uint8_t*>(this + 1) - sizeof(Octets));
    unpack(to_ids);
    store(spans, widen<0>(bytes) + before.chars);
    store(spans + 2, widen<4>(bytes) + before.chars);
    store(words, (widen<8>(bytes) & ((1 << kWordBits) - 1)) + (before.words - 1));
    store(space_fixes, load<uint32_t>(packed.words) >> kWordBits & 0x03030303);
    before += {packed.chars, packed.word_count};
  }

 private:
  static constexpr int kIdBits = 24;
  static constexpr int kWordBits = SlotAlignment::kWordBits;

  using Ints [[gnu::vector_size(16)]] = int32_t;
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

static_assert(sizeof(CacheSlot<false>) == 32 && sizeof(CacheSlot<true>) == 48);

}  // namespace tokenloom
