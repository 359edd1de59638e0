// Raw memory that can grow. Touching small pages for the first time can take as long as
// tokenizing into them, so large blocks use huge pages, or have their small ones made in bulk.
#pragma once

#include <cstddef>

namespace tokenloom {

inline constexpr size_t kHugePage = size_t{2} << 20;

struct Block {
  void* data = nullptr;
  size_t bytes = 0;
};

// A block of at least `bytes` whose first `kept` bytes are those of `block`, which it replaces.
// Throws std::bad_alloc and leaves `block` as it was.
Block reallocate(Block block, size_t bytes, size_t kept);

// Throws std::bad_alloc.
Block allocate_zeros(size_t bytes);

// A hint that bytes [begin, end) are about to be written for the first time. It serves each huge
// page that starts among them. Threads may call it at once.
void prefault(Block block, size_t begin, size_t end) noexcept;

void deallocate(Block block) noexcept;

// Gives the system what malloc has kept of freed memory, as glibc does for threads that have ended.
void return_freed_memory() noexcept;

// Whether a memory cap leaves room for this many more threads, and some to spare. glibc aborts the
// process if a thread gets its stack but then no memory for its thread-local variables.
bool has_room_for_threads(unsigned count);

}  // namespace tokenloom
