// The hot loop: cut text into chunks, and look each one up before running the pipeline on it.
#pragma once

#include <compare>

#include "fast/cuts.h"
#include "fast/workspace.h"

namespace tokenloom {

// A place in a list of texts. Unless `unit` is 0, it is a certain cut.
struct Cursor {
  size_t row;
  uint32_t unit;

  auto operator<=>(const Cursor&) const = default;
};

// Called now and then during long work, on the calling thread. It stops the work by throwing.
using Poll = void (*)();

struct ScanTask {
  const Pipeline& pipeline;
  const Cuts* cuts;  // Null for the plain path: no cuts and no cache.
  std::span<const Source> rows;
  bool aligned;
  bool split_special;
  int64_t* row_ends;  // For each row that a scan finishes, the size of its `out` at that time.
};

// Appends the tokens of the text from `begin` to `end`. Returns the extent of what it read of the
// row that `end` is in. Throws IndexedTextError.
Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace, TokenArrays& out,
            Poll poll);

}  // namespace tokenloom
