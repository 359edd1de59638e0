#include "engine/fragment_cache.h"

#include "base/fork_safe_mutex.h"

namespace tokenloom {
namespace {

constexpr size_t kCacheLine = 64;
constexpr ptrdiff_t kPrefetchDistance = 16;
constexpr int kLeastBits = 10;
// 32 MiB of slots, or 24 MiB with alignment. The arena can grow to twice as much.
template <bool Aligned>
constexpr int kMostBits = Aligned ? 18 : 19;
// Touching fresh memory costs about as much as the misses that it saves, so a table starts at the
// size that a call's text is likely to fill.
constexpr size_t kTextBytesPerBucket = 220;

size_t round_up(size_t bytes) { return (bytes + alignof(void*) - 1) & -alignof(void*); }

// What an entry needs of the arena: its text if it is long, and then its tokens.
template <bool Aligned>
size_t record_bytes(const typename CacheTable<Aligned>::Entry& entry) {
  const PackedIds& tokens = *entry.tokens;
  if (entry.key.is_short() && !tokens.is_indirect()) return 0;
  const size_t count = tokens.is_indirect() ? tokens.indirect_count() : tokens.count();
  const size_t per_token = Aligned ? 2 * sizeof(int32_t) + sizeof(Span) + 1 : sizeof(int32_t);
  return (entry.key.is_short() ? 0 : round_up(entry.text.size())) +
         (Aligned ? sizeof(TextTokens) : 0) + round_up(count * per_token);
}

template <typename T>
const T* append(uint8_t*& out, const T* values, size_t count) {
  std::memcpy(out, values, count * sizeof(T));
  return reinterpret_cast<const T*>(std::exchange(out, out + count * sizeof(T)));
}

PackedIds copy_to_arena(const PackedIds& tokens, uint8_t* out) {
  int32_t unpacked[PackedIds::kMost];
  tokens.unpack(unpacked);
  const uint32_t count = tokens.is_indirect() ? tokens.indirect_count() : tokens.count();
  const int32_t* ids = tokens.is_indirect() ? tokens.target<int32_t>() : unpacked;
  return PackedIds::pointing_to(append(out, ids, count), count);
}

PackedAlignment copy_to_arena(const PackedAlignment& tokens, uint8_t* out) {
  int32_t ids[PackedIds::kMost], words[PackedIds::kMost];
  Span spans[PackedIds::kMost];
  uint8_t space_fixes[PackedIds::kMost];
  TextTokens text{{ids, spans, words, space_fixes, tokens.count()}, {}};
  if (tokens.is_indirect()) {
    text = *tokens.target<TextTokens>();
  } else {
    tokens.unpack(ids, spans, words, space_fixes, text.extent);
  }
  const TokenView from = text.tokens;
  uint8_t* arrays = out + sizeof(TextTokens);
  text.tokens = {append(arrays, from.ids, from.size), append(arrays, from.spans, from.size),
                 append(arrays, from.words, from.size), append(arrays, from.space_fixes, from.size),
                 from.size};
  return {PackedIds::pointing_to(append(out, &text, 1), from.size)};
}

}  // namespace

template <bool Aligned>
CacheTable<Aligned>::CacheTable(int bits) : bits_(bits) {
  const size_t bytes = sizeof(Bucket) << bits;
  arena_ = reallocate({}, 2 * bytes, 0);
  try {
    // A block of huge pages starts on a cache line. Slack there would cost a whole page.
    memory_ = allocate_zeros(bytes < kHugePage ? bytes + kCacheLine : bytes);
  } catch (...) {
    deallocate(arena_);
    throw;
  }
  const size_t to_line = -reinterpret_cast<uintptr_t>(memory_.data) % kCacheLine;
  buckets_ = reinterpret_cast<Bucket*>(static_cast<char*>(memory_.data) +
                                       (to_line + bytes <= memory_.bytes ? to_line : 0));
}

template <bool Aligned>
CacheTable<Aligned>::~CacheTable() {
  deallocate(memory_);
  deallocate(arena_);
}

template <bool Aligned>
void CacheTable<Aligned>::insert(std::span<const Entry> entries) {
  size_t bytes = 0;
  for (const Entry& entry : entries) bytes += record_bytes<Aligned>(entry);
  offered_.fetch_add(entries.size(), std::memory_order_relaxed);
  const size_t begin = bytes == 0 ? 0 : arena_used_.fetch_add(bytes, std::memory_order_relaxed);
  if (begin + bytes + kIdSlack * sizeof(int32_t) > arena_.bytes) return;

  uint8_t* record = static_cast<uint8_t*>(arena_.data) + begin;
  for (const Entry& entry : entries) {
    buckets()[(&entry)[std::min(kPrefetchDistance, &entries.back() - &entry)].key].prefetch();
    Slot* const slot = claim(entry.key);
    if (slot == nullptr) continue;
    if (const size_t size = record_bytes<Aligned>(entry); size == 0) {
      slot->tokens = *entry.tokens;
    } else {
      const size_t text_bytes = entry.key.is_short() ? 0 : entry.text.size();
      uint8_t* const tokens = record + round_up(text_bytes);
      std::copy_n(entry.text.data(), text_bytes, tokens - text_bytes);
      slot->tokens = copy_to_arena(*entry.tokens, tokens);
      record += size;
    }
    slot->low.store(entry.key.low, std::memory_order_relaxed);
    slot->high.store(entry.key.high, std::memory_order_release);
  }
}

// Null if the bucket is full, or if another thread has stored the key meanwhile.
template <bool Aligned>
inline auto CacheTable<Aligned>::claim(FragmentKey key) -> Slot* {
  Bucket& home = buckets()[key];
  if (home.ways[0].has(key)) return nullptr;
  Slot& slot = home.ways[home.ways[0].high.load(std::memory_order_relaxed) != FragmentKey::kFree];
  uint64_t high = slot.high.load(std::memory_order_relaxed);
  const bool claimed =
      high == FragmentKey::kFree &&
      slot.high.compare_exchange_strong(high, FragmentKey::kBusy, std::memory_order_relaxed);
  return claimed ? &slot : nullptr;
}

template <bool Aligned>
void CacheTable<Aligned>::insert_all_of(const CacheTable& other) {
  constexpr size_t kAtOnce = 128;
  Buffer<Entry> entries;
  for (const Bucket& bucket : std::span(other.buckets_, size_t{1} << other.bits_)) {
    for (const Slot& slot : bucket.ways) {
      const uint64_t high = slot.high.load(std::memory_order_acquire);
      if (high == FragmentKey::kFree || high == FragmentKey::kBusy) continue;
      const FragmentKey key{slot.low.load(std::memory_order_relaxed), high};
      const size_t size = key.is_short() ? 0 : key.long_size();
      entries.push_back(
          {key, {size ? text_before(slot.tokens, size) : nullptr, size}, &slot.tokens});
      if (slot.tokens.is_indirect()) __builtin_prefetch(slot.tokens.template target<char>());
    }
    if (entries.size() < kAtOnce) continue;
    insert(entries);
    entries.clear();
  }
  insert(entries);
}

// Once it has been offered as many entries as it has slots, about one new fragment in two finds its
// bucket full.
template <bool Aligned>
bool CacheTable<Aligned>::is_full() const {
  return offered_.load(std::memory_order_relaxed) > size_t{2} << bits_ ||
         arena_used_.load(std::memory_order_relaxed) + kIdSlack * sizeof(int32_t) > arena_.bytes;
}

template <bool Aligned>
void CacheTable<Aligned>::prefault() {
  if (is_prefaulted_.load(std::memory_order_relaxed)) return;
  for (size_t at; (at = next_to_prefault_.fetch_add(kHugePage)) < memory_.bytes;) {
    tokenloom::prefault(memory_, at, at + 1);
  }
  // Reading a page that another thread has yet to make would cost a second fault, at the write.
  for (size_t at = 0; at < memory_.bytes; at += kHugePage) tokenloom::prefault(memory_, at, at + 1);
  is_prefaulted_ = true;
}

template <bool Aligned>
auto FragmentCache<Aligned>::table_for(size_t call_bytes) -> std::shared_ptr<Table> {
  const int likely_bits = std::bit_width(call_bytes / kTextBytesPerBucket);
  std::shared_ptr<Table> table, replaced;
  {
    const std::lock_guard lock(fork_safe_mutex());
    const bool is_full = table_ && table_->is_full();
    const int least_bits = table_ ? table_->bits() + (is_full ? 2 : 0) : kLeastBits;
    const int bits = std::min(std::max(likely_bits, least_bits), kMostBits<Aligned>);
    if (!table_ || is_full || bits > table_->bits()) {
      replaced = std::exchange(table_, std::make_shared<Table>(bits));
    }
    table = table_;
  }
  table->prefault();
  if (replaced && replaced->bits() < table->bits()) table->insert_all_of(*replaced);
  return table;
}

template class CacheTable<false>;
template class CacheTable<true>;
template class FragmentCache<false>;
template class FragmentCache<true>;

}  // namespace tokenloom
