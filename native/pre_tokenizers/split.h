// Splits at the matches of a pattern. Most pre-tokenizers are this one with different tables.
#pragma once

#include "pipeline/dfa.h"

namespace tokenloom {

class Split {
 public:
  explicit Split(const Tables& tables)
      : pattern_(tables.scope("pattern")),
        keeps_(tables.array<uint8_t>("keeps", 2)),
        joins_(tables.array<uint8_t>("joins", 4)) {}

  // The text is read as a row of parts, each a match or the gap between two matches.
  void split(Bytes text, size_t base, Buffer<ByteRange>& out) const {
    ByteRange open{0, 0};
    int previous = kNothing;
    const auto close = [&] {
      if (open.end > open.begin) out.push_back({base + open.begin, base + open.end});
    };
    const auto add = [&](size_t begin, size_t end, int part) {
      if (previous == kNothing || !joins_[2 * previous + part]) {
        close();
        open.begin = keeps_[part] ? begin : end;
      }
      open.end = end;
      previous = part;
    };
    pattern_.for_each_match(text, [&](size_t begin, size_t end) {
      if (begin > open.end) add(open.end, begin, kGap);
      add(begin, end, kMatch);
    });
    if (open.end < text.size()) add(open.end, text.size(), kGap);
    close();
  }

 private:
  enum Part { kNothing = -1, kGap, kMatch };

  Dfa pattern_;
  Bytes keeps_;  // By part.
  Bytes joins_;  // By the part before and this one: whether they go in one range.
};

}  // namespace tokenloom
