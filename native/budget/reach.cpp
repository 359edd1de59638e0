#include "budget/reach.h"

namespace tokenloom::budget {
namespace {

// How near the search comes to the crossing unless it is asked for it. Places between a part that
// fits and the horizon are tried one by one, which is cheaper than searching on while they are few.
constexpr uint32_t kPrecision = 32;
constexpr uint32_t kPrecisionAtMark = 256;

// Used only where the horizon is not proven, since each try then reads the whole part: dropping
// the last n characters is taken to save at most kTokensPerChar * n + kSlack tokens.
constexpr size_t kTokensPerChar = 4;
constexpr size_t kSlack = 4;

}  // namespace

Reach::Reach(Ruler& ruler, uint32_t edge, uint32_t bound, size_t limit, double chars_per_token)
    : ruler_(ruler),
      edge_(edge),
      is_forward_(bound >= edge),
      room_(is_forward_ ? bound - edge : edge - bound),
      limit_(limit),
      chars_per_token_(chars_per_token) {
  search(/*exactly=*/false);
}

std::optional<size_t> Reach::fit(uint32_t place) {
  const uint32_t length = is_forward_ ? place - edge_ : edge_ - place;
  if (length == fits_.length) return fits_.tokens;
  if (length > horizon_ || (overflows_ && length == overflows_->length)) return std::nullopt;
  if (length > fits_.length && length >= hopeless_.first && length < hopeless_.second) {
    return std::nullopt;
  }
  const size_t tokens = count(length);
  if (tokens <= limit_) return tokens;
  if (!is_proven_ && tokens > limit_ + kSlack) {
    const size_t too_near = (tokens - limit_ - kSlack - 1) / kTokensPerChar;
    hopeless_ = {length - std::min<size_t>(too_near, length), length + 1};
  }
  return std::nullopt;
}

uint32_t Reach::crossing() {
  search(/*exactly=*/true);
  return place(fits_.length);
}

size_t Reach::count(uint32_t length, Position position) {
  return is_forward_ ? ruler_.count(edge_, place(length))
                     : ruler_.count(place(length), edge_, position);
}

void Reach::search(bool exactly) {
  do {
    grow();
    if (overflows_) narrow(exactly);
  } while (!find_horizon());
}

// Until a part overflows, or everything fits. Steps aim just past the limit. They are at least four
// times as long each time, and never much longer than what is known to fit.
void Reach::grow() {
  for (double least_step = 8; !overflows_ && fits_.length < room_; least_step *= 4) {
    const double likely_step = 1.05 * chars_per_token() * (limit_ + 1 - fits_.tokens);
    const double step = std::min(likely_step, 4.0 * fits_.length + 8.0 * limit_);
    const uint32_t length = std::min<double>(fits_.length + std::max(step, least_step), room_);
    try_length(mark_near(length, std::min<size_t>(size_t{2} * length, room_)));
  }
}

// Interpolates. A try keeps a margin from both sides that doubles each time, so at worst it
// bisects.
void Reach::narrow(bool exactly) {
  const uint32_t precision = exactly ? 1 : kPrecision;
  for (double margin = (precision + 1) / 2;; margin *= 2) {
    const uint32_t low = fits_.length, high = overflows_->length, width = high - low;
    if (width <= precision) return;
    const double share = (limit_ + 0.5 - fits_.tokens) / (overflows_->tokens - fits_.tokens);
    margin = std::min<double>(margin, width / 2);
    const uint32_t guess = low + uint32_t(std::clamp(share * width, margin, width - margin));
    const uint32_t length = mark_near(guess, high - 1);
    const bool is_in_one_block = is_forward_ && ruler_.mark_from(place(low + 1)) == place(high);
    if (!exactly && is_in_one_block && width <= kPrecisionAtMark) return;
    try_length(length);
  }
}

void Reach::try_length(uint32_t length) {
  const Probe probe{length, count(length)};
  if (probe.tokens <= limit_) {
    fits_ = probe;
  } else {
    overflows_ = probe;
  }
}

// A part that ends at a mark needs no counting. This gives the length of one that is longer than
// `fits_` and at most `most` long, or else `length` itself.
uint32_t Reach::mark_near(uint32_t length, uint32_t most) const {
  if (!is_forward_) return length;
  const uint32_t after = ruler_.mark_from(place(length)) - edge_;
  if (after <= most) return after;
  const uint32_t before = ruler_.mark_up_to(place(length), place(fits_.length)) - edge_;
  return before > fits_.length ? before : length;
}

// False if the count has fallen within the limit again, so that the search must go on from there.
bool Reach::find_horizon() {
  is_proven_ = true;
  horizon_ = room_;
  if (!overflows_) return true;
  const uint32_t stop = std::min(overflows_->length + kLookahead, room_);
  for (horizon_ = overflows_->length; horizon_ < stop; ++horizon_) {
    if (ruler_.is_cut(place(horizon_)) && count(horizon_, Position::kInside) > limit_) return true;
  }
  is_proven_ = stop == room_;
  const size_t tokens = count(stop);
  if (tokens > limit_) return true;
  fits_ = {stop, tokens};
  overflows_.reset();
  return false;
}

}  // namespace tokenloom::budget
