// What the kernels use of CUDA, for a host compiler. Threads run one at a time, in shuffled order.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#define __global__
#define __device__

struct HostIndex {
  unsigned x;
};
static thread_local HostIndex blockIdx, blockDim, threadIdx;

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline unsigned atomicOr(unsigned* word, unsigned bits) {
  return std::exchange(*word, *word | bits);
}
inline void atomicMax(long long* word, long long value) { *word = std::max(*word, value); }

// Returns 0 if the caller's struct is not the size of the kernel's.
template <typename Fields>
int run_on_host(void (*kernel)(int64_t, Fields), int64_t grid, int64_t block, int64_t seed,
                int64_t threads, int64_t size, const void* bytes) {
  if (size != sizeof(Fields)) return 0;
  Fields fields;
  std::memcpy(static_cast<void*>(&fields), bytes, sizeof fields);
  std::vector<uint32_t> order(grid * block);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand(seed));
  blockDim.x = block;
  for (const uint32_t thread : order) {
    blockIdx.x = thread / blockDim.x;
    threadIdx.x = thread % blockDim.x;
    kernel(threads, fields);
  }
  return 1;
}

#define HOST_LAUNCHER(name)                                                             \
  extern "C" int run_##name(int64_t grid, int64_t block, int64_t seed, int64_t threads, \
                            int64_t size, const void* bytes) {                          \
    return run_on_host(name, grid, block, seed, threads, size, bytes);                  \
  }
