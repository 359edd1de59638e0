// Writes each byte as a character of its own. Serves as a normalizer and as a pre-tokenizer.
#pragma once

#include "pipeline/text.h"

namespace tokenloom {

class SpellBytes {
 public:
  explicit SpellBytes(const Tables& tables) : alphabet_(tables.array<uint16_t>("alphabet", 256)) {
    tables.require(std::ranges::max(alphabet_) < kFirstSurrogate, "alphabet");
  }

  bool may_act_on(uint32_t) const { return true; }

  template <bool Aligned>
  TextView<Aligned> apply(TextView<Aligned> text, Text<Aligned>& scratch, Context&) const {
    rewrite(text, scratch);
    return scratch.view();
  }

  template <bool Aligned>
  void rewrite(TextView<Aligned> text, Text<Aligned>& out, const Context& = {}) const {
    InterruptCheck interrupts;
    for (size_t at = 0; at < text.size; interrupts.reach(++at)) {
      out.append(alphabet_[text.data[at]], text.span_at(at));
    }
  }

 private:
  static constexpr uint16_t kFirstSurrogate = 0xD800;

  std::span<const uint16_t> alphabet_;
};

}  // namespace tokenloom
