// Tokenizes many texts, on as many threads as pay. It may be shared between threads.
#pragma once

#include "engine/scanner.h"

namespace tokenloom {

// Row i has the tokens from row_splits[i] up to row_splits[i + 1].
struct Ragged {
  TokenArrays tokens;
  Buffer<int64_t> row_splits;
  bool aligned = false;

  size_t rows() const { return row_splits.size() - 1; }
  TokenView row(size_t i) const {
    return TokenView::of(tokens, aligned).slice(row_splits[i], row_splits[i + 1] - row_splits[i]);
  }
};

struct TokenizeOptions {
  bool aligned = false;
  bool split_special = false;
  unsigned threads = 1;
};

class Engine {
 public:
  // Without `instructions` it takes the plain path: each text goes through the pipeline whole.
  Engine(const Tables& tables, const InstructionSet* instructions);

  Ragged tokenize(std::span<const Source> texts, const TokenizeOptions& options) const;

  // The `row_splits` that `tokenize` would give. Ids never leave the processor's cache.
  Buffer<int64_t> count(std::span<const Source> texts, const TokenizeOptions& options) const;

  // The same for one text, on the caller's thread.
  size_t count_one(const Source& text, bool split_special) const;

  // Calls `use` with the ids of a short text, which it must copy. Nothing is allocated.
  template <typename Use>
  void tokenize_one(const Source& text, Use use, bool split_special = false) const {
    const WorkspaceLease lease;
    Workspace& workspace = *lease;
    int64_t end;
    workspace.tokens.resize(0, false);
    const ScanTask task = task_for({&text, 1}, {.split_special = split_special}, &end, 0);
    scan(task, {0, 0}, {1, 0}, workspace, workspace.tokens);
    use(workspace.tokens.ids);
  }

  uint32_t next_certain_cut(const Source& text, size_t from) const {
    return fast_path_ ? fast_path_->cuts.next_certain(text, from) : text.size;
  }

  // The plain path has them too, so that what is derived from them does not depend on the path.
  const Cuts& cuts() const { return cuts_; }

  // Whether the tokens after a cut can differ from those of the same text at the start of a row.
  bool is_positional() const { return pipeline_.positional; }

  bool has_space_fixes() const { return pipeline_.has_space_fixes(); }

 private:
  ScanTask task_for(std::span<const Source> texts, const TokenizeOptions& options,
                    int64_t* row_ends, size_t bytes) const {
    return {.pipeline = pipeline_,
            .fast_path = fast_path_ ? &*fast_path_ : nullptr,
            .rows = texts,
            .aligned = options.aligned,
            .split_special = options.split_special,
            .row_ends = row_ends,
            .call_bytes = bytes,
            .threads = options.threads};
  }

  std::vector<Cursor> plan_jobs(std::span<const Source> texts, size_t job_size) const;
  void scan_in_parallel(const ScanTask& task, const std::vector<Cursor>& bounds,
                        const TokenizeOptions& options, TokenArrays& out) const;

  Pipeline pipeline_;
  Cuts cuts_;  // Only to find certain cuts.
  std::optional<FastPath> fast_path_;
};

}  // namespace tokenloom
