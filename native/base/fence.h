// Shows AddressSanitizer how much of a block was asked for, so that spare capacity hides no
// overrun. In other builds it is empty and does nothing.
#pragma once

#include <cstddef>

#include "base/blocks.h"

#ifdef TOKENLOOM_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

namespace tokenloom {

#ifdef TOKENLOOM_SANITIZE

class Fence {
 public:
  // Call on a block that has just been allocated or moved.
  void surround(Block block) {
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(block.data) + open_, block.bytes - open_);
  }

  void open_to(Block block, size_t bytes) {
    if (bytes <= open_) return;
    ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(block.data) + open_, bytes - open_);
    open_ = bytes;
  }

  void close_from(Block block, size_t bytes) {
    if (bytes >= open_) return;
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(block.data) + bytes, open_ - bytes);
    open_ = bytes;
  }

 private:
  size_t open_ = 0;  // So many bytes from the block's start may be touched.
};

#else

struct Fence {
  void surround(Block) {}
  void open_to(Block, size_t) {}
  void close_from(Block, size_t) {}
};

#endif

}  // namespace tokenloom
