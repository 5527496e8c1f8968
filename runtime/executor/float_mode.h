// One floating-point mode on every thread that computes: round to nearest, keep
// denormals, trap nothing. Hosts differ (XLA flushes denormals), and a result
// must not depend on which thread took which step.
#ifndef EINLOOM_RUNTIME_EXECUTOR_FLOAT_MODE_H
#define EINLOOM_RUNTIME_EXECUTOR_FLOAT_MODE_H

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace einloom::runtime {

class StandardFloatMode {
public:
  // Writing the register stalls the pipeline, so it is left alone if it can be.
  StandardFloatMode() : saved(read()) {
    if (differs())
      write(kStandard);
  }
  StandardFloatMode(const StandardFloatMode &) = delete;
  StandardFloatMode &operator=(const StandardFloatMode &) = delete;
  ~StandardFloatMode() {
    if (differs())
      write(saved);
  }

private:
#if defined(__x86_64__)
  static constexpr uint64_t kStandard = _MM_MASK_MASK;
  static constexpr uint64_t kStatusBits = _MM_EXCEPT_MASK;
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  static constexpr uint64_t kStandard = 0;
  static constexpr uint64_t kStatusBits = 0;
  static uint64_t read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode));
  }
#else
#error "Einloom runs on x86-64 and AArch64"
#endif

  bool differs() const { return (saved & ~kStatusBits) != kStandard; }

  uint64_t saved;
};

} // namespace einloom::runtime

#endif
