#include "engine/engine.h"

#include "base/parallel.h"
#include "engine/collector.h"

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

}  // namespace

Engine::Engine(const Tables& tables, const InstructionSet* instructions) : pipeline_(tables) {
  if (instructions != nullptr) fast_path_.emplace(tables, *instructions);
}

Ragged Engine::tokenize(std::span<const Source> texts, const TokenizeOptions& options) const {
  size_t work = texts.size() * kRowWork;
  size_t bytes = 0;  // As stored, which for text that is not ASCII says more than its length.
  for (const Source& text : texts) {
    work += text.size;
    bytes += text.size * text.unit_bytes();
  }

  Ragged result;
  result.aligned = options.aligned;
  result.row_splits.resize(texts.size() + 1);
  result.row_splits[0] = 0;
  result.tokens.reserve_untouched(work / 2, options.aligned);

  TokenizeOptions shared = options;
  shared.threads = std::clamp<size_t>(work / kLeastWorkPerThread, 1, std::max(options.threads, 1u));
  const ScanTask task = task_for(texts, shared, result.row_splits.data() + 1, bytes);
  std::vector<Cursor> bounds;
  if (shared.threads > 1) {
    const size_t job_size = work / shared.threads / kJobsPerThread;
    bounds = plan_jobs(texts, std::clamp(job_size, kSmallestJob, kLargestJob));
  }
  const bool has_several_jobs = bounds.size() > 2;
  if (has_several_jobs) {
    scan_in_parallel(task, bounds, shared, result.tokens);
  } else {
    const WorkspaceLease workspace;
    scan(task, {0, 0}, {texts.size(), 0}, *workspace, result.tokens);
  }
  return result;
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
