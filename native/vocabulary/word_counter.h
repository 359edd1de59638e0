// Counts the words that a pipeline would hand its model. Added tokens are not counted.
//
// As in the engine, text is cut into fragments. Each thread counts those, and runs the pipeline
// only when it first meets a fragment and when it settles its counts.
#pragma once

#include <memory>
#include <mutex>

#include "engine/tile.h"
#include "vocabulary/count_table.h"

namespace tokenloom {

// By falling count, and then in the order of their bytes.
struct CountedWords {
  Buffer<uint8_t> bytes;
  Buffer<uint32_t> splits;
  Buffer<uint64_t> counts;
};

// Several threads may add at once.
class WordCounter {
 public:
  // No cut of `tables` may be inside a word.
  explicit WordCounter(const Tables& tables);
  ~WordCounter();

  // These two throw IndexedTextError.
  void add_texts(std::span<const Source> texts, unsigned threads);
  void add_repeated_texts(std::span<const Source> texts, std::span<const uint64_t> repeats);

  // Words that another counter gave.
  void add_words(const Strings& words, std::span<const uint64_t> counts);

  // Leaves the counter empty. Nothing may be adding.
  CountedWords take();

 private:
  class Worker;

  template <typename Work>
  void with_worker(Work work);
  void absorb(CountTable& words);

  const Pipeline pipeline_;
  const Cuts cuts_;
  std::optional<FusedSplitter> splitter_;
  std::mutex idle_mutex_, total_mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
  CountTable total_;
};

}  // namespace tokenloom
