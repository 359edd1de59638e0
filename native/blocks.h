// Raw memory that can grow. Large blocks ask for huge pages: touching small ones for the first
// time runs at about 2 GB/s, which is slower than tokenizing into them.
#pragma once

#include <cstddef>

namespace tokenloom {

struct Block {
  void* data = nullptr;
  size_t bytes = 0;
};

// A block of at least `bytes` whose first `kept` bytes are those of `block`, which it replaces.
// Throws std::bad_alloc and leaves `block` as it was.
Block reallocate(Block block, size_t bytes, size_t kept);

void deallocate(Block block) noexcept;

// Whether a memory cap leaves room for this many more threads, and some to spare. glibc aborts the
// process if a thread gets its stack but then no memory for its thread-local variables.
bool has_room_for_threads(unsigned count);

}  // namespace tokenloom
