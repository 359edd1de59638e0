// How far a part of a text can reach from a fixed edge, forward or backward, within a token limit.
//
// A longer part can have fewer tokens: half a word may take more than all of it, and an added token
// or an unknown word is one token only once it is complete. So a part that is over the limit does
// not rule out longer ones. A cut does. The tokens between the edge and a cut are in every part
// that passes it, so once they are over the limit, nothing further fits. That cut is the *horizon*,
// and callers try the places before it one by one.
//
// If no such cut comes within kLookahead characters of where the limit is passed, as in one huge
// word, the horizon is put there without proof. That keeps the time linear.
#pragma once

#include "budget/ruler.h"

namespace tokenloom::budget {

class Reach {
 public:
  // More than WordPiece's longest word, and than any usual added token.
  static constexpr uint32_t kLookahead = 128;

  // Parts run from `edge` toward `bound`. The search starts from the guess `chars_per_token`.
  Reach(Ruler& ruler, uint32_t edge, uint32_t bound, size_t limit, double chars_per_token);

  // No part that reaches further fits.
  uint32_t horizon() const { return place(horizon_); }

  // The same if a cut has proven it, and otherwise the bound.
  uint32_t proven_horizon() const { return place(is_proven_ ? horizon_ : room_); }

  // The count of the part that reaches to `place`, if that fits.
  std::optional<size_t> fit(uint32_t place);

  // A place that fits although the next does not. The horizon may come nearer.
  uint32_t crossing();

  double chars_per_token() const {
    return fits_.tokens ? double(fits_.length) / fits_.tokens : chars_per_token_;
  }

 private:
  struct Probe {
    uint32_t length;
    size_t tokens;
  };

  uint32_t place(uint32_t length) const { return is_forward_ ? edge_ + length : edge_ - length; }
  size_t count(uint32_t length, Position position = Position::kRowStart);

  void search(bool exactly);
  void grow();
  void narrow(bool exactly);
  void try_length(uint32_t length);
  uint32_t mark_near(uint32_t length, uint32_t most) const;
  bool find_horizon();

  Ruler& ruler_;
  const uint32_t edge_;
  const bool is_forward_;
  const uint32_t room_;  // The greatest length.
  const size_t limit_;
  const double chars_per_token_;

  Probe fits_{0, 0};
  std::optional<Probe> overflows_;  // Longer than `fits_`.
  uint32_t horizon_ = 0;            // As a length.
  bool is_proven_ = true;
  // Lengths that `fit` does not try, from the first up to the second.
  std::pair<uint32_t, uint32_t> hopeless_{0, 0};
};

}  // namespace tokenloom::budget
