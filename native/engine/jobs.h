// Shares independent jobs between threads.
#pragma once

#include <atomic>
#include <vector>

#include "base/errors.h"
#include "base/parallel.h"

namespace tokenloom {

// Calls `run(job, worker)` for each job. Jobs start in order and run to their end, so a fault in a
// text is reported as one thread would report it.
template <typename Run>
void run_jobs(size_t jobs, unsigned threads, Run run) {
  struct Failure {
    size_t job = SIZE_MAX;
    std::exception_ptr error;
  };
  if (threads <= 1 || jobs <= 1) {
    for (size_t job = 0; job < jobs; ++job) {
      if (job != 0) check_interrupt();
      run(job, 0u);
    }
    return;
  }
  std::vector<Failure> failures(std::min<size_t>(threads, jobs));
  std::atomic<size_t> next_job = 0;
  run_workers(failures.size(), [&](unsigned worker) {
    for (size_t job; (job = next_job++) < jobs;) {
      try {
        check_interrupt();
        run(job, worker);
      } catch (...) {
        failures[worker] = {job, std::current_exception()};
        next_job = jobs;
      }
    }
  });
  const Failure first = std::ranges::min(failures, {}, &Failure::job);
  if (first.error) std::rethrow_exception(first.error);
}

}  // namespace tokenloom
