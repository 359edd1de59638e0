// The memory that one thread tokenizes with. It holds nothing of any engine between calls.
#pragma once

#include <memory>

#include "base/parallel.h"
#include "engine/lookups.h"

namespace tokenloom {

struct Workspace {
  Tile tile;
  Tile words;  // Of `tile`, if the cache goes by word.
  BatchScratch batch;
  std::tuple<LookupScratch<false>, LookupScratch<true>> lookups;
  TokenArrays tokens;  // Of one short text.
};

// Borrows the thread's workspace, which lasts as long as the thread. A signal handler that
// tokenizes in the middle of a call finds it gone, and makes another.
class WorkspaceLease {
 public:
  WorkspaceLease() : workspace_(std::move(home_)) {
    if (!workspace_) workspace_ = std::make_shared<Workspace>();
  }

  // One that a long text without a cut has made large is not kept.
  ~WorkspaceLease() {
    constexpr size_t kLargestKeptTile = 512 << 10;
    if ((**this).tile.capacity() <= kLargestKeptTile) home_ = std::move(workspace_);
  }

  Workspace& operator*() const { return *static_cast<Workspace*>(workspace_.get()); }

 private:
  std::shared_ptr<void>& home_ = thread_scratch();
  std::shared_ptr<void> workspace_;
};

}  // namespace tokenloom
