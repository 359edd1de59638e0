// One pass over a text that checks its UTF-8 and finds the steps that have nothing to do in it.
//
// A step's `may_act_on(code)` promises: if it is false for every character of a text, the step
// leaves that text alone. The answers are remembered for each character when it is first met.
#pragma once

#include "pipeline/pipeline.h"

namespace tokenloom {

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
  uint8_t steps_for(const Pipeline& pipeline, Bytes text);

 private:
  static constexpr uint32_t kRemembered = 0x10000;
  static constexpr uint8_t kKnown = 0x80;

  size_t skip_known(const uint8_t* text, size_t at, size_t end, uint8_t& all) const;
  uint8_t learn(const Pipeline& pipeline, uint32_t code);

  uint8_t steps_[kShortCodes + kRemembered] = {};  // By short code; then by three bytes' code.
};

void check_utf8(Bytes text);

}  // namespace tokenloom
