#include "base/blocks.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#ifdef __GLIBC__
#include <malloc.h>
#endif

// Sanitizers see only what malloc gives.
#if defined(__linux__) && !defined(TOKENLOOM_SANITIZE)
#define TOKENLOOM_HUGE_PAGES
#include <pthread.h>
#include <sys/mman.h>
#endif

namespace tokenloom {

#ifdef TOKENLOOM_HUGE_PAGES
namespace {

// A block is mapped if and only if it has at least kHugePage bytes.

using Clock = std::chrono::steady_clock;

// A huge page takes about 0.2 ms to make, and as many small ones 1 ms. But it takes 4 ms or more if
// the kernel must compact memory first, or a virtual machine must get it back from its host. After
// one such page, small ones are used for a while.
constexpr auto kSlowHugePage = std::chrono::microseconds(1500);
constexpr auto kSmallPagesPeriod = std::chrono::seconds(1);
std::atomic<Clock::time_point> huge_pages_resume;

// MADV_POPULATE_WRITE. Kernels before 5.14 refuse it, which does no harm.
constexpr int kPopulateWrite = 23;

// For the whole block: one whose parts differ could not be remapped.
bool choose_page_size(Block block) {
  const bool huge = Clock::now() >= huge_pages_resume.load(std::memory_order_relaxed);
  madvise(block.data, block.bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return huge;
}

void populate(Block block, size_t at) {
  const bool huge = choose_page_size(block);
  const Clock::time_point start = Clock::now();
  madvise(static_cast<char*>(block.data) + at, kHugePage, kPopulateWrite);
  if (huge && Clock::now() - start > kSlowHugePage) huge_pages_resume = start + kSmallPagesPeriod;
}

size_t whole_pages(size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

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
  choose_page_size({wide + before, bytes});
  return wide + before;
}

Block remap(Block block, size_t bytes, size_t kept) {
  bytes = whole_pages(bytes);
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

Block allocate_zeros(size_t bytes) {
  const Block block = reallocate({}, bytes, 0);
#ifdef TOKENLOOM_HUGE_PAGES
  if (block.bytes >= kHugePage) return block;  // A new mapping is zeros already.
#endif
  std::memset(block.data, 0, block.bytes);
  return block;
}

void prefault([[maybe_unused]] Block block, [[maybe_unused]] size_t begin,
              [[maybe_unused]] size_t end) noexcept {
#ifdef TOKENLOOM_HUGE_PAGES
  if (block.bytes < kHugePage) return;
  for (size_t at = whole_pages(begin); at < end; at += kHugePage) populate(block, at);
#endif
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

void return_freed_memory() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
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
