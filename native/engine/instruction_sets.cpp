#include "engine/instruction_sets.h"

#include <vector>

namespace tokenloom {
namespace {

std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2")) {
      sets.push_back({"avx512", find_cuts_avx512, make_keys_avx512});
    }
    sets.push_back({"avx2", find_cuts_avx2, make_keys_avx2});
  }
#elif defined(__aarch64__)
  sets.push_back({"neon", find_cuts_neon, make_keys_scalar});
#endif
  sets.push_back({"scalar", find_cuts_scalar, make_keys_scalar});
  return sets;
}

}  // namespace

std::span<const InstructionSet> instruction_sets() {
  static const std::vector<InstructionSet> sets = detect();
  return sets;
}

}  // namespace tokenloom
