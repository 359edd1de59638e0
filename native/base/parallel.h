// Threads that are started for one call and joined before it returns.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <system_error>
#include <vector>

#include "base/blocks.h"
#include "base/interrupt.h"

namespace tokenloom {

// Passes an interrupt from the calling thread, which alone can notice one, to its workers.
class SharedInterrupt {
 public:
  // On the calling thread.
  void notice() {
    if (raised_ || caller_ == nullptr) return;
    try {
      caller_->poll();
    } catch (...) {
      cause_ = std::current_exception();
      raised_ = true;
    }
  }

  void stop_if_raised() const {
    if (raised_) throw Stopped{};
  }

  void rethrow() const {
    if (raised_) std::rethrow_exception(cause_);
  }

 private:
  struct Stopped {};

  const InterruptScope* caller_ = InterruptScope::innermost();
  std::atomic<bool> raised_ = false;
  std::exception_ptr cause_;
};

// Calls work(0) to work(count - 1), each on its own thread, the caller being worker 0. Once all
// have finished, rethrows the exception of the lowest worker that threw. If the system refuses a
// thread, the caller does that worker's share, so workers must not wait for each other.
template <class Work>
void run_workers(unsigned count, Work work) {
  if (count <= 1) {
    if (count == 1) work(0u);
    return;
  }
  if (!has_room_for_threads(count - 1)) {
    for (unsigned worker = 0; worker < count; ++worker) work(worker);
    return;
  }
  SharedInterrupt interrupt;
  const auto share = [&](unsigned worker, bool on_caller) {
    const InterruptScope scope([&] {
      if (on_caller) interrupt.notice();
      interrupt.stop_if_raised();
    });
    work(worker);
  };
  std::vector<std::future<void>> shares;
  shares.reserve(count);
  shares.push_back(std::async(std::launch::deferred, share, 0u, true));
  for (unsigned worker = 1; worker < count; ++worker) {
    try {
      shares.push_back(std::async(std::launch::async, share, worker, false));
    } catch (const std::system_error&) {
      shares.push_back(std::async(std::launch::deferred, share, worker, true));
    }
  }
  for (std::future<void>& each : shares) {
    constexpr auto kPatience = std::chrono::milliseconds(20);
    while (each.wait_for(kPatience) == std::future_status::timeout) interrupt.notice();
    each.wait();
  }
  interrupt.rethrow();
  for (std::future<void>& each : shares) each.get();
}

}  // namespace tokenloom
