// How a call's texts group into samples, each of one or more segments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace tokenloom {

class Samples {
 public:
  // Every sample has `width` segments.
  Samples(size_t segments, size_t width) : count_(segments / width), width_(width) {}
  // Sample i has the segments from splits[i] up to splits[i + 1].
  explicit Samples(std::span<const int64_t> splits) : count_(splits.size() - 1), splits_(splits) {}

  size_t size() const { return count_; }
  size_t first_segment(size_t i) const { return splits_.empty() ? i * width_ : splits_[i]; }
  size_t segment_count(size_t i) const { return first_segment(i + 1) - first_segment(i); }

  size_t sample_of(size_t segment) const {
    if (splits_.empty()) return segment / width_;
    return std::ranges::upper_bound(splits_, int64_t(segment)) - splits_.begin() - 1;
  }

 private:
  size_t count_;
  size_t width_ = 0;
  std::span<const int64_t> splits_;
};

}  // namespace tokenloom
