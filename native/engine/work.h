// About how long a text takes to tokenize, in characters of English.
#pragma once

#include "engine/source.h"

namespace tokenloom {

// A Cyrillic letter takes about 9 times as long as an English one, and a Chinese character 25. But
// one curly quote makes a text wide, so this looks at a few of its characters.
inline size_t work_per_unit(const Source& text) {
  constexpr size_t kSamples = 4;
  if (text.unit_bytes() == 1 || text.size == 0) return 1;
  return text.with_units([&](auto* units) {
    size_t work = 1;
    for (size_t i = 0; i < kSamples; ++i) {
      const uint32_t code = units[size_t{text.size} * i / kSamples];
      work += (code >= 0x80 ? 2 : 0) + (code >= 0x800 ? 4 : 0);
    }
    return work;
  });
}

inline size_t work_of(const Source& text) {
  constexpr size_t kWorkPerRow = 48;
  return kWorkPerRow + work_per_unit(text) * text.size;
}

}  // namespace tokenloom
