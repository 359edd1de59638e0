// Threads that are started for one call and joined before it returns.
#pragma once

#include <exception>
#include <thread>
#include <vector>

namespace tokenloom {

// Calls work(0) to work(count - 1), each on its own thread, the caller being worker 0. Once all
// have finished, rethrows the exception of the lowest worker that threw. If the system refuses a
// thread, the caller does that worker's share, so workers must not wait for each other.
template <class Work>
void run_workers(unsigned count, Work work) {
  if (count <= 1) {
    if (count == 1) work(0u);
    return;
  }
  std::vector<std::exception_ptr> failures(count);
  const auto attempt = [&](unsigned worker) {
    try {
      work(worker);
    } catch (...) {
      failures[worker] = std::current_exception();
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(count - 1);
  for (unsigned worker = 1; worker < count; ++worker) {
    try {
      threads.emplace_back(attempt, worker);
    } catch (const std::exception&) {
      attempt(worker);
    }
  }
  attempt(0);
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace tokenloom
