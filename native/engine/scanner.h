// Cuts text into fragments, and looks each one up before running the pipeline on it.
#pragma once

#include "engine/workspace.h"

namespace tokenloom {

struct ScanTask {
  const Pipeline& pipeline;
  const Cuts* cuts;  // Null for the plain path: no cuts and no cache.
  KeyMaker* make_keys;
  std::span<const Source> rows;
  bool aligned;
  bool split_special;
  int64_t* row_ends;  // For each row that a scan finishes, the size of its `out` at that time.
  size_t bytes_per_thread = 0;  // An estimate.
};

// Appends the tokens of the text from `begin` to `end`. Returns the extent of what it read of the
// row that `end` is in. Throws IndexedTextError.
Extent scan(const ScanTask& task, Cursor begin, Cursor end, Workspace& workspace, TokenArrays& out);

}  // namespace tokenloom
