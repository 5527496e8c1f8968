// The runtime is built for any CPU of its architecture. Its few hot loops are
// built a second time for the x86 CPUs that have AVX2 and the bit instructions.
#ifndef EINLOOM_RUNTIME_SPARSE_WIDE_H
#define EINLOOM_RUNTIME_SPARSE_WIDE_H

#include <utility>

namespace einloom::runtime {

#ifdef __x86_64__

inline constexpr bool kMayBeWide = true;

inline bool isWide() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

template <typename Loop>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] auto
runWithAvx2(Loop loop) {
  return loop();
}

template <typename Loop>
auto runWide(Loop loop) {
  return isWide() ? runWithAvx2(std::move(loop)) : loop();
}

#else

inline constexpr bool kMayBeWide = false;

inline bool isWide() { return false; }

template <typename Loop>
auto runWide(Loop loop) {
  return loop();
}

#endif

} // namespace einloom::runtime

#endif
