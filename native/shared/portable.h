// What lets a header of this folder compile both in the CPU core and, through NVRTC, for a GPU.
// Such a header includes nothing from the standard library and allocates nothing.
#pragma once

#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define TOKENLOOM_SHARED __host__ __device__ inline
#else
#define TOKENLOOM_SHARED inline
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
