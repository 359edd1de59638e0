// The memory that one thread tokenizes with, and the pool that keeps it between calls.
#pragma once

#include <atomic>
#include <memory>

#include "fast/chunk_cache.h"
#include "pipeline/pipeline.h"

namespace tokenloom {

// A few kilobytes of text, copied here as UTF-8. Short rows then share one scan, and reading past
// the end of a chunk is safe.
struct Stage {
  // A row, or the part of one between two certain cuts.
  struct Part {
    size_t row;
    uint32_t end;  // In `text`.
    Position position;
    bool ends_row;
  };

  Buffer<uint8_t> text;
  Buffer<Part> parts;
  Buffer<uint64_t> part_ends;  // One bit for each byte.
  Buffer<uint32_t> bounds;     // Chunk i is text[bounds[i], bounds[i + 1]).
};

struct Workspace {
  Stage stage;
  PipelineScratch scratch;
  std::tuple<ChunkCache<false>, ChunkCache<true>> caches;

  // Gives back what a long run of text without a cut has made it take.
  void shrink() {
    constexpr size_t kOrdinaryStage = 256 << 10;
    if (stage.text.capacity() <= kOrdinaryStage) return;
    stage = {};
    scratch = {};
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
