// A clean run under a sanitizer means something only if it would have seen a
// fault. So these make one of each kind, in the runtime's memory and loops.
#include "einloom/einloom.h"
#include "runtime/executor/parallel.h"
#include "runtime/memory/block.h"
#include "runtime/support/sanitizers.h"

#include <atomic>
#include <gtest/gtest.h>
#include <thread>

namespace einloom::runtime {
namespace {

template <bool IsBuiltIn>
class Sanitizer : public testing::Test {
  void SetUp() override {
    if (!IsBuiltIn)
      GTEST_SKIP() << "this build lacks that sanitizer";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};
using AddressDeathTest = Sanitizer<kAddressSanitizer>;
using ThreadDeathTest = Sanitizer<kThreadSanitizer>;

TEST_F(AddressDeathTest, OneBytePastABlockIsFatal) {
  for (size_t bytes : {size_t{10}, kLargeBlock + 1})
    EXPECT_DEATH(Block(bytes).data()[bytes] = {}, "heap-buffer-overflow");
}

TEST_F(AddressDeathTest, ALeakIsFatal) {
  auto leak = [] {
    std::thread([] { new Block(kLargeBlock); }).join();
    std::exit(0);
  };
  EXPECT_DEATH(leak(), "detected memory leaks");
}

TEST_F(AddressDeathTest, UndefinedBehaviourIsFatal) {
  volatile int64_t largest = INT64_MAX;
  EXPECT_DEATH(largest = largest + 1, "signed integer overflow");
}

TEST_F(ThreadDeathTest, ARaceBetweenTheStepsOfALoopIsFatal) {
  auto race = [] {
    einloom_set_num_threads(2);
    std::atomic<int> arrived = 0, turn = 0;
    int64_t shared = 0;
    // Relaxed, so that the writes take turns but nothing orders them.
    parallelFor(2, -1, [&](int64_t step, int64_t) {
      for (++arrived;
           arrived < 2 || turn.load(std::memory_order_relaxed) != step;)
        std::this_thread::yield();
      shared = step;
      turn.store(1, std::memory_order_relaxed);
    });
  };
  EXPECT_DEATH(race(), "data race");
}

} // namespace
} // namespace einloom::runtime
