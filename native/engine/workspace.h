// The memory that one thread tokenizes with, and the pool that keeps it between calls.
#pragma once

#include <atomic>
#include <memory>

#include "engine/hits.h"
#include "engine/misses.h"

namespace tokenloom {

struct Workspace {
  template <bool Aligned>
  struct Lookups {
    FragmentCache<Aligned> cache;
    Hits<Aligned> hits;
    MissScratch<Aligned> misses;
  };

  Tile tile;
  Survey survey;
  BatchScratch batch;
  TokenArrays tokens;  // For a caller that copies them.
  std::tuple<Lookups<false>, Lookups<true>> all_lookups;

  template <bool Aligned>
  Lookups<Aligned>& lookups() {
    return std::get<Lookups<Aligned>>(all_lookups);
  }

  // Gives back what a long run of text without a cut has made it take.
  void shrink() {
    constexpr size_t kOrdinaryTile = 512 << 10;
    if (tile.capacity() <= kOrdinaryTile) return;
    tile = {};
    batch = {};
    tokens = {};
  }
};

// Takes no lock, so a fork can lose a workspace but never block.
class WorkspacePool {
 public:
  class Lease {
   public:
    Lease(WorkspacePool& pool, unsigned worker)
        : pool_(pool), worker_(worker), workspace_(pool.take(worker)) {}
    ~Lease() { pool_.give_back(worker_, std::move(workspace_)); }
    Workspace& operator*() const { return *workspace_; }

   private:
    WorkspacePool& pool_;
    unsigned worker_;
    std::unique_ptr<Workspace> workspace_;
  };

  ~WorkspacePool() {
    for (auto& idle : idle_) delete idle.load();
  }

 private:
  static constexpr unsigned kMostIdle = 256;

  std::unique_ptr<Workspace> take(unsigned worker) {
    for (unsigned i = 0; i < kMostIdle; ++i) {
      auto& idle = idle_[(worker + i) % kMostIdle];
      if (idle.load(std::memory_order_relaxed) == nullptr) continue;
      if (Workspace* found = idle.exchange(nullptr)) return std::unique_ptr<Workspace>(found);
    }
    return std::make_unique<Workspace>();
  }

  void give_back(unsigned worker, std::unique_ptr<Workspace> workspace) {
    workspace->shrink();
    for (unsigned i = 0; i < kMostIdle && workspace; ++i) {
      workspace.reset(idle_[(worker + i) % kMostIdle].exchange(workspace.release()));
    }
  }

  std::array<std::atomic<Workspace*>, kMostIdle> idle_{};
};

}  // namespace tokenloom
