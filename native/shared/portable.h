// What lets a header of this folder compile both in the CPU core and, through NVRTC, for a GPU.
// Such a header includes nothing from the standard library and allocates nothing.
#pragma once

// TOKENLOOM_GPU_ALIGNED lets a GPU read or write a pair of 32-bit members with one instruction.
// The CPU must do without: it maps its tables from files that align them to four bytes.
#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define TOKENLOOM_SHARED __host__ __device__ inline
#define TOKENLOOM_GPU_ALIGNED alignas(8)
#else
#define TOKENLOOM_SHARED inline
#define TOKENLOOM_GPU_ALIGNED
#endif

#ifdef __CUDACC_RTC__
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;
using int32_t = int;
using int64_t = long long;
#else
#include <stddef.h>
#include <stdint.h>
#endif

namespace tokenloom {

inline constexpr uint32_t kNoId = 0xFFFFFFFF;

}  // namespace tokenloom
