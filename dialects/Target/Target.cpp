#include "dialects/Target/Target.h"

#include "runtime/abi/targets.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <array>

namespace mlir::loom {
namespace {

// vpmaddubsw is absent because it saturates.
constexpr auto kSse2Dots = std::to_array<DotInstruction>(
    {{"llvm.x86.sse2.pmadd.wd", 16, true, true, false}});
constexpr auto kAvx2Dots = std::to_array<DotInstruction>(
    {{"llvm.x86.avx2.pmadd.wd", 16, true, true, false}});
constexpr auto kAvxVnniDots = std::to_array<DotInstruction>(
    {{"llvm.x86.avx512.vpdpbusd.256", 8, false, true, true},
     {"llvm.x86.avx512.vpdpwssd.256", 16, true, true, true}});
constexpr auto kAvx512Dots = std::to_array<DotInstruction>(
    {{"llvm.x86.avx512.pmaddw.d.512", 16, true, true, false}});
constexpr auto kAvx512VnniDots = std::to_array<DotInstruction>(
    {{"llvm.x86.avx512.vpdpbusd.512", 8, false, true, true},
     {"llvm.x86.avx512.vpdpwssd.512", 16, true, true, true}});
// Intel's cores run vdpbf16ps no faster than the multiply-adds that it saves.
constexpr auto kZenDots = std::to_array<DotInstruction>(
    {kAvx512VnniDots[0],
     kAvx512VnniDots[1],
     {"llvm.x86.avx512bf16.dpbf16ps.512", 16, true, true, true, true}});
constexpr auto kNeonDots = std::to_array<DotInstruction>(
    {{"llvm.aarch64.neon.sdot", 8, true, true, true},
     {"llvm.aarch64.neon.udot", 8, false, false, true}});

constexpr int64_t kKiB = 1024;

// Without FMA a product needs a register of its own, and so does each
// broadcast: 8 accumulators leave room for them.
constexpr Target kSse2 = {.name = "x86-64",
                          .triple = "x86_64-unknown-linux-gnu",
                          .cpu = "x86-64",
                          .features = "",
                          .vectorBytes = 16,
                          .tileRows = 4,
                          .tileVectors = 2,
                          .maskedBytes = 0,
                          .hasFma = false,
                          .convertsHalf = false,
                          .hasMinimum = false,
                          .l1Bytes = 32 * kKiB,
                          .l2Bytes = 256 * kKiB,
                          .nearBytes = 256 * kKiB,
                          .dots = kSse2Dots};

// 12 accumulators, 2 loads and a broadcast fill 15 of the 16 registers.
constexpr Target kAvx2 = {.name = "x86-64-v3",
                          .triple = kSse2.triple,
                          .cpu = "x86-64-v3",
                          .features = "",
                          .vectorBytes = 32,
                          .tileRows = 6,
                          .tileVectors = 2,
                          .maskedBytes = 4,
                          .hasFma = true,
                          .convertsHalf = true,
                          .hasMinimum = false,
                          .l1Bytes = 32 * kKiB,
                          .l2Bytes = 512 * kKiB,
                          .nearBytes = 4096 * kKiB,
                          .chunkBytes = 16 * kKiB,
                          .dots = kAvx2Dots};

constexpr Target kAvx512 = {.name = "x86-64-v4",
                            .triple = kSse2.triple,
                            .cpu = "x86-64-v4",
                            .features = "-prefer-256-bit",
                            .vectorBytes = 64,
                            .vectorRegisters = 32,
                            .tileRows = 6,
                            .tileVectors = 4,
                            .maskedBytes = 1,
                            .masksStores = true,
                            .hasFma = true,
                            .convertsHalf = true,
                            .hasMinimum = false,
                            .hasRange = true,
                            .hasLdexp = true,
                            .l1Bytes = 32 * kKiB,
                            .l2Bytes = 1024 * kKiB,
                            .nearBytes = 1024 * kKiB,
                            .dots = kAvx512Dots};

constexpr Target kNeon = {.name = "aarch64",
                          .triple = "aarch64-unknown-linux-gnu",
                          .cpu = "generic",
                          .features = "+neon",
                          .vectorBytes = 16,
                          .vectorRegisters = 32,
                          .tileRows = 8,
                          .tileVectors = 3,
                          .maskedBytes = 0,
                          .hasFma = true,
                          .convertsHalf = true,
                          .hasMinimum = true,
                          .l1Bytes = 32 * kKiB,
                          .l2Bytes = 512 * kKiB,
                          .nearBytes = 512 * kKiB,
                          .dots = {}};

constexpr Target withDots(Target base, llvm::StringRef name,
                          llvm::StringRef features,
                          llvm::ArrayRef<DotInstruction> dots) {
  base.name = name;
  base.features = features;
  base.dots = dots;
  return base;
}

// AVX-512 without VNNI means Skylake, whose microcode against data sampling
// makes a gather three times as slow as its loads.
constexpr Target withGather(Target base) {
  base.hasGather = true;
  return base;
}

// Zen 4 and later, as timed on Zen 5.
constexpr Target onZen(Target base) {
  base.hasGather = base.microcodesGather = true;
  base.scans = base.hasQuickL2 = true;
  base.tallRows = 8;
  base.nearBytes = kAvx2.nearBytes;
  base.coldLines = 256;
  base.chunkBytes = 32 * kKiB;
  base.keptBytes = 36 * kKiB * kKiB;
  return base;
}

// Without fast-dpwssd, LLVM splits that instruction into two.
constexpr auto kTargets = std::to_array<Target>({
    kSse2,
    kAvx2,
    withDots(kAvx2, "x86-64-v3-vnni", "+avxvnni,+fast-dpwssd", kAvxVnniDots),
    kAvx512,
    withDots(withGather(kAvx512), "x86-64-v4-vnni",
             "-prefer-256-bit,+avx512vnni,+fast-dpwssd", kAvx512VnniDots),
    onZen(
        withDots(kAvx512, "x86-64-v4-amd",
                 "-prefer-256-bit,+avx512vnni,+fast-dpwssd,+avx512bf16,+prfchw",
                 kZenDots)),
    kNeon,
    withDots(kNeon, "aarch64-dotprod", "+neon,+dotprod", kNeonDots),
});
static_assert(kTargets.size() == einloom::abi::kTargets.size());

llvm::StringRef hostName() {
  llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64())
    return has["dotprod"] ? "aarch64-dotprod" : "aarch64";
  if (has["avx512bw"] && has["avx512dq"] && has["avx512vl"]) {
    if (!has["avx512vnni"])
      return "x86-64-v4";
    return has["avx512bf16"] && has["sse4a"] ? "x86-64-v4-amd"
                                             : "x86-64-v4-vnni";
  }
  if (has["avx2"] && has["fma"] && has["bmi2"])
    return has["avxvnni"] ? "x86-64-v3-vnni" : "x86-64-v3";
  return "x86-64";
}

} // namespace

const Target *findTarget(llvm::StringRef name) {
  if (name.empty())
    name = hostName();
  const auto *found = llvm::find_if(
      kTargets, [&](const Target &target) { return target.name == name; });
  return found == kTargets.end() ? nullptr : found;
}

const DotInstruction *findDot(llvm::StringRef intrinsic) {
  for (const Target &target : kTargets)
    for (const DotInstruction &dot : target.dots)
      if (dot.intrinsic == intrinsic)
        return &dot;
  return nullptr;
}

} // namespace mlir::loom
