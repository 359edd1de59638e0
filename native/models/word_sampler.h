// What takes the model's place when a call samples. native/sampling has the two kinds.
#pragma once

#include "models/word_tokens.h"

namespace tokenloom {

class WordSampler {
 public:
  virtual ~WordSampler() = default;

  // Each call draws afresh. Throws TextError.
  virtual void tokenize(Bytes word, WordTokens<false>& out) = 0;
  virtual void tokenize(Bytes word, WordTokens<true>& out) = 0;
};

}  // namespace tokenloom
