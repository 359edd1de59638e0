// NFC, NFD, NFKC and NFKD. The tables decide which.
#pragma once

#include <vector>

#include "pipeline/text.h"

namespace tokenloom {

class UnicodeForm {
 public:
  enum Flag : uint8_t { kMayChange = 1, kCombinesBackward = 2, kOpensSegment = 4 };

  explicit UnicodeForm(const Tables& tables);

  bool may_act_on(uint32_t code) const {
    return properties_[code].may_change() || properties_[code].combining_class != 0;
  }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context&) const;

 private:
  struct Properties {
    uint8_t combining_class;
    uint8_t flags;
    uint16_t decomposition;  // One more than its index; 0 if there is none, or for Hangul.

    bool may_change() const { return flags & kMayChange; }
    bool combines_backward() const { return flags & kCombinesBackward; }
    // Nothing before such a character interacts with it or with anything after it.
    bool opens_segment() const { return flags & kOpensSegment; }
  };

  struct Item {
    uint32_t code;
    // How many source characters it uses up. They are handed out by position, so that spans stay
    // in order when marks are not.
    uint16_t sources;
    uint8_t combining_class;
  };

  struct Composition {
    uint32_t first;
    uint32_t second;
    uint32_t composite;
  };

  size_t segment_end(Bytes text, size_t at) const;
  void decompose(Bytes segment, Buffer<Item>& items) const;
  static void reorder(Buffer<Item>& items);
  void compose(Buffer<Item>& items) const;
  uint32_t composite(uint32_t first, uint32_t second) const;

  template <bool Aligned>
  static void write(const Buffer<Item>& items, TextView<Aligned> segment, Text<Aligned>& out);

  Strings decompositions_;
  CodePointMap<Properties> properties_;
  std::span<const Composition> compositions_;  // Sorted; empty for the decomposed forms.
};

}  // namespace tokenloom
