#include "engine/engine.h"

#include "base/parallel.h"
#include "engine/collector.h"
#include "engine/jobs.h"

namespace tokenloom {
namespace {

// Work is measured in units of text, plus a little for each row.
constexpr size_t kRowWork = 8;
// Waking a thread of the pool takes about as long as tokenizing this much.
constexpr size_t kLeastWorkPerThread = 12 << 10;
// Small enough that a job's tokens are still in the cache when they are copied.
constexpr size_t kLargestJob = 128 << 10;
constexpr size_t kSmallestJob = 6 << 10;
constexpr size_t kJobsPerThread = 24;

struct Load {
  explicit Load(std::span<const Source> texts) : work(texts.size() * kRowWork) {
    for (const Source& text : texts) {
      work += text.size;
      bytes += text.size * text.unit_bytes();
    }
  }

  unsigned threads(unsigned most) const {
    return std::clamp<size_t>(work / kLeastWorkPerThread, 1, std::max(most, 1u));
  }

  size_t job_size(unsigned threads) const {
    return std::clamp(work / threads / kJobsPerThread, kSmallestJob, kLargestJob);
  }

  size_t work;
  size_t bytes = 0;  // As stored, which for text that is not ASCII says more than its length.
};

}  // namespace

Engine::Engine(const Tables& tables, const InstructionSet* instructions)
    : pipeline_(tables), cuts_(tables.scope("cuts"), nullptr) {
  if (instructions != nullptr) fast_path_.emplace(tables, *instructions);
}

Ragged Engine::tokenize(std::span<const Source> texts, const TokenizeOptions& options) const {
  const Load load(texts);
  Ragged result;
  result.aligned = options.aligned;
  result.row_splits.resize(texts.size() + 1);
  result.row_splits[0] = 0;
  result.tokens.reserve_untouched(load.work / 2, options.aligned);

  TokenizeOptions shared = options;
  shared.threads = load.threads(options.threads);
  const ScanTask task = task_for(texts, shared, result.row_splits.data() + 1, load.bytes);
  std::vector<Cursor> bounds;
  if (shared.threads > 1) bounds = plan_jobs(texts, load.job_size(shared.threads));
  const bool has_several_jobs = bounds.size() > 2;
  if (has_several_jobs) {
    scan_in_parallel(task, bounds, shared, result.tokens);
  } else {
    const WorkspaceLease workspace;
    scan(task, {0, 0}, {texts.size(), 0}, *workspace, result.tokens);
  }
  return result;
}

Buffer<int64_t> Engine::count(std::span<const Source> texts, const TokenizeOptions& options) const {
  const Load load(texts);
  const TokenizeOptions shared{false, options.split_special, load.threads(options.threads)};
  const std::vector<Cursor> bounds =
      plan_jobs(texts, shared.threads == 1 ? kLargestJob : load.job_size(shared.threads));
  Buffer<int64_t> splits(texts.size() + 1, 0);
  const ScanTask task = task_for(texts, shared, splits.data() + 1, load.bytes);

  std::vector<size_t> job_tokens(bounds.size() - 1);
  std::vector<TokenArrays> scratch(shared.threads);
  run_jobs(job_tokens.size(), shared.threads, [&](size_t job, unsigned worker) {
    TokenArrays tokens = std::move(scratch[worker]);  // Neighbours would share a cache line.
    tokens.resize(0, false);
    scan(task, bounds[job], bounds[job + 1], *WorkspaceLease(), tokens);
    job_tokens[job] = tokens.size();
    scratch[worker] = std::move(tokens);
  });
  // Each job has counted the rows that end in it from its own start.
  for (size_t job = 0, before = 0; job < job_tokens.size(); before += job_tokens[job++]) {
    for (size_t row = bounds[job].row; row < bounds[job + 1].row; ++row) splits[row + 1] += before;
  }
  return splits;
}

size_t Engine::count_one(const Source& text, bool split_special) const {
  if (text.size > kSmallestJob) return count({&text, 1}, {.split_special = split_special}).back();
  size_t tokens = 0;
  tokenize_one(text, [&](std::span<const int32_t> ids) { tokens = ids.size(); }, split_special);
  return tokens;
}

// The bounds of jobs of about equal work. A long text is shared between several.
std::vector<Cursor> Engine::plan_jobs(std::span<const Source> texts, size_t job_size) const {
  std::vector<Cursor> bounds{{0, 0}};
  size_t work = 0;
  for (size_t row = 0; row < texts.size(); ++row) {
    const Source& text = texts[row];
    uint32_t unit = 0;
    while (text.size - unit > job_size) {
      unit = next_certain_cut(text, unit + job_size);
      work = unit < text.size ? 0 : job_size;
      if (unit < text.size) bounds.push_back({row, unit});
    }
    work += text.size - unit + kRowWork;
    if (work >= job_size || row + 1 == texts.size()) {
      bounds.push_back({row + 1, 0});
      work = 0;
    }
  }
  return bounds;
}

void Engine::scan_in_parallel(const ScanTask& task, const std::vector<Cursor>& bounds,
                              const TokenizeOptions& options, TokenArrays& out) const {
  const size_t jobs = bounds.size() - 1;
  const size_t workers = std::min<size_t>(options.threads, jobs);
  Collector collector(task, bounds, std::min(jobs, workers + workers / 2 + 4), out);
  std::atomic<size_t> next_job = 0;
  std::vector<std::exception_ptr> failures(jobs);
  run_workers(workers, [&](unsigned) {
    for (size_t job; (job = next_job++) < jobs;) {
      try {
        check_interrupt();
        TokenArrays* const tokens = collector.start(job);
        if (tokens == nullptr) return;
        const WorkspaceLease workspace;
        collector.submit(job, scan(task, bounds[job], bounds[job + 1], *workspace, *tokens));
      } catch (const IndexedTextError&) {
        failures[job] = std::current_exception();
        collector.abandon(job);
      } catch (...) {
        collector.abandon(0);
        throw;
      }
    }
  });
  // Jobs start in order and run to their end, so this is the error that one thread would give.
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  collector.finish();
}

}  // namespace tokenloom
