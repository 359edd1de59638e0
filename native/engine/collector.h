// Puts the outputs of jobs end to end, in order, as they finish.
//
// A job's place is known once all earlier jobs have finished. Until then its output is parked, and
// whoever finishes the last of those copies it. So no worker waits, and copying is shared out.
#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>

#include "engine/scanner.h"

namespace tokenloom {

class Collector {
 public:
  // Job i reads from bounds[i] to bounds[i + 1].
  Collector(const ScanTask& task, std::span<const Cursor> bounds, TokenArrays& out)
      : task_(task), bounds_(bounds), out_(out) {
    out.resize(out.ids.capacity(), task.aligned);
  }

  // Takes a job's tokens, and leaves in their place arrays to reuse for the next.
  void submit(size_t job, TokenArrays& tokens, Extent extent) {
    std::vector<Output> placed = park({job, std::move(tokens), extent});
    for (const Output& output : placed) {
      check_interrupt();  // Any number can have been parked behind a slow job.
      copy(output);
    }
    if (!placed.empty()) tokens = std::move(placed.back().tokens);
  }

  void finish() { out_.resize(placed_tokens_, task_.aligned); }

 private:
  struct Output {
    size_t job;
    TokenArrays tokens;
    Extent extent;  // Of what it read of its unfinished last row.
    size_t place = 0;
    Extent before{};  // Of what earlier jobs read of its first row.
  };

  // Returns the outputs whose place has now become known.
  std::vector<Output> park(Output output) {
    const std::lock_guard lock(order_mutex_);
    parked_.emplace(output.job, std::move(output));
    std::vector<Output> placed;
    for (; !parked_.empty() && parked_.begin()->first == placed_jobs_; ++placed_jobs_) {
      Output& next = placed.emplace_back(std::move(parked_.extract(placed_jobs_).mapped()));
      next.place = std::exchange(placed_tokens_, placed_tokens_ + next.tokens.size());
      next.before = open_row_;
      if (bounds_[next.job].row != bounds_[next.job + 1].row) open_row_ = {};
      open_row_ += next.extent;
    }
    return placed;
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
  std::map<size_t, Output> parked_;
  size_t placed_jobs_ = 0;
  size_t placed_tokens_ = 0;
  Extent open_row_;
};

}  // namespace tokenloom
