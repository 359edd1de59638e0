#include "models/merging.h"

#include <bit>

#include "interrupt.h"
#include "kernels/portable.h"

namespace tokenloom {
namespace {

constexpr int kPlaceBits = 6;
constexpr uint32_t kPlaceMask = (1 << kPlaceBits) - 1;
// With this added, keys read as floats are normal, finite and in the same order. Every processor
// has a vector minimum for floats, but baseline x86-64 has none for integers.
constexpr uint32_t kKeyBias = 1 << 29;

constexpr uint32_t key_of(uint32_t rank, uint32_t place) {
  return kKeyBias + (rank << kPlaceBits) + place;
}

void set_rank(uint32_t& key, uint32_t rank) { key = key_of(rank, key & kPlaceMask); }

Symbol end_symbol(uint32_t at) { return {.id = kNoId, .merged = 0, .next = at, .previous = at}; }

constexpr auto kBlankKeys = [] {
  std::array<uint32_t, kPlaceMask + 1> keys{};
  for (uint32_t place = 0; place < keys.size(); ++place) keys[place] = key_of(kNoRank, place);
  return keys;
}();

using Floats [[gnu::vector_size(16)]] = float;

Floats lesser(Floats a, Floats b) { return a < b ? a : b; }

template <size_t kCount>
Floats least_by_lane(const uint32_t* keys) {
  if constexpr (kCount == 4) {
    return load<Floats>(keys);
  } else {
    return lesser(least_by_lane<kCount / 2>(keys), least_by_lane<kCount / 2>(keys + kCount / 2));
  }
}

template <size_t kCount>
uint32_t least(const uint32_t* keys) {
  Floats lanes = least_by_lane<kCount>(keys);
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 2, 3, 0, 1));
  lanes = lesser(lanes, __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2));
  return std::bit_cast<uint32_t>(lanes[0]);
}

// A tournament: node n holds the lesser of nodes 2n and 2n + 1, and the leaves are places.
class RankTree {
 public:
  template <typename RankAt>
  RankTree(size_t places, Buffer<uint64_t>& memory, RankAt rank_at) : leaves_(places) {
    memory.resize(2 * leaves_);
    nodes_ = memory.data();
    Pacer pacer;
    for (size_t node = 2 * leaves_ - 1; node > 0; --node) {
      nodes_[node] = node >= leaves_ ? node_of(rank_at(node - leaves_), node - leaves_)
                                     : std::min(nodes_[2 * node], nodes_[2 * node + 1]);
      pacer.reach(2 * leaves_ - node);
    }
  }

  // Stops where a node keeps its value, since all above it then do too.
  void set(uint32_t place, uint32_t rank) {
    uint64_t value = node_of(rank, place);
    for (size_t node = leaves_ + place; nodes_[node] != value; node /= 2) {
      nodes_[node] = value;
      if (node == 1) return;
      value = std::min(value, nodes_[node ^ 1]);
    }
  }

  uint32_t least_rank() const { return nodes_[1] >> 32; }
  uint32_t least_place() const { return static_cast<uint32_t>(nodes_[1]); }

 private:
  static uint64_t node_of(uint32_t rank, uint32_t place) { return uint64_t{rank} << 32 | place; }

  size_t leaves_;
  uint64_t* nodes_;
};

}  // namespace

void Merger::clear() {
  symbols.clear();
  questions_.clear();
  for (Buffer<uint32_t>& words : unfinished_) words.clear();
}

void Merger::end_word(const MergeTable& merges, PairFilter::View filter, uint32_t first) {
  const uint32_t end = symbols.size();
  const uint32_t count = end - first;
  symbols.push_back(end_symbol(end));
  Pacer pacer(first);
  for (uint32_t at = first; at < end; ++at) {
    symbols[at].next = at + 1;
    symbols[at].previous = at - 1;
    pacer.reach(at);
  }
  symbols[first].previous = end;
  if (count < 2) return;
  const size_t kind = kind_of(count);
  if (kind >= kWidths) return merge_long_word(merges, first, end);

  pad(first, kind);
  Question* out = questions_.room(count);
  for (uint32_t at = first; at + 1 < end; ++at) out = ask(filter, at, out);
  questions_.set_end(out);
  unfinished_[kind].push_back(first);
}

bool Merger::add_ascii_word(const AsciiPairs& pairs, Bytes word) {
  const size_t kind = kind_of(word.size());
  if (kind >= kWidths || word.back() >= 0x80) return false;
  const uint32_t first = symbols.size();
  const uint32_t end = first + word.size();
  pad(first, kind);
  Symbol* const added = &symbols[first];
  uint32_t* const keys = &keys_[first];
  uint32_t all_ids = 0;
  const uint8_t* const bytes = word.data();
  for (size_t place = 0, size = word.size(), right = bytes[0]; place < size; ++place) {
    const size_t left = std::exchange(right, bytes[place + 1]);  // At last, a separator.
    const Merge merge = pairs.merge(left, right);
    const uint32_t at = first + place;
    all_ids |= pairs.id(left);
    added[place] = {pairs.id(left), merge.id, at + 1, at - 1};
    keys[place] = key_of(merge.rank, place);
  }
  if (all_ids == kNoId) {
    symbols.resize(first);
    return false;
  }
  symbols[first].previous = end;
  symbols[end] = end_symbol(end);
  set_rank(keys_[end - 1], kNoRank);
  unfinished_[kind].push_back(first);
  return true;
}

inline void Merger::pad(uint32_t first, size_t kind) {
  symbols.resize(first + width(kind));
  keys_.resize(symbols.size());
  // The two narrow kinds take the same path, since which comes next is hard to predict.
  keys_.room(width(1));
  std::memcpy(&keys_[first], kBlankKeys.data(), width(1) * sizeof(uint32_t));
  if (kind > 1) std::copy_n(kBlankKeys.data(), width(kind), &keys_[first]);
}

void Merger::merge_all(const MergeTable& merges, PairFilter::View filter) {
  const auto is_empty = [](const Buffer<uint32_t>& words) { return words.empty(); };
  while (!std::ranges::all_of(unfinished_, is_empty)) {
    answer(merges);
    merge_once<0>(filter);
    merge_once<1>(filter);
    merge_once<2>(filter);
    merge_once<3>(filter);
  }
}

// Asks about `left` and the symbol after it, if they may merge.
inline Merger::Question* Merger::ask(PairFilter::View filter, uint32_t left, Question* out) const {
  const uint32_t left_id = symbols[left].id;
  const uint32_t right_id = symbols[symbols[left].next].id;
  const uint64_t pair = MergeTable::pair(left_id, right_id);
  *out = {.pair = pair, .slot = 0, .left = left};
  return out + (((left_id | right_id) != kNoId) & filter.may_have(pair));
}

void Merger::answer(const MergeTable& table) {
  const MergeTable merges = table;  // A copy, which no store can alias.
  for (Question& question : questions_) {
    question.slot = merges.slot_of(question.pair);
    __builtin_prefetch(&merges.slots[question.slot]);
  }
  for (const Question question : questions_) {
    const Merge merge = merges.read(question.slot, question.pair);
    symbols[question.left].merged = merge.id;
    set_rank(keys_[question.left], merge.rank);
  }
  questions_.clear();
}

template <size_t kKind>
void Merger::merge_once(PairFilter::View filter) {
  Buffer<uint32_t>& words = unfinished_[kKind];
  Question* out = questions_.room(2 * words.size());
  uint32_t* kept = words.data();
  for (const uint32_t first : words) {
    const uint32_t key = least<width(kKind)>(&keys_[first]);
    if (key >= key_of(kNoRank, 0)) continue;
    const uint32_t left = first + (key & kPlaceMask);
    set_rank(keys_[left], kNoRank);
    set_rank(keys_[symbols[left].next], kNoRank);
    const uint32_t previous = join(left).previous;
    set_rank(keys_[previous], kNoRank);
    out = ask(filter, previous, out);
    out = ask(filter, left, out);
    *kept++ = first;
  }
  words.set_end(kept);
  questions_.set_end(out);
}

void Merger::merge_long_word(const MergeTable& merges, uint32_t first, uint32_t end) {
  const auto rank_at = [&](uint32_t place) {
    Symbol& left = symbols[first + place];
    const Merge merge = merges.find(left.id, symbols[left.next].id);
    left.merged = merge.id;
    return left.next == end ? kNoRank : merge.rank;
  };
  RankTree tree(end - first, tree_, rank_at);
  Pacer pacer;
  for (size_t done = 0; tree.least_rank() != kNoRank; pacer.reach(++done)) {
    const uint32_t place = tree.least_place();
    tree.set(symbols[first + place].next - first, kNoRank);
    const uint32_t previous = join(first + place).previous;
    if (previous != end) tree.set(previous - first, rank_at(previous - first));
    tree.set(place, rank_at(place));
  }
}

inline Symbol& Merger::join(uint32_t left) {
  Symbol& symbol = symbols[left];
  symbol.id = symbol.merged;
  symbol.next = symbols[symbol.next].next;
  symbols[symbol.next].previous = left;
  return symbol;
}

}  // namespace tokenloom
