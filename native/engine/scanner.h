// Cuts text into fragments, looks them up, and writes out their tokens.
#pragma once

#include "engine/instruction_sets.h"
#include "engine/workspace.h"

namespace tokenloom {

// What the fast path puts in front of the pipeline. Threads share it.
struct FastPath {
  FastPath(const Tables& tables, const InstructionSet& instructions);

  Cuts cuts;
  bool by_word;  // Whether ids are looked up for each word, rather than for each fragment.
  KeyMaker* make_keys;
  std::optional<SeedTable> seeds;
  std::optional<FusedSplitter> splitter;
  mutable std::tuple<FragmentCache<false>, FragmentCache<true>> caches;
};

struct ScanTask {
  const Pipeline& pipeline;
  const FastPath* fast_path;  // Null for the plain path.
  std::span<const Source> rows;
  bool aligned;
  bool split_special;
  int64_t* row_ends;      // For each row that a scan finishes, the size of its `out` at that time.
  size_t call_bytes = 0;  // An estimate.
  unsigned threads = 1;
};

// Appends the tokens of the text from `begin` to `end`. Returns the extent of what it read of the
// row that `end` is in. Throws IndexedTextError.
Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace, TokenArrays& out);

}  // namespace tokenloom
