#include "vocabulary/word_counter.h"

#include "base/parallel.h"
#include "engine/instruction_sets.h"

namespace tokenloom {
namespace {

constexpr size_t kTileBytes = 32 << 10;
constexpr size_t kJobUnits = 64 << 10;
// A thread's own tables are settled at these sizes, shortly before they would double.
constexpr size_t kMostFragments = 180'000, kMostWords = 45'000;
constexpr size_t kMostLongBytes = 4 << 20;

bool is_full(const CountTable& table, size_t most) {
  return table.size() > most || table.long_bytes() > kMostLongBytes;
}

// Hands out consecutive stretches of the texts. A long text is shared between several.
class Jobs {
 public:
  Jobs(std::span<const Source> texts, const Cuts& cuts) : texts_(texts), cuts_(cuts) {}

  bool take(Cursor& begin, Cursor& end) {
    const std::lock_guard lock(mutex_);
    begin = next_;
    for (size_t units = 0; !failure_ && units < kJobUnits && next_.row < texts_.size();) {
      const Source& text = texts_[next_.row];
      const uint32_t stop = cuts_.next_certain(text, next_.unit + kJobUnits);
      units += stop - next_.unit + 1;
      next_ = stop == text.size ? Cursor{next_.row + 1, 0} : Cursor{next_.row, stop};
    }
    end = next_;
    return begin != end;
  }

  // Jobs start in order and run to their end, so the error kept is that which one thread gives.
  void fail(const IndexedTextError& error) {
    const std::lock_guard lock(mutex_);
    if (!failure_ || error.text < failure_->text) failure_ = error;
  }

  void throw_if_failed() const {
    if (failure_) throw *failure_;
  }

 private:
  const std::span<const Source> texts_;
  const Cuts& cuts_;
  std::mutex mutex_;
  Cursor next_{0, 0};
  std::optional<IndexedTextError> failure_;
};

CountedWords sorted(const CountTable& table) {
  struct Entry {
    uint64_t count;
    uint64_t head;  // The first bytes, as a big-endian number.
    const CountTable::Slot* slot;
  };

  Buffer<Entry> entries;
  entries.reserve(table.size());
  size_t bytes = 0;
  table.for_each([&](const CountTable::Slot& slot, Bytes word, uint8_t) {
    entries.push_back({slot.count, __builtin_bswap64(load<uint64_t>(word.data())), &slot});
    bytes += word.size();
  });
  if (bytes + entries.size() >= INT32_MAX) {
    throw std::length_error(
        "the distinct words take 2 GiB or more, which is past the limit; use a sample of the text");
  }
  uint8_t room[CountTable::kSlack], other_room[CountTable::kSlack];
  InterruptCheck interrupts;
  size_t steps = 0;
  std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
    interrupts.reach(++steps);
    if (a.count != b.count) return a.count > b.count;
    if (a.head != b.head) return a.head < b.head;
    return std::ranges::lexicographical_compare(table.text_of(*a.slot, room),
                                                table.text_of(*b.slot, other_room));
  });

  CountedWords words;
  words.bytes.reserve(bytes);
  words.splits.push_back(0);
  for (const Entry& entry : entries) {
    const Bytes word = table.text_of(*entry.slot, room);
    words.bytes.append(word.data(), word.size());
    words.splits.push_back(words.bytes.size());
    words.counts.push_back(entry.count);
    interrupts.reach(++steps);
  }
  return words;
}

}  // namespace

class WordCounter::Worker {
 public:
  explicit Worker(WordCounter& counter)
      : counter_(counter),
        batch_(counter.pipeline_, counter.splitter_ ? &*counter.splitter_ : nullptr,
               /*split_special=*/false, scratch_) {}

  void count(std::span<const Source> texts, Cursor at, Cursor end) {
    while (at < end) {
      at = tile_.fill(texts, at, end, kTileBytes, &counter_.cuts_);
      tile_.cut(counter_.cuts_, counter_.pipeline_.positional);
      count_fragments();
      if (is_full(fragments_, kMostFragments)) settle_fragments();
      check_interrupt();
    }
  }

  // Runs the whole pipeline on the text.
  void count(const Source& text, uint64_t repeats) {
    if (text.size == 0 || repeats == 0) return;
    text_.clear();
    text.append_utf8(text_);
    std::fill_n(text_.room(CountTable::kSlack), CountTable::kSlack, 0);
    batch_.clear();
    batch_.add(text_, text.position);
    count_batch(repeats);
  }

  void settle() {
    settle_fragments();
    counter_.absorb(words_);
  }

 private:
  // Each block's slots are prefetched together.
  void count_fragments() {
    constexpr uint32_t kBlock = 32;
    CountTable::Query queries[kBlock];
    for (uint32_t at = 0, total = tile_.fragment_count(); at < total;) {
      const uint32_t first = at, end = std::min(total, first + kBlock);
      for (uint32_t i = first; i < end; ++i) {
        queries[i - first] = fragments_.query(tile_.fragment(i), uint8_t(tile_.positions()[i]));
        fragments_.prefetch(queries[i - first]);
      }
      while (at < end) {
        if (uint64_t* const repeats = fragments_.find(queries[at - first])) [[likely]] {
          ++*repeats;
          ++at;
        } else {
          at = count_new_fragment(at, queries[at - first]);
        }
      }
    }
  }

  // Returns the next fragment to count: an unsafe cut makes this one take in those after it.
  uint32_t count_new_fragment(uint32_t at, const CountTable::Query& query) try {
    batch_.clear();
    const Tile::Added added = tile_.add_to(batch_, at);
    count_batch(1);
    if (added.is_cacheable && query.text.size() <= FragmentKey::kLongest) fragments_.add(query, 0);
    return added.end;
  } catch (const TextError& error) {
    const auto part = std::ranges::upper_bound(tile_.parts(), at, {}, &Tile::Part::end_fragment);
    throw IndexedTextError(part->row, error.what());
  }

  void count_batch(uint64_t repeats) {
    WordList& list = scratch_.words;
    list.text.room(CountTable::kSlack);
    InterruptCheck interrupts;
    for (const Word& word : list.words) {
      if (word.is_added()) continue;
      words_.add(words_.query({&list.text[word.bytes.begin], word.size()}), repeats);
      if (is_full(words_, kMostWords)) counter_.absorb(words_);
      interrupts.reach(word.bytes.end);
    }
  }

  void settle_fragments() {
    fragments_.for_each([&](const CountTable::Slot& slot, Bytes text, uint8_t position) {
      count({text.data(), uint32_t(text.size()), Encoding::kUtf8, Position(position)}, slot.count);
    });
    fragments_.clear();
  }

  WordCounter& counter_;
  Tile tile_;
  Buffer<uint8_t> text_;
  BatchScratch scratch_;
  TextBatch<false> batch_;
  CountTable fragments_;  // How often each came again. Its first time is in `words_` already.
  CountTable words_;
};

WordCounter::WordCounter(const Tables& tables)
    : pipeline_(tables), cuts_(tables.scope("cuts"), instruction_sets().front().find_cuts) {
  if (tables.has("splitter")) splitter_.emplace(tables.scope("splitter"));
}

WordCounter::~WordCounter() = default;

template <typename Work>
void WordCounter::with_worker(Work work) {
  std::unique_lock lock(idle_mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Worker>(*this));
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  work(*worker);
  lock.lock();
  idle_.push_back(std::move(worker));
}

void WordCounter::add_texts(std::span<const Source> texts, unsigned threads) {
  size_t units = 0;
  for (const Source& text : texts) units += text.size;
  Jobs jobs(texts, cuts_);
  run_workers(std::clamp<size_t>(units / kJobUnits, 1, std::max(threads, 1u)), [&](unsigned) {
    try {
      with_worker([&](Worker& worker) {
        for (Cursor begin, end; jobs.take(begin, end);) worker.count(texts, begin, end);
      });
    } catch (const IndexedTextError& error) {
      jobs.fail(error);
    }
  });
  jobs.throw_if_failed();
}

void WordCounter::add_repeated_texts(std::span<const Source> texts,
                                     std::span<const uint64_t> repeats) {
  with_worker([&](Worker& worker) {
    InterruptCheck interrupts;
    for (size_t row = 0; row < texts.size(); interrupts.reach(++row)) {
      try {
        worker.count(texts[row], repeats[row]);
      } catch (const TextError& error) {
        throw IndexedTextError(row, error.what());
      }
    }
  });
}

void WordCounter::add_words(const Strings& words, std::span<const uint64_t> counts) {
  const std::lock_guard lock(total_mutex_);
  InterruptCheck interrupts;
  for (size_t i = 0; i < words.size(); interrupts.reach(++i)) {
    uint8_t room[CountTable::kSlack] = {};
    Bytes word = words[i];
    if (word.size() < sizeof room) word = {room, std::ranges::copy(word, room).out};
    if (!word.empty()) total_.add(total_.query(word), counts[i]);
  }
}

void WordCounter::absorb(CountTable& words) {
  const std::lock_guard lock(total_mutex_);
  if (total_.size() < words.size()) std::swap(total_, words);
  words.for_each([&](const CountTable::Slot& slot, Bytes word, uint8_t) {
    total_.add(total_.query(word), slot.count);
  });
  words.clear();
}

CountedWords WordCounter::take() {
  run_workers(idle_.size(), [&](unsigned i) { idle_[i]->settle(); });
  idle_.clear();
  return_freed_memory();
  return sorted(std::exchange(total_, {}));
}

}  // namespace tokenloom
