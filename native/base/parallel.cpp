#include "base/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "base/blocks.h"
#include "base/fork_safe_mutex.h"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace tokenloom {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<std::mutex>;

constexpr auto kIdleLifetime = 1s;
constexpr auto kInterruptPeriod = 20ms;
// Waking a sleeping thread takes about as long as this, which is a good part of a mid-sized call.
constexpr auto kSpinTime = 100us;

template <typename Condition>
void spin_briefly_until(Condition holds) {
  const auto end = std::chrono::steady_clock::now() + kSpinTime;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

// One call of run_on_pool. It lives on the caller's stack.
class Call {
 public:
  Call(unsigned count, const std::function<void(unsigned)>& work)
      : count(count), unfinished(count), work_(work), failures_(count) {}

  void run_share(unsigned worker, bool on_caller) noexcept {
    try {
      const InterruptScope scope([this, on_caller] {
        if (on_caller) poll_caller();
        if (interrupted_) throw Stopped{};
      });
      work_(worker);
    } catch (...) {
      failures_[worker] = std::current_exception();
    }
  }

  // Only the calling thread can notice an interrupt. This passes one on to the workers.
  void poll_caller() noexcept {
    if (interrupted_ || caller_ == nullptr) return;
    try {
      caller_->poll();
    } catch (...) {
      interrupt_ = std::current_exception();
      interrupted_ = true;
    }
  }

  void rethrow() const {
    if (interrupted_) std::rethrow_exception(interrupt_);
    for (const std::exception_ptr& failure : failures_) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  // These change only under the pool's lock.
  const unsigned count;
  unsigned taken = 0;
  std::atomic<unsigned> unfinished;
  std::condition_variable finished;

 private:
  struct Stopped {};

  const std::function<void(unsigned)>& work_;
  std::vector<std::exception_ptr> failures_;
  const InterruptScope* caller_ = InterruptScope::innermost();
  std::atomic<bool> interrupted_ = false;
  std::exception_ptr interrupt_;
};

class Pool {
 public:
  void run(Call& call) {
    Lock lock(mutex_);
    waiting_.push_back(&call);
    untaken_ += call.count;
    const unsigned first = take_share(call);
    wake_or_start_threads(call.count - 1);
    run_share(call, first, /*on_caller=*/true, lock);
    while (call.taken < call.count) run_share(call, take_share(call), /*on_caller=*/true, lock);

    lock.unlock();
    spin_briefly_until([&] { return call.unfinished == 0; });
    lock.lock();
    while (!call.finished.wait_for(lock, kInterruptPeriod, [&] { return call.unfinished == 0; })) {
      lock.unlock();
      call.poll_caller();
      lock.lock();
    }
  }

 private:
  unsigned take_share(Call& call) {
    if (call.taken + 1 == call.count) std::erase(waiting_, &call);
    --untaken_;
    return call.taken++;
  }

  static void run_share(Call& call, unsigned worker, bool on_caller, Lock& lock) {
    lock.unlock();
    call.run_share(worker, on_caller);
    lock.lock();
    if (--call.unfinished == 0) call.finished.notify_one();
  }

  // If the system refuses a thread, its share falls to the others.
  void wake_or_start_threads(unsigned wanted) noexcept {
    for (unsigned i = 0; i < std::min(wanted, idle_); ++i) has_work_.notify_one();
    if (wanted <= idle_ || !has_room_for_threads(wanted - idle_)) return;
    const unsigned before = idle_;
    std::atomic<unsigned> ready = 0;
    try {
      for (; idle_ < wanted; ++idle_) std::thread(&Pool::serve, this, &ready).detach();
    } catch (const std::exception&) {
    }
    threads_ += idle_ - before;
    while (ready != idle_ - before) std::this_thread::yield();
  }

  // glibc allocates a thread's variables at their first use, and aborts if it cannot. So the caller
  // waits while a new thread uses ours and the C++ library's, before the work takes any memory.
  void serve(std::atomic<unsigned>* ready) {
    thread_scratch();
    [[maybe_unused]] const volatile int none = std::uncaught_exceptions();
    ++*ready;
    Lock lock(mutex_);
    while (has_work_.wait_for(lock, kIdleLifetime, [&] { return !waiting_.empty(); })) {
      Call& call = *waiting_.front();
      --idle_;
      run_share(call, take_share(call), /*on_caller=*/false, lock);
      ++idle_;
      lock.unlock();
      spin_briefly_until([&] { return untaken_ != 0; });
      lock.lock();
    }
    --idle_;
    thread_scratch().reset();
    const bool is_last = --threads_ == 0;
    lock.unlock();
    if (is_last) return_freed_memory();
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<Call*> waiting_;  // The calls that have shares which nobody has taken.
  std::atomic<unsigned> untaken_ = 0;
  unsigned threads_ = 0;
  unsigned idle_ = 0;
};

// Neither is ever destroyed, since other threads may use them while the process exits.
std::mutex& process_mutex = *new std::mutex;
Pool* pool = nullptr;

#ifndef _WIN32
// The child abandons its copy of the pool, whose threads did not come along.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { process_mutex.lock(); }, [] { process_mutex.unlock(); },
                   [] {
                     pool = nullptr;
                     process_mutex.unlock();
                   });
#endif

Pool& process_pool() {
  const std::lock_guard lock(process_mutex);
  if (pool == nullptr) pool = new Pool;
  return *pool;
}

}  // namespace

std::mutex& fork_safe_mutex() { return process_mutex; }

std::shared_ptr<void>& thread_scratch() {
  static thread_local std::shared_ptr<void> scratch;
  return scratch;
}

void run_on_pool(unsigned count, const std::function<void(unsigned)>& work) {
  Call call(count, work);
  process_pool().run(call);
  call.rethrow();
}

}  // namespace tokenloom
