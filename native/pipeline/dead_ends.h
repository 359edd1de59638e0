// Keeps a search linear when its attempts read far and in vain, as `\s+$` does in a run of spaces.
//
// An attempt notes its state every kStride bytes. The next starts at or after the end of its match,
// so what was noted beyond that start led to no match, and whoever gets there again can give up.
#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "base/interrupt.h"

namespace tokenloom {

class DeadEnds {
 public:
  static constexpr size_t kStride = 32;

  void start_at(size_t at) {
    while (!seen_.empty() && seen_.begin()->first <= at) seen_.erase(seen_.begin());
  }

  // Whether an earlier attempt also came to `to` in this state.
  bool is_known(size_t from, size_t to, uint32_t state) {
    if (from / kStride == to / kStride) return false;
    interrupts_.reach(bytes_read_ += kStride);
    return !seen_.emplace(to, state).second;
  }

 private:
  std::set<std::pair<size_t, uint32_t>> seen_;
  size_t bytes_read_ = 0;
  InterruptCheck interrupts_;
};

}  // namespace tokenloom
