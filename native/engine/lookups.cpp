#include "engine/lookups.h"

#include <numeric>

namespace tokenloom {
namespace {

constexpr uint32_t kBlock = KeyBlock::kFragments;
// Far enough to cover a read from main memory.
constexpr size_t kPrefetchDistance = 24;

// Writes each fragment's id as if its slot held it, and lists those whose slot does not. Returns
// the list's new end.
[[gnu::noinline]] uint32_t* read_seeds(const SeedTable::Slot* slots, const KeyBlock& block,
                                       const KeyBlock& next, uint32_t first, size_t count,
                                       int32_t* ids, uint32_t* unseeded) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(slots + next.slots[i]);
    const SeedTable::Slot& slot = slots[block.slots[i]];
    const bool holds = slot.holds(block.key(i));
    ids[i] = slot.id;
    *unseeded = first + i;
    unseeded += !holds;
  }
  return unseeded;
}

}  // namespace

template <bool Aligned>
const Round<Aligned>& Lookups<Aligned>::find(uint32_t first) {
  const uint32_t size = std::min(tile_.fragment_count() - first, Round<Aligned>::kMostFragments);
  round_.first = first;
  round_.size = size;
  round_.seeded_ids.resize(size + kIdSlack);
  round_.unseeded.resize(size + 1);
  round_.tokens.resize(size);
  scratch_.probes.resize(size);
  scratch_.unsettled.clear();
  if (table_ && table_->is_full()) table_.reset();
  probe_tables();
  round_.unseeded[queued_] = UINT32_MAX;
  if (!scratch_.unsettled.empty()) list_misses();
  return round_;
}

// A block's seeds are prefetched a block ahead, and so are its buckets of the cache.
template <bool Aligned>
void Lookups<Aligned>::probe_tables() {
  uint32_t* const unseeded = round_.unseeded.data();
  const uint32_t* opener = &*std::ranges::lower_bound(tile_.openers(), round_.first);
  const SeedTable::Slot* const slots = sources_.seeds ? sources_.seeds->slots() : nullptr;
  const KeyBlock* block = slots ? &make_keys(0, opener) : nullptr;
  for (uint32_t i = 0; slots && i < std::min(kBlock, round_.size); ++i) {
    __builtin_prefetch(slots + block->slots[i]);
  }
  // One short text has too few reads to overlap, so it does not wait to learn which it needs.
  if (slots && round_.size <= kBlock / 2) {
    if (!table_) table_ = sources_.cache.table_for(sources_.call_bytes);
    for (uint32_t i = 0; i < round_.size; ++i) table_->buckets()[block->key(i)].prefetch();
  }
  queued_ = read_ = 0;
  for (uint32_t at = 0; at < round_.size; at += kBlock) {
    const uint32_t count = std::min(kBlock, round_.size - at);
    uint32_t* end = unseeded + queued_;
    if (slots != nullptr) {
      const KeyBlock* next = at + count < round_.size ? &make_keys(at + count, opener) : block;
      end = read_seeds(slots, *block, *next, at, count, &round_.seeded_ids[at], end);
      block = next;
    } else {
      std::iota(end, end + count, at);
      end += count;
    }
    const size_t earlier = queued_;
    queue_probes(end - unseeded);
    if (earlier >= read_ + kBlock / 2) read_probes(earlier);
  }
  read_probes(queued_);
}

template <bool Aligned>
const KeyBlock& Lookups<Aligned>::make_keys(uint32_t fragment, const uint32_t*& opener) {
  KeyBlock& block = scratch_.blocks[fragment / kBlock % 2];
  const uint32_t first = round_.first + fragment, count = std::min(kBlock, round_.size - fragment);
  sources_.make_keys(tile_.text(), tile_.bounds() + first, count, sources_.seeds->shift(), block);
  // Seeds were made for Position::kInside, so a fragment at any other position must miss them.
  for (; *opener < first + count; ++opener)
    block.highs[*opener - first] = FragmentKey::kNeverStored;
  return block;
}

template <bool Aligned>
[[gnu::noinline]] void Lookups<Aligned>::queue_probes(size_t end) {
  if (queued_ == end) return;
  if (!table_) table_ = sources_.cache.table_for(sources_.call_bytes);
  const typename Table::Buckets buckets = table_->buckets();
  const uint8_t* const text = tile_.text();
  const uint32_t* const bounds = tile_.bounds() + round_.first;
  const Position* const positions = tile_.positions() + round_.first;
  const uint32_t* const unseeded = round_.unseeded.data();
  const bool split_special = sources_.split_special;
  Probe* const probes = scratch_.probes.data();
  for (size_t place = std::exchange(queued_, end); place < end; ++place) {
    const size_t fragment = unseeded[place];
    const FragmentKey key =
        FragmentKey::of({text + bounds[fragment], text + bounds[fragment + 1]},
                        FragmentKey::context(positions[fragment], split_special));
    const auto* const bucket = &buckets[key];
    bucket->prefetch();
    probes[place].key.low = key.low;
    probes[place].key.high = key.high;
    probes[place].bucket = bucket;
  }
}

// A fragment that misses gets no tokens for now.
template <bool Aligned>
[[gnu::noinline]] void Lookups<Aligned>::read_probes(size_t end) {
  static constexpr PackedTokens<Aligned> kNoTokens{};
  const Probe* const probes = scratch_.probes.data();
  PackedTokens<Aligned>* const tokens = round_.tokens.data();
  uint32_t* unsettled = scratch_.unsettled.room(end - read_);
  for (size_t place = std::exchange(read_, end); place < end; ++place) {
    const FragmentKey key{probes[place].key.low, probes[place].key.high};
    const auto& slot = probes[place].bucket->likely_way(key);
    const bool has_key = slot.has(key);
    const PackedTokens<Aligned>* const choices[] = {&kNoTokens, &slot.tokens};  // Not a branch.
    tokens[place] = *choices[has_key];
    *unsettled = place;
    unsettled += !(has_key & key.is_short());
  }
  scratch_.unsettled.set_end(unsettled);
}

template <bool Aligned>
void Lookups<Aligned>::list_misses() {
  const std::span<const uint32_t> places = scratch_.unsettled;
  batch_.clear();
  scratch_.misses.clear();
  absorbed_.clear();
  for (size_t i = 0; i < places.size(); ++i) {
    const uint32_t ahead = places[std::min(i + kPrefetchDistance, places.size() - 1)];
    Table::prefetch_text(round_.tokens[ahead], scratch_.probes[ahead].key);
    const uint32_t place = places[i];
    if (!absorbed_.empty() && round_.unseeded[place] < absorbed_.back().second) continue;
    const PackedTokens<Aligned>& tokens = round_.tokens[place];
    if (tokens.is_indirect() && Table::has_text(tokens, text_at(place))) continue;
    Miss miss{scratch_.probes[place].key, place, 0};
    if (!repeats_earlier_miss(miss)) add_to_batch(miss);
    scratch_.misses.push_back(miss);
  }
  if (!scratch_.misses.empty()) resolve_misses();
  if (!absorbed_.empty()) empty_absorbed_fragments();
}

// A rare word tends to come again at once, before the cache has learnt it.
template <bool Aligned>
inline bool Lookups<Aligned>::repeats_earlier_miss(Miss& miss) {
  if (miss.key.high == FragmentKey::kNeverStored) return false;
  uint16_t& recent = scratch_.recent[reduce(miss.key.hash() >> 32, scratch_.recent.size())];
  if (recent < scratch_.misses.size()) {
    const Miss& earlier = scratch_.misses[recent];
    if (earlier.key == miss.key &&
        (miss.key.is_short() || std::ranges::equal(text_at(earlier.place), text_at(miss.place)))) {
      miss.key.high = FragmentKey::kNeverStored;
      miss.text = earlier.text;
      return true;
    }
  }
  recent = scratch_.misses.size();
  return false;
}

template <bool Aligned>
inline void Lookups<Aligned>::add_to_batch(Miss& miss) {
  const uint32_t first = fragment_at(miss.place);
  miss.text = batch_.size();
  const auto [end, is_cacheable] = tile_.add_to(batch_, first);
  if (!is_cacheable) miss.key.high = FragmentKey::kNeverStored;
  if (end != first + 1) absorbed_.emplace_back(first + 1 - round_.first, end - round_.first);
}

template <bool Aligned>
void Lookups<Aligned>::resolve_misses() {
  batch_.run_model();
  batch_.leave_room(kIdSlack);
  scratch_.texts.resize(Aligned ? batch_.size() : 0);
  scratch_.entries.clear();
  typename Table::Entry* entry = scratch_.entries.room(scratch_.misses.size());
  for (const Miss& miss : scratch_.misses) {
    PackedTokens<Aligned>& tokens = round_.tokens[miss.place];
    if constexpr (Aligned) {
      tokens = pack<true>(scratch_.texts[miss.text] = batch_[miss.text]);
    } else {
      tokens = pack<false>(batch_[miss.text]);
    }
    *entry = {miss.key, text_at(miss.place), &tokens};
    entry += miss.key.high != FragmentKey::kNeverStored;
  }
  scratch_.entries.set_end(entry);
  if (!scratch_.entries.empty()) table_->insert(scratch_.entries);
}

// Lists the fragments in `absorbed_` as unseeded and without tokens, since the fragment before each
// range has theirs. The last range may reach past the round, which then grows to include it.
template <bool Aligned>
void Lookups<Aligned>::empty_absorbed_fragments() {
  Buffer<uint32_t> unseeded;
  Buffer<PackedTokens<Aligned>> tokens;
  size_t place = 0;
  const auto copy_until = [&](uint32_t fragment) {
    for (; round_.unseeded[place] < fragment; ++place) {
      unseeded.push_back(round_.unseeded[place]);
      tokens.push_back(round_.tokens[place]);
    }
  };
  for (const auto& [begin, end] : absorbed_) {
    copy_until(begin);
    while (round_.unseeded[place] < end) ++place;
    for (uint32_t fragment = begin; fragment < end; ++fragment) {
      unseeded.push_back(fragment);
      tokens.push_back({});
    }
  }
  copy_until(UINT32_MAX);
  unseeded.push_back(UINT32_MAX);
  round_.size = std::max(round_.size, absorbed_.back().second);
  round_.seeded_ids.resize(round_.size + kIdSlack);
  round_.unseeded.resize(unseeded.size());
  round_.tokens.resize(tokens.size());
  std::ranges::copy(unseeded, round_.unseeded.begin());
  std::ranges::copy(tokens, round_.tokens.begin());
}

template class Lookups<false>;
template class Lookups<true>;

}  // namespace tokenloom
