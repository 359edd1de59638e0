// Running without the GIL, and still hearing Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>

#include "interrupt.h"

namespace tokenloom::python {

// Frees the GIL if the work is worth what it costs to take it back.
class GilRelease {
 public:
  explicit GilRelease(size_t work) {
    if (work < kWorthIt) return;
    checked_ = Clock::now();
    interrupts_.emplace([this] { check_signals(); });
    released_.emplace();
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kWorthIt = 16 << 10;
  // Taking the GIL can mean waiting for it, so that is done rarely.
  static constexpr auto kSignalInterval = std::chrono::milliseconds(50);

  void check_signals() {
    if (Clock::now() - checked_ < kSignalInterval) return;
    const nanobind::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() < 0) throw nanobind::python_error();
    checked_ = Clock::now();
  }

  Clock::time_point checked_;
  std::optional<InterruptScope> interrupts_;
  std::optional<nanobind::gil_scoped_release> released_;
};

}  // namespace tokenloom::python
