#include "budget/budget.h"
#include "budget/reach.h"

namespace tokenloom::budget {
namespace {

// How far past what is kept a window must go, for the search in it to see all that it would in
// the whole text.
constexpr size_t kMargin = Reach::kLookahead + 2;

Part longest_start(Reach& reach, const Boundaries& boundaries) {
  for (uint32_t end = reach.horizon();; --end) {
    end = boundaries.cluster_start(end, 0);
    if (end == 0) return {0, 0, 0};
    if (const auto tokens = reach.fit(end)) return {0, end, *tokens};
  }
}

// The reach counts places from `offset`.
Part longest_end(Reach& reach, const Boundaries& boundaries, uint32_t offset, uint32_t size) {
  uint32_t floor = 0;
  for (uint32_t begin = offset + reach.horizon();; floor = begin++) {
    begin = boundaries.next_cluster_start(begin, floor, size);
    if (begin == size) return {size, size, 0};
    if (const auto tokens = reach.fit(begin - offset)) return {begin, size, *tokens};
  }
}

}  // namespace

// Searches in a window at the end that is kept. The first is short, and each tells how long the
// next must be.
Part truncate(const Counter& counter, const BoundaryRules& rules, const Source& text, size_t limit,
              bool keeps_end) {
  const Boundaries boundaries(rules, text);
  for (double wanted = limit + 2 * kMargin;;) {
    const uint32_t size = std::min<double>(wanted, text.size);
    const uint32_t offset = keeps_end ? text.size - size : 0;
    Ruler ruler(counter, text.slice(offset, offset + size), limit);
    const size_t tokens = ruler.count(0, size);
    const double chars_per_token = double(size) / std::max<size_t>(tokens, 1);
    if (tokens <= limit) {
      if (size == text.size) return {0, size, tokens};
      wanted = std::clamp(1.1 * chars_per_token * limit, 1.25 * size, 8.0 * size) + kMargin;
      continue;
    }
    Reach reach(ruler, keeps_end ? size : 0, keeps_end ? 0 : size, limit, chars_per_token);
    const uint32_t crossing = reach.crossing();
    if (size == text.size || (keeps_end ? crossing : size - crossing) >= kMargin) {
      return keeps_end ? longest_end(reach, boundaries, offset, text.size)
                       : longest_start(reach, boundaries);
    }
    wanted = 1.1 * size + kMargin;
  }
}

}  // namespace tokenloom::budget
