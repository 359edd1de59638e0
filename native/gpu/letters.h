// The normalizer and the splitter together, as one entry for each character.
// Built by _runtime/cuda/letters.py.
#pragma once

#include "../shared/code_point_map.h"
#include "../shared/utf8.h"
#include "common.h"
#include "constants.h"

namespace tokenloom::gpu {

// A character of the source, and its image: what the normalizer makes of it.
// Invariant: the image has at most as many characters as the source has bytes.
struct Letter {
  Kind kind;
  uint32_t bytes;
  const uint8_t* image;
  uint32_t image_bytes;
  bool spaced_out;  // The normalizer also puts a space on either side of the image.
};

struct Letters {
  CodePointMap<uint32_t> entries;
  const uint8_t* images;

  // Takes any bytes. One that starts no character is a hard letter with an empty image.
  TOKENLOOM_DEVICE Letter read(const uint8_t* p, uint32_t available) const {
    utf8::Char source{*p, 1};
    if (source.code >= 0x80) {
      if (utf8::valid_length(p, available) == 0) return {Kind::kHard, 1, p, 0, false};
      source = utf8::read(p);
    }
    const uint32_t entry = entries[source.code];
    const bool replaced = entry & kReplaced;
    return {static_cast<Kind>(entry & kKindMask), source.bytes,
            replaced ? images + (entry >> kStartShift) : p,
            replaced ? entry >> kSizeShift & kSizeMask : source.bytes, (entry & kSpacedOut) != 0};
  }
};

}  // namespace tokenloom::gpu
