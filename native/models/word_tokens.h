// What a model writes to: the ids of one word and, when aligning, the bytes that each one covers.
#pragma once

#include "base/errors.h"
#include "pipeline/text.h"

namespace tokenloom {

struct Cover {
  ByteRange bytes;  // Of the word. Never empty.
  bool verbatim;    // Whether the token's text is these bytes rather than its vocabulary entry.
};

template <bool Aligned>
struct WordTokens {
  Buffer<int32_t>& ids;
  Buffer<Cover>& covers;
  const size_t first = ids.size();

  void add(uint32_t id, size_t begin, size_t end, bool verbatim = false) {
    ids.push_back(static_cast<int32_t>(id));
    if constexpr (Aligned) covers.push_back({{begin, end}, verbatim});
  }

  void clear() {
    ids.resize(first);
    covers.clear();
  }

  void reverse() {
    std::reverse(ids.begin() + first, ids.end());
    if constexpr (Aligned) std::ranges::reverse(covers);
  }
};

// A vocabulary may lack its unknown token, which is an error only once it is needed.
inline uint32_t needed_unknown(uint32_t id) {
  if (id == kNoId) {
    throw TextError(
        "the text needs the unknown token, which is not in this vocabulary; add that token to it");
  }
  return id;
}

}  // namespace tokenloom
