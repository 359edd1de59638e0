// One pass over a text that checks its UTF-8 and finds the steps that have nothing to do in it.
//
// A step's `may_act_on(code)` promises: if it is false for every character of a text, the step
// leaves that text alone. The answers are remembered for each character when it is first met.
// Threads share them: any that learn a character at once store the same value.
#pragma once

#include <atomic>
#include <memory>

#include "base/lookups.h"

namespace tokenloom {

struct Pipeline;

class StepSet {
 public:
  static constexpr uint8_t kRawTokens = 1, kNormalizedTokens = 2, kAll = 0xFF;

  // The fifth and all later ones share a bit.
  static uint8_t normalizer(size_t index) { return 4 << std::min<size_t>(index, 4); }
};

class Survey {
 public:
  static constexpr uint32_t kShortCodes = 0x800;  // Those of one or two bytes.

  // The bits of StepSet. Reads three bytes past the text. Throws TextError.
  // Every call must be given the same pipeline.
  uint8_t steps_for(const Pipeline& pipeline, Bytes text) const;

 private:
  static constexpr uint32_t kRemembered = 0x10000;
  static constexpr uint8_t kKnown = 0x80;

  size_t skip_known(const uint8_t* text, size_t at, size_t end, uint8_t& all) const;
  uint8_t learn(const Pipeline& pipeline, uint32_t code) const;
  uint8_t known(size_t place) const { return steps_[place].load(std::memory_order_relaxed); }

  // By the code of a character of one or two bytes; then by that of one of three.
  std::unique_ptr<std::atomic<uint8_t>[]> steps_ =
      std::make_unique<std::atomic<uint8_t>[]>(kShortCodes + kRemembered);
};

void check_utf8(Bytes text);

}  // namespace tokenloom
