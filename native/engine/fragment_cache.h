// Remembers the tokens of the fragments that an engine has met. All its threads share it.
//
// A slot is written once and never changed, so readers need no lock. A writer claims a free slot
// with a compare-and-swap, fills it, and publishes it by storing the key's `high` last. Nothing is
// evicted. A table that has been offered enough is replaced as a whole: by a larger one with the
// same entries, or at the largest size by an empty one, which lets the cache follow a changing
// corpus. A thread keeps the table that it is reading alive through a shared pointer.
#pragma once

#include <atomic>
#include <memory>

#include "engine/fragment_key.h"
#include "engine/packed_tokens.h"

namespace tokenloom {

template <bool Aligned>
class CacheTable {
 public:
  using Tokens = PackedTokens<Aligned>;

  struct Slot {
    std::atomic<uint64_t> low;
    std::atomic<uint64_t> high;
    Tokens tokens;  // Indirect for a long fragment, whose text then lies just before the target.

    bool has(FragmentKey key) const {
      const uint64_t published = high.load(std::memory_order_acquire);
      return FragmentKey{low.load(std::memory_order_relaxed), published} == key;
    }
  };

  // One cache line, without alignment.
  struct Bucket {
    Slot ways[2];

    const Slot& likely_way(FragmentKey key) const {
      return ways[(ways[0].low.load(std::memory_order_relaxed) != key.low) |
                  (ways[0].high.load(std::memory_order_relaxed) != key.high)];
    }

    void prefetch() const {
      __builtin_prefetch(this);
      if (Aligned) __builtin_prefetch(reinterpret_cast<const char*>(this + 1) - 1);
    }
  };

  struct Buckets {
    Bucket* first;
    int shift;

    Bucket& operator[](FragmentKey key) const { return first[key.hash() >> shift]; }
  };

  struct Entry {
    FragmentKey key;
    Bytes text;
    const Tokens* tokens;
  };

  explicit CacheTable(int bits);
  CacheTable(const CacheTable&) = delete;
  ~CacheTable();

  int bits() const { return bits_; }
  Buckets buckets() const { return {buckets_, 64 - bits_}; }

  // The key of a long fragment is only a hash, so its text must confirm the tokens of its slot.
  static bool has_text(const Tokens& tokens, Bytes text) {
    return std::memcmp(text_before(tokens, text.size()), text.data(), text.size()) == 0;
  }

  static void prefetch_text(const Tokens& tokens, FragmentKey key) {
    if (!tokens.is_indirect()) return;
    __builtin_prefetch(text_before(tokens, key.long_size()));
    __builtin_prefetch(tokens.template target<int32_t>() + PackedIds::kMost);
  }

  // Copies the entries, leaving out any whose bucket is full.
  void insert(std::span<const Entry> entries);
  void insert_all_of(const CacheTable& other);

  bool is_full() const;

  // Has the system make the table's pages. Threads that call it at once share the work.
  void prefault();

 private:
  static const uint8_t* text_before(const Tokens& tokens, size_t size) {
    return tokens.template target<uint8_t>() - size;
  }

  Slot* claim(FragmentKey key);

  const int bits_;  // There are 2**bits buckets.
  Block memory_;
  Bucket* buckets_;
  Block arena_;  // For what does not fit in a slot.
  alignas(64) std::atomic<size_t> offered_ = 0;
  std::atomic<size_t> arena_used_ = 0;
  std::atomic<size_t> next_to_prefault_ = 0;
  std::atomic<bool> is_prefaulted_ = false;
};

template <bool Aligned>
class FragmentCache {
 public:
  using Table = CacheTable<Aligned>;

  // The current table. It is replaced first if it is full, or too small for a call of so much text.
  std::shared_ptr<Table> table_for(size_t call_bytes);

 private:
  std::shared_ptr<Table> table_;
};

}  // namespace tokenloom
