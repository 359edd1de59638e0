// Releases the GIL for long work, and still lets Ctrl-C interrupt it.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>
#include <thread>

#include "base/interrupt.h"

namespace tokenloom::python {

// Runs Python's signal handlers, which may run any code. Needs the GIL.
inline void check_signals() {
  if (PyErr_CheckSignals() < 0) throw nanobind::python_error();
}

// Releases the GIL, unless the work is so small that taking it back would cost more.
class GilRelease {
 public:
  explicit GilRelease(size_t work) {
    if (work < kWorthIt) return;
    checked_ = Clock::now();
    interrupts_.emplace([this] { poll(); });
    release();
  }
  ~GilRelease() {
    if (state_ != nullptr) take_back();
  }

 private:
  using Clock = std::chrono::steady_clock;

  // About 35 microseconds of work. For less, two threads that hand the GIL back and forth get less
  // done than one, down to a quarter; benchmarks/concurrency.py measures it.
  static constexpr size_t kWorthIt = 12 << 10;
  // Taking the GIL can mean waiting for it, so that is done rarely.
  static constexpr auto kSignalInterval = std::chrono::milliseconds(50);

  void poll() {
    // A signal handler that tokenizes comes here again, with the GIL.
    if (state_ == nullptr || Clock::now() - checked_ < kSignalInterval) return;
    take_back();
    check_signals();
    release();
    checked_ = Clock::now();
  }

  void release() { state_ = PyEval_SaveThread(); }

  // At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
  // which would abort the process. The thread sleeps for good instead, as it does from 3.14 on.
  [[gnu::noinline]] void take_back() {
    struct SleepIfUnwound {
      bool returned = false;
      ~SleepIfUnwound() {
        while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
      }
    } guard;
    PyEval_RestoreThread(std::exchange(state_, nullptr));
    guard.returned = true;
  }

  PyThreadState* state_ = nullptr;  // Null while the GIL is held.
  Clock::time_point checked_;
  std::optional<InterruptScope> interrupts_;
};

}  // namespace tokenloom::python
