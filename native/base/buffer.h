// A vector of plain values that does not initialize them, and whose memory can be given away.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "base/blocks.h"
#include "base/fence.h"

namespace tokenloom {

template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(size_t size, T value) { std::fill_n(extend(size), size, value); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (block_.data != nullptr) deallocate(block_);
  }

  T* data() { return static_cast<T*>(block_.data); }
  const T* data() const { return static_cast<const T*>(block_.data); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }
  size_t size() const { return size_; }
  size_t capacity() const { return block_.bytes / sizeof(T); }
  bool empty() const { return size_ == 0; }

  void clear() { set_size(0); }

  void reserve(size_t count) {
    if (count * sizeof(T) > block_.bytes) [[unlikely]]
      grow(count);
    fence_.open_to(block_, count * sizeof(T));
  }

  // Reserves room that may well stay unused. Call `prefault` on the parts that are used.
  void reserve_untouched(size_t count) {
    if (count <= capacity()) return;
    block_ = reallocate(block_, count * sizeof(T), size_ * sizeof(T));
    fence_.surround(block_);
  }

  // Call before writing values [begin, end) for the first time.
  void prefault(size_t begin, size_t end) const {
    const auto page_before = [](size_t at) { return (at * sizeof(T) - 1) / kHugePage; };
    if (page_before(begin) != page_before(end)) [[unlikely]] {
      tokenloom::prefault(block_, begin * sizeof(T), end * sizeof(T));
    }
  }

  void resize(size_t count) {
    reserve(count);
    set_size(count);
  }

  // Makes room for `count` values past the end. Write them, then call `set_end`.
  T* room(size_t count) {
    reserve(size_ + count);
    return end();
  }
  void set_end(const T* end) { set_size(end - data()); }

  // Adds `count` values that the caller must write.
  T* extend(size_t count) {
    T* added = room(count);
    size_ += count;
    return added;
  }

  void push_back(T value) { *extend(1) = value; }

  void append(const T* values, size_t count) {
    if (count != 0) std::memcpy(extend(count), values, count * sizeof(T));
  }

  // Hands over the memory, less what was reserved in vain. The caller must deallocate it.
  Block release() {
    if (size_ != 0) block_ = reallocate(block_, size_ * sizeof(T), size_ * sizeof(T));
    size_ = 0;
    fence_ = {};
    return std::exchange(block_, {});
  }

 private:
  static constexpr size_t kLeastCapacity = 64;
  static constexpr size_t kMostPrefaulted = 16 << 20;

  void swap(Buffer& other) {
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    std::swap(fence_, other.fence_);
  }

  void set_size(size_t count) {
    size_ = count;
    fence_.close_from(block_, count * sizeof(T));
  }

  [[gnu::noinline]] void grow(size_t count) {
    const size_t target = std::max({count, 2 * capacity(), kLeastCapacity});
    reserve_untouched(target);
    prefault(size_, std::min(count, size_ + kMostPrefaulted / sizeof(T)));
  }

  Block block_;
  size_t size_ = 0;
  [[no_unique_address]] Fence fence_;
};

}  // namespace tokenloom
