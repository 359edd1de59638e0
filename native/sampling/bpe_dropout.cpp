#include "sampling/bpe_dropout.h"

namespace tokenloom {
namespace {

constexpr size_t kMostSymbolsWithoutHeap = 32;

}  // namespace

template <bool Aligned>
void BpeDropout::sample(Bytes word, WordTokens<Aligned>& out) {
  const std::span<const uint32_t> ids = model_.first_symbols<Aligned>(word, scratch_);
  if (ids.size() > INT32_MAX) throw TextError("a word has more than 2**31 symbols; split it");
  const uint32_t size = ids.size();
  symbols_.resize(size);
  for (uint32_t at = 0; at < size; ++at) symbols_[at] = {ids[at], at - 1, at + 1, kNoRank};
  merge_at_random();
  for (uint32_t at = 0; at < size; at = symbols_[at].next) {
    ByteRange cover{word.size(), 0};
    for (uint32_t part = at; Aligned && part < symbols_[at].next; ++part) {
      cover.begin = std::min(cover.begin, scratch_.covers[part].begin);
      cover.end = std::max(cover.end, scratch_.covers[part].end);
    }
    out.add(symbols_[at].id, cover.begin, cover.end);
  }
}

void BpeDropout::merge_at_random() {
  queue_.resize(2 * symbols_.size());  // A merge takes one candidate, and adds at most two.
  end_ = 0;
  is_heap_ = symbols_.size() > kMostSymbolsWithoutHeap;
  InterruptCheck offering, merging;
  for (uint32_t at = 0; at + 1 < symbols_.size(); offering.reach(++at)) offer(at);
  for (size_t steps = 0, waiting = end_; waiting != 0; merging.reach(++steps)) {
    move_first_to(--waiting);
    if (random_.uniform() < probability_) continue;  // It lies past `waiting`, and so is set aside.
    const Candidate candidate = queue_[waiting];
    queue_[waiting] = queue_[--end_];
    while (is_heap_ && waiting < end_) restore_heap(++waiting);
    merge_if_current(candidate);
    waiting = end_;
  }
}

// A candidate is current if the pair now at its place gives the same token, by whichever merge.
inline void BpeDropout::merge_if_current(Candidate candidate) {
  const uint32_t at = uint32_t(candidate), merged = merges_.id_of(candidate >> 32);
  Symbol& left = symbols_[at];
  if (left.rank == kNoRank || merges_.id_of(left.rank) != merged) return;
  Symbol& right = symbols_[left.next];
  left = {merged, left.previous, right.next, kNoRank};
  right.rank = kNoRank;
  if (at != 0) offer(left.previous);
  if (left.next == symbols_.size()) return;
  symbols_[left.next].previous = at;
  offer(at);
}

inline void BpeDropout::offer(uint32_t left) {
  Symbol& symbol = symbols_[left];
  symbol.rank = merges_.rank(symbol.id, symbols_[symbol.next].id);
  queue_[end_] = Candidate{symbol.rank} << 32 | left;
  end_ += symbol.rank != kNoRank;
  if (is_heap_ && symbol.rank != kNoRank) restore_heap(end_);
}

inline void BpeDropout::restore_heap(size_t end) {
  std::push_heap(queue_.data(), queue_.data() + end, std::greater{});
}

// Of the candidates up to `last`, that which leaves the queue first goes there.
inline void BpeDropout::move_first_to(size_t last) {
  Candidate* const queue = queue_.data();
  if (is_heap_) return std::pop_heap(queue, queue + last + 1, std::greater{});
  Candidate least = queue[last];
  for (size_t at = 0; at < last; ++at) {  // No branch depends on the ranks.
    const Candidate other = queue[at];
    const Candidate change = (least ^ other) & -Candidate{other < least};
    queue[at] = other ^ change;
    least ^= change;
  }
  queue[last] = least;
}

template void BpeDropout::sample(Bytes, WordTokens<false>&);
template void BpeDropout::sample(Bytes, WordTokens<true>&);

}  // namespace tokenloom
