#include "blocks.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

// Sanitizers see only what malloc gives.
#if defined(__linux__) && !defined(TOKENLOOM_SANITIZE)
#define TOKENLOOM_HUGE_PAGES
#include <pthread.h>
#include <sys/mman.h>
#endif

namespace tokenloom {

#ifdef TOKENLOOM_HUGE_PAGES
namespace {

// A block is mapped if and only if it has at least this many bytes.
constexpr size_t kHugePage = size_t{2} << 20;

void* checked(void* mapping) {
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  return mapping;
}

// Older kernels do not align a mapping, and would give its two ends small pages.
void* map_aligned(size_t bytes) {
  auto* wide = static_cast<char*>(checked(mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
  const size_t before = -reinterpret_cast<uintptr_t>(wide) % kHugePage;
  if (before != 0) munmap(wide, before);
  munmap(wide + before + bytes, kHugePage - before);
  madvise(wide + before, bytes, MADV_HUGEPAGE);
  return wide + before;
}

Block remap(Block block, size_t bytes, size_t kept) {
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  if (block.bytes >= kHugePage) {
    return {checked(mremap(block.data, block.bytes, bytes, MREMAP_MAYMOVE)), bytes};
  }
  void* data = map_aligned(bytes);
  if (kept != 0) std::memcpy(data, block.data, kept);
  std::free(block.data);
  return {data, bytes};
}

}  // namespace
#endif

Block reallocate(Block block, size_t bytes, [[maybe_unused]] size_t kept) {
#ifdef TOKENLOOM_HUGE_PAGES
  if (bytes >= kHugePage || block.bytes >= kHugePage) return remap(block, bytes, kept);
#endif
  void* data = std::realloc(block.data, bytes);
  if (data == nullptr) throw std::bad_alloc();
  return {data, bytes};
}

void deallocate(Block block) noexcept {
#ifdef TOKENLOOM_HUGE_PAGES
  if (block.bytes >= kHugePage) {
    munmap(block.data, block.bytes);
    return;
  }
#endif
  std::free(block.data);
}

bool has_room_for_threads([[maybe_unused]] unsigned count) {
#ifdef TOKENLOOM_HUGE_PAGES
  constexpr size_t kSpareBytes = size_t{32} << 20;
  pthread_attr_t defaults;
  size_t stack_bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack_bytes);
  pthread_attr_destroy(&defaults);
  const size_t bytes = count * stack_bytes + kSpareBytes;
  void* probe = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return false;
  munmap(probe, bytes);
#endif
  return true;
}

}  // namespace tokenloom
