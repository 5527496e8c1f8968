#include "runtime/module/cpu.h"

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace einloom::runtime {

Cpu Cpu::host() {
  auto bit = [](bool present, abi::CpuFeature feature) {
    return present ? uint32_t{feature} : 0;
  };
#if defined(__x86_64__)
  // These also check that the system saves the wide registers.
  __builtin_cpu_init();
  return {abi::kX86,
          bit(__builtin_cpu_supports("x86-64-v3"), abi::kX86V3) |
              bit(__builtin_cpu_supports("x86-64-v4"), abi::kX86V4) |
              bit(__builtin_cpu_supports("avxvnni"), abi::kAvxVnni) |
              bit(__builtin_cpu_supports("avx512vnni"), abi::kAvx512Vnni) |
              bit(__builtin_cpu_supports("avx512bf16"), abi::kAvx512Bf16) |
              bit(__builtin_cpu_supports("sse4a"), abi::kSse4a)};
#else
  return {abi::kAArch64,
          bit(getauxval(AT_HWCAP) & HWCAP_ASIMDDP, abi::kDotProd)};
#endif
}

const abi::TargetName &Cpu::bestTarget() const {
  // Every machine has a target that needs no feature.
  auto target = abi::kTargets.rbegin();
  while (!runs(target->machine, target->features))
    ++target;
  return *target;
}

} // namespace einloom::runtime
