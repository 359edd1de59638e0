#include "builders/builders.h"
#include "pipeline/text_batch.h"

namespace tokenloom {
namespace {

bool can_be_seed(Bytes text) {
  return !text.empty() && text.size() <= SeedTable::kLongest &&
         utf8::is_valid(text.data(), text.size());
}

class SeedBuilder {
 public:
  SeedBuilder(const Tables& tables, size_t slots)
      : pipeline_(tables), by_word_(tables.flag("cuts.by_word")), slots_(slots) {
    if (tables.has("splitter")) splitter_.emplace(tables.scope("splitter"));
  }

  void offer(Bytes candidate) {
    Waiting waiting{};
    std::ranges::copy(candidate, waiting.bytes);
    waiting.size = candidate.size();
    waiting.key = FragmentKey::of_short(waiting.bytes, waiting.size, 0);
    __builtin_prefetch(&slot_of(waiting.key));
    waiting_.push_back(waiting);
    if (waiting_.size() == kAtOnce) run_waiting();
  }

  std::vector<SeedTable::Slot> finish() {
    run_waiting();
    return std::move(slots_);
  }

 private:
  static constexpr size_t kAtOnce = 256;

  struct Waiting {
    uint8_t bytes[sizeof(FragmentKey)];
    FragmentKey key;
    size_t size;
    bool is_excluded;
  };

  SeedTable::Slot& slot_of(FragmentKey key) {
    return slots_[key.hash() >> SeedTable::shift_for(slots_.size())];
  }

  void run_waiting() {
    std::erase_if(waiting_, [&](const Waiting& each) { return !slot_of(each.key).is_free(); });
    TextBatch<false> batch(pipeline_, splitter_ ? &*splitter_ : nullptr, false, scratch_);
    batch.clear();
    try {
      for (Waiting& each : waiting_) {
        const Bytes text(each.bytes, each.size);
        if (by_word_) {
          batch.add_word(text, kNoId);
        } else {
          const size_t before = batch.words().words.size();
          const bool ends_unsafely = batch.add(text, Position::kInside);
          // Without added tokens, a seed is right whether or not a call splits the special ones.
          const auto words = std::span(batch.words().words).subspan(before);
          each.is_excluded = ends_unsafely || std::ranges::any_of(words, &Word::is_added);
        }
      }
      batch.run_model();
    } catch (const TextError&) {
      waiting_.clear();  // One of them needs an unknown token that the vocabulary lacks.
    }
    for (size_t i = 0; i < waiting_.size(); ++i) {
      SeedTable::Slot& slot = slot_of(waiting_[i].key);
      if (batch[i].tokens.size == 1 && !waiting_[i].is_excluded && slot.is_free()) {
        slot = {waiting_[i].key.low, uint32_t(waiting_[i].key.high), batch[i].tokens.ids[0]};
      }
    }
    waiting_.clear();
  }

  const Pipeline pipeline_;
  const bool by_word_;
  std::optional<FusedSplitter> splitter_;
  BatchScratch scratch_;
  std::vector<Waiting> waiting_;
  std::vector<SeedTable::Slot> slots_;
};

}  // namespace

std::vector<SeedTable::Slot> build_seeds(const Tables& tables, const Strings& candidates) {
  const size_t slots = std::bit_ceil(candidates.size() + candidates.size() / 2 + 2);
  SeedBuilder builder(tables, std::min(slots, size_t{1} << SeedTable::kMostBits));
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (can_be_seed(candidates[i])) builder.offer(candidates[i]);
  }
  return builder.finish();
}

}  // namespace tokenloom
