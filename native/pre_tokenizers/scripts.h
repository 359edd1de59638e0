// Splits where the script changes. A character of no script stays with the range before it, and
// is dropped if there is none.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class Scripts {
 public:
  explicit Scripts(const Tables& tables) : scripts_(take_map<uint8_t>(tables, "scripts")) {}

  void split(Bytes text, size_t base, Buffer<ByteRange>& out) const {
    uint8_t current = kNoScript;
    InterruptCheck interrupts;
    for (size_t at = 0; at < text.size(); interrupts.reach(at)) {
      const auto [code, bytes] = utf8::read(text.data() + at);
      if (const uint8_t script = scripts_[code]; script != kNoScript && script != current) {
        if (current != kNoScript) out.back().end = base + at;
        out.push_back({base + at, base + text.size()});
        current = script;
      }
      at += bytes;
    }
  }

 private:
  static constexpr uint8_t kNoScript = 0;

  CodePointMap<uint8_t> scripts_;
};

}  // namespace tokenloom
