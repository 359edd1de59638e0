// Puts the outputs of jobs end to end, in order, as they finish.
//
// A job's place is known once all earlier jobs have finished. Until then its output is parked, and
// whoever finishes the last of those copies it. Jobs write to a ring of arrays, so a worker waits
// only if it is a whole ring ahead of the slowest. That bounds the memory.
#pragma once

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include "engine/scanner.h"

namespace tokenloom {

class Collector {
 public:
  // Job i reads from bounds[i] to bounds[i + 1].
  Collector(const ScanTask& task, std::span<const Cursor> bounds, size_t ring_size,
            TokenArrays& out)
      : task_(task), bounds_(bounds), out_(out), ring_(ring_size) {
    out.resize(out.ids.capacity(), task.aligned);
    for (size_t job = 0; job < ring_.size(); ++job) ring_[job].job = job;
  }

  // The empty arrays that a job writes to. Null if the call has been abandoned while it waited.
  TokenArrays* start(size_t job) {
    constexpr auto kInterruptPeriod = std::chrono::milliseconds(20);
    Output& output = output_of(job);
    for (;; check_interrupt()) {
      std::unique_lock lock(order_mutex_);
      const auto can_go_on = [&] { return output.job == job || job > abandoned_job_; };
      if (output.is_free.wait_for(lock, kInterruptPeriod, can_go_on)) {
        return job > abandoned_job_ ? nullptr : &output.tokens;
      }
    }
  }

  // `extent` is that of what the job read of its unfinished last row.
  void submit(size_t job, Extent extent) {
    for (auto [placed, end] = park(job, extent); placed < end; ++placed) {
      check_interrupt();
      Output& output = output_of(placed);
      copy(output);
      output.tokens.resize(0, task_.aligned);
      const std::lock_guard lock(order_mutex_);
      output.job += ring_.size();
      output.is_parked = false;
      output.is_free.notify_all();
    }
  }

  // Call if a job fails. Later ones then need not run, and must not wait for it.
  void abandon(size_t job) {
    const std::lock_guard lock(order_mutex_);
    abandoned_job_ = std::min(abandoned_job_, job);
    for (Output& output : ring_) output.is_free.notify_all();
  }

  void finish() { out_.resize(placed_tokens_, task_.aligned); }

 private:
  struct alignas(64) Output {
    size_t job;  // The one that has these arrays, or is next to have them.
    bool is_parked = false;
    std::condition_variable is_free;
    TokenArrays tokens;
    Extent extent;
    size_t place = 0;
    Extent before{};  // Of what earlier jobs read of its first row.
  };

  Output& output_of(size_t job) { return ring_[job % ring_.size()]; }

  // Returns the range of jobs whose place has now become known.
  std::pair<size_t, size_t> park(size_t job, Extent extent) {
    const std::lock_guard lock(order_mutex_);
    output_of(job).extent = extent;
    output_of(job).is_parked = true;
    const size_t first = placed_jobs_;
    for (;; ++placed_jobs_) {
      Output& next = output_of(placed_jobs_);
      if (next.job != placed_jobs_ || !next.is_parked) return {first, placed_jobs_};
      next.place = std::exchange(placed_tokens_, placed_tokens_ + next.tokens.size());
      next.before = open_row_;
      if (bounds_[next.job].row != bounds_[next.job + 1].row) open_row_ = {};
      open_row_ += next.extent;
    }
  }

  void copy(const Output& output) {
    const size_t first_row = bounds_[output.job].row;
    const size_t end_row = bounds_[output.job + 1].row;
    const TokenView tokens = TokenView::of(output.tokens, task_.aligned);
    const size_t in_first = first_row == end_row ? tokens.size : task_.row_ends[first_row];
    for (size_t row = first_row; row < end_row; ++row) task_.row_ends[row] += output.place;

    const auto lock = hold_with_room(output.place + tokens.size);
    tokens.slice(0, in_first).copy_to(out_, output.place, output.before);
    tokens.slice(in_first, tokens.size - in_first).copy_to(out_, output.place + in_first, {});
  }

  // Growing may move the arrays, so it waits for the copies in progress.
  std::shared_lock<std::shared_mutex> hold_with_room(size_t size) {
    std::shared_lock lock(move_mutex_);
    if (room_ >= size) return lock;
    lock.unlock();
    {
      const std::lock_guard exclusive(move_mutex_);
      const size_t room = room_ >= size ? room_ : 2 * size;
      out_.resize(room, task_.aligned);
      room_ = room;
    }
    lock.lock();
    return lock;
  }

  const ScanTask& task_;
  std::span<const Cursor> bounds_;
  TokenArrays& out_;
  std::shared_mutex move_mutex_;
  size_t room_ = out_.ids.capacity();

  std::mutex order_mutex_;
  std::vector<Output> ring_;
  size_t abandoned_job_ = SIZE_MAX;
  size_t placed_jobs_ = 0;
  size_t placed_tokens_ = 0;
  Extent open_row_;
};

}  // namespace tokenloom
