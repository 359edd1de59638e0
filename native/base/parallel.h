// Shares one call's work between threads of the process's pool.
//
// The pool starts threads as calls need them. A thread that has had no work for a second ends, and
// frees its thread-local memory. A forked child starts with an empty pool.
#pragma once

#include <functional>
#include <memory>

#include "base/interrupt.h"

namespace tokenloom {

// What the calling thread keeps between calls, until it ends. engine/workspace.h is its one user.
std::shared_ptr<void>& thread_scratch();

void run_on_pool(unsigned count, const std::function<void(unsigned)>& work);

// Calls work(0) to work(count - 1), the caller being worker 0. Once all have finished, rethrows the
// exception of the lowest worker that threw. The caller goes on to any share that no thread has
// taken, so workers must not wait for each other. If the caller is interrupted, all are.
template <class Work>
void run_workers(unsigned count, Work work) {
  if (count == 1) work(0u);
  if (count > 1) run_on_pool(count, std::ref(work));
}

}  // namespace tokenloom
