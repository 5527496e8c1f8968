// Measures what this machine can do at best, for the benchmark to compare with.
//
//   einloom-limits THREADS fma          float32 operations a second: a * b + c
//   einloom-limits THREADS min-plus     the same for min(c, a + b)
//   einloom-limits THREADS distance     the same for c + |a - b|
//   einloom-limits THREADS int8         the same with AVX-512's dot instruction
//   einloom-limits THREADS bfloat16     likewise
//   einloom-limits THREADS read BYTES   bytes a second
#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <sys/mman.h>
#include <thread>
#include <vector>

namespace {

// There are enough sums to hide the latency of FMA, and each has a register.
#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64, kSums = 24;
#elif defined(__x86_64__)
constexpr size_t kVectorBytes = 32, kSums = 12;
#else
constexpr size_t kVectorBytes = 16, kSums = 24;
#endif
using Vector [[gnu::vector_size(kVectorBytes)]] = float;

// Keeps the compiler from dropping the work that led to `value`.
void keep(Vector value) { asm volatile("" : : "m"(value) : "memory"); }

// Makes the compiler treat a register as new, with no instruction.
void renew(Vector &value) {
#ifdef __x86_64__
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

// The shortest time in which all threads run `work(thread)` once. A trial
// repeats it, so as to be long beside the time that threads take to wake.
template <typename Work>
double bestSeconds(int threads, size_t repeats, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 40;
  std::vector<Clock::time_point> marks;
  marks.reserve(kTrials + 1);
  std::barrier together(threads,
                        [&]() noexcept { marks.push_back(Clock::now()); });
  {
    std::vector<std::jthread> team(threads);
    for (int thread = 0; thread < threads; ++thread)
      team[thread] = std::jthread([&, thread] {
        together.arrive_and_wait();
        for (int trial = 0; trial < kTrials; ++trial) {
          for (size_t repeat = 0; repeat < repeats; ++repeat)
            work(thread);
          together.arrive_and_wait();
        }
      });
  }
  Clock::duration best = Clock::duration::max();
  for (int trial = 0; trial < kTrials; ++trial)
    best = std::min(best, marks[trial + 1] - marks[trial]);
  return std::chrono::duration<double>(best).count() /
         static_cast<double>(repeats);
}

// `update(sum, a, b)` does `operations` in each lane, all in registers.
template <typename Update>
double arithmeticRate(int threads, size_t operations, Update update) {
  constexpr int64_t kSteps = 1'000'000; // about 2 ms
  double seconds = bestSeconds(threads, 2, [&](int thread) {
    Vector a = Vector{} + 0.5F, b = a;
    renew(b);
    std::array<Vector, kSums> sums;
    for (size_t i = 0; i < kSums; ++i)
      sums[i] = a * static_cast<float>(thread + i);
    for (int64_t step = 0; step < kSteps; ++step)
#pragma GCC unroll 24
      for (size_t i = 0; i < kSums; ++i) {
        renew(a);
        sums[i] = update(sums[i], a, b);
      }
    for (Vector sum : sums)
      keep(sum);
  });
  constexpr size_t kUpdates = kSteps * kSums * (kVectorBytes / sizeof(float));
  return static_cast<double>(operations * kUpdates) * threads / seconds;
}

constexpr auto kFma = [](Vector sum, Vector a, Vector b) {
  return sum + a * b;
};
constexpr auto kMinPlus = [](Vector least, Vector a, Vector b) {
  Vector sum = a + b;
  return least < sum ? least : sum;
};
// The sum is an FMA, which on some CPUs leaves the adders to the subtraction.
constexpr auto kDistance = [](Vector sum, Vector a, Vector b) {
  using Bits [[gnu::vector_size(kVectorBytes)]] = int32_t;
  return sum +
         b * std::bit_cast<Vector>(std::bit_cast<Bits>(a - b) & INT32_MAX);
};

#ifdef __AVX512VNNI__
constexpr auto kInt8Dot = [](Vector sum, Vector a, Vector b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
};
#endif
#ifdef __AVX512BF16__
constexpr auto kBfloat16Dot = [](Vector sum, Vector a, Vector b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
};
#endif

double readRate(int threads, size_t bytes) {
  // One stream leaves the prefetchers underused.
  constexpr size_t kStreams = 4, kHugePage = size_t{2} << 20;
  size_t length = bytes / kVectorBytes / kStreams / threads;
  std::unique_ptr<Vector, void (*)(void *)> data(
      static_cast<Vector *>(
          std::aligned_alloc(kHugePage, (bytes / kHugePage + 1) * kHugePage)),
      std::free);
  madvise(data.get(), bytes, MADV_HUGEPAGE);
  std::fill_n(data.get(), bytes / kVectorBytes, Vector{} + 1.0F);
  constexpr size_t kBytesPerTrial = size_t{128} << 20;
  size_t repeats = 1 + kBytesPerTrial / (bytes + 1);
  double seconds = bestSeconds(threads, repeats, [&](int thread) {
    const Vector *share = data.get() + thread * kStreams * length;
    std::array<Vector, kStreams> sums{};
    for (size_t i = 0; i < length; ++i)
      for (size_t stream = 0; stream < kStreams; ++stream)
        sums[stream] += share[stream * length + i];
    for (Vector sum : sums)
      keep(sum);
  });
  return static_cast<double>(bytes) / seconds;
}

} // namespace

int main(int argc, char **argv) {
  std::string_view kind = argc > 2 ? argv[2] : "";
  int threads =
      argc > 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (threads > 0 && kind == "fma" && argc == 3) {
    std::printf("%g\n", arithmeticRate(threads, 2, kFma));
  } else if (threads > 0 && kind == "min-plus" && argc == 3) {
    std::printf("%g\n", arithmeticRate(threads, 2, kMinPlus));
  } else if (threads > 0 && kind == "distance" && argc == 3) {
    std::printf("%g\n", arithmeticRate(threads, 3, kDistance));
#ifdef __AVX512VNNI__
  } else if (threads > 0 && kind == "int8" && argc == 3) {
    std::printf("%g\n", arithmeticRate(threads, 8, kInt8Dot));
#endif
#ifdef __AVX512BF16__
  } else if (threads > 0 && kind == "bfloat16" && argc == 3) {
    std::printf("%g\n", arithmeticRate(threads, 4, kBfloat16Dot));
#endif
  } else if (threads > 0 && kind == "read" && argc == 4) {
    std::printf("%g\n", readRate(threads, std::strtoull(argv[3], nullptr, 10)));
  } else {
    std::fputs("usage: einloom-limits THREADS "
               "(fma | min-plus | distance | int8 | bfloat16 | read BYTES)\n",
               stderr);
    return 2;
  }
}
