// The instruction sets that code is compiled for, and what each needs of a CPU.
#ifndef EINLOOM_RUNTIME_ABI_TARGETS_H
#define EINLOOM_RUNTIME_ABI_TARGETS_H

#include <array>
#include <cstdint>
#include <string_view>

namespace einloom::abi {

// ELF's machine numbers.
enum Machine : uint8_t { kX86 = 62, kAArch64 = 183 };

enum CpuFeature : uint8_t {
  kX86V3 = 1,
  kX86V4 = 2,
  kAvxVnni = 4,
  kAvx512Vnni = 8,
  kDotProd = 16,
  kAvx512Bf16 = 32,
  // Only AMD has it.
  kSse4a = 64,
};

struct TargetName {
  std::string_view name;
  Machine machine;
  uint32_t features;
};

// Of the targets that a CPU runs, the last is the fastest.
inline constexpr auto kTargets = std::to_array<TargetName>({
    {"x86-64", kX86, 0},
    {"x86-64-v3", kX86, kX86V3},
    {"x86-64-v3-vnni", kX86, kX86V3 | kAvxVnni},
    {"x86-64-v4", kX86, kX86V3 | kX86V4},
    {"x86-64-v4-vnni", kX86, kX86V3 | kX86V4 | kAvx512Vnni},
    {"x86-64-v4-amd", kX86,
     kX86V3 | kX86V4 | kAvx512Vnni | kAvx512Bf16 | kSse4a},
    {"aarch64", kAArch64, 0},
    {"aarch64-dotprod", kAArch64, kDotProd},
});

} // namespace einloom::abi

#endif
