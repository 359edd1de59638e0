// Lets long work be stopped from outside, as by Ctrl-C.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

namespace tokenloom {

// While one lives, `check_interrupt` on its thread calls `poll`, which stops the work by throwing.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll)
      : poll_(std::move(poll)), outer_(std::exchange(innermost_, this)) {}
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope() { innermost_ = outer_; }

  static const InterruptScope* innermost() { return innermost_; }
  void poll() const { poll_(); }

 private:
  static inline thread_local const InterruptScope* innermost_ = nullptr;

  std::function<void()> poll_;
  const InterruptScope* outer_;
};

[[gnu::noinline]] inline void check_interrupt() {
  if (const InterruptScope* scope = InterruptScope::innermost()) scope->poll();
}

// For a loop whose length depends on the text: calls `check_interrupt` once for every kStride
// units of progress, which is every few milliseconds.
class InterruptCheck {
 public:
  static constexpr size_t kStride = 64 << 10;

  explicit InterruptCheck(size_t start = 0) : next_(start + kStride) {}

  void reach(size_t position) {
    if (position < next_) [[likely]]
      return;
    next_ = position + kStride;
    check_interrupt();
  }

 private:
  size_t next_;
};

// Calls `work(begin, count)` for consecutive parts of `size` items. It is for arrays that can be so
// large that touching their pages takes seconds.
template <typename Work>
void in_interruptible_parts(size_t size, Work work) {
  constexpr size_t kStride = InterruptCheck::kStride;
  for (size_t begin = 0;; begin += kStride) {
    work(begin, std::min(kStride, size - begin));
    if (size - begin <= kStride) [[likely]]
      return;
    check_interrupt();
  }
}

template <typename T>
void interruptible_fill(std::span<T> values, T value) {
  in_interruptible_parts(values.size(), [&](size_t begin, size_t count) {
    std::fill_n(values.data() + begin, count, value);
  });
}

template <typename From, typename To>
void interruptible_copy(const From* from, size_t size, To* to) {
  in_interruptible_parts(
      size, [&](size_t begin, size_t count) { std::copy_n(from + begin, count, to + begin); });
}

}  // namespace tokenloom
