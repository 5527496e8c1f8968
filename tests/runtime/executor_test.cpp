#include "runtime/support/sanitizers.h"
#include "tests/runtime/functions.h"

#include <cfenv>
#include <cstring>
#include <limits>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace einloom::test {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kCostly = 1'000'000'000;

class ExecutorTest : public testing::Test {
protected:
  ExecutorTest() {
    einloom_get_num_threads(&original);
    einloom_set_num_threads(2);
  }
  ~ExecutorTest() override { einloom_set_num_threads(original); }

  int64_t original = 1;
};

template <typename Step>
EinloomStatus loop(int64_t count, int64_t cost, int64_t scratchBytes,
                   Step step) {
  return run([&](LoomContext *context) {
    return parallelFor(context, count, cost, scratchBytes, step);
  });
}

bool coversEachStepOnce(LoomContext *context, int64_t count, int64_t cost) {
  std::vector<char> visits(count);
  parallelFor(context, count, cost, 0,
              [&](LoomContext *, int64_t begin, int64_t end, void *) {
                for (int64_t i = begin; i < end; ++i)
                  ++visits[i];
                return 0;
              });
  return std::ranges::count(visits, 1) == count;
}

// Has `threads` threads in `action` at once. False if they never all arrive.
template <typename Action>
bool meet(int threads, int64_t scratchBytes, Action action) {
  std::atomic<int> arrived = 0;
  auto deadline = std::chrono::steady_clock::now() + 60s;
  auto status =
      loop(threads, kCostly, scratchBytes,
           [&](LoomContext *context, int64_t, int64_t, void *scratch) {
             ++arrived;
             for (; arrived < threads; std::this_thread::sleep_for(100us))
               if (std::chrono::steady_clock::now() > deadline)
                 return 1;
             action(context, scratch);
             return 0;
           });
  return status == EINLOOM_OK;
}

bool meet(int threads) {
  return meet(threads, 0, [](LoomContext *, void *) {});
}

TEST_F(ExecutorTest, RunsEachStepOnce) {
  for (int threads : {1, 2, 5}) {
    einloom_set_num_threads(threads);
    run([&](LoomContext *context) {
      EXPECT_EQ(context->threads, threads);
      for (int64_t count : {0, 1, 2, 7, 1009, 2'000'003})
        for (int64_t cost : Ints{-1, 0, 60'000, kCostly, INT64_MAX})
          EXPECT_TRUE(coversEachStepOnce(context, count, cost))
              << threads << ' ' << count << ' ' << cost;
      return 0;
    });
  }
}

TEST_F(ExecutorTest, ACheapLoopIsOneRangeOnTheCaller) {
  std::vector<std::thread::id> ranges;
  loop(1000, 10'000, 0, [&](auto...) {
    ranges.push_back(std::this_thread::get_id());
    return 0;
  });
  EXPECT_THAT(ranges, testing::ElementsAre(std::this_thread::get_id()));
}

TEST_F(ExecutorTest, TinyStepsComeInFewRanges) {
  std::atomic<int> ranges = 0;
  loop(10'000'000, 20'000'000, 0, [&](auto...) {
    ++ranges;
    return 0;
  });
  EXPECT_THAT(ranges.load(), testing::AllOf(testing::Ge(8), testing::Le(100)));
}

TEST_F(ExecutorTest, UsesMoreThreadsThanCoresIfAsked) {
  int threads = static_cast<int>(std::thread::hardware_concurrency()) + 3;
  ASSERT_EQ(einloom_set_num_threads(threads), EINLOOM_OK);
  EXPECT_TRUE(meet(threads));
}

TEST_F(ExecutorTest, WakesAHelperWheneverTheLastOneLeft) {
  for (int gap = 0; gap < 300; gap += 3) {
    ASSERT_TRUE(meet(2));
    std::this_thread::sleep_for(std::chrono::microseconds(gap));
  }
}

TEST_F(ExecutorTest, TheCallerDoesNotWaitForABusyWorker) {
  std::atomic<bool> occupied = false, finished = false;
  std::jthread other([&] {
    meet(2, 0, [&](LoomContext *, void *) {
      occupied = true;
      occupied.notify_all();
      finished.wait(false);
    });
  });
  occupied.wait(false);
  EXPECT_EQ(run([](LoomContext *context) {
              return !coversEachStepOnce(context, 100, kCostly);
            }),
            EINLOOM_OK);
  finished = true;
  finished.notify_all();
}

TEST_F(ExecutorTest, ManyThreadsCallWhileTheCountChanges) {
  std::vector<std::jthread> callers(12);
  for (size_t caller = 0; caller < callers.size(); ++caller)
    callers[caller] = std::jthread([caller] {
      Function f({}, {}, [](LoomContext *context, const LoomView *) {
        return !coversEachStepOnce(context, 5000, kCostly);
      });
      for (size_t i = 0; i < 200; ++i) {
        if (caller == 0)
          einloom_set_num_threads(1 + i % 4);
        EXPECT_EQ(f({}), EINLOOM_OK);
      }
    });
}

TEST_F(ExecutorTest, ANestedLoopRunsInlineWithScratchOfItsOwn) {
  static constexpr int64_t kBytes = 1000;
  EXPECT_TRUE(meet(2, kBytes, [](LoomContext *context, void *outer) {
    EXPECT_EQ(context->threads, 1);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(outer) % 64, 0U);
    char mark = static_cast<char>(gettid() | 1);
    std::memset(outer, mark, kBytes);
    for (int64_t bytes : {100, 300'000, 20'000'000})
      parallelFor(
          context, 4, kCostly, bytes,
          [&, thread = gettid()](LoomContext *, int64_t, int64_t, void *inner) {
            EXPECT_EQ(gettid(), thread);
            std::memset(inner, 0, bytes);
            return 0;
          });
    EXPECT_EQ(std::count(static_cast<char *>(outer),
                         static_cast<char *>(outer) + kBytes, mark),
              kBytes);
  }));
}

TEST_F(ExecutorTest, AFailureOnAWorkerReachesTheCaller) {
  std::atomic<bool> failed = false;
  EinloomStatus status = loop(
      2, kCostly, 0,
      [&, caller = gettid()](LoomContext *context, int64_t, int64_t, void *) {
        if (gettid() == caller) {
          failed.wait(false);
          return 0;
        }
        context->fail(context, LOOM_FAULT_INDEX, "on a worker", nullptr, 0);
        failed = true;
        failed.notify_all();
        return 1;
      });
  EXPECT_THAT(status, failsWith(EINLOOM_ERROR_INDEX, "f: on a worker"));
}

bool computesInStandardMode() {
  volatile float one = 1, tiny = std::numeric_limits<float>::denorm_min();
  return one + 1e-10F == 1 && std::bit_cast<uint32_t>(tiny * one) == 1;
}

TEST_F(ExecutorTest, EveryThreadComputesInOneModeAndTheCallersIsRestored) {
  std::jthread([] {
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
    ASSERT_FALSE(computesInStandardMode());
    // A new pool, which oneTBB starts in this thread's mode.
    einloom_set_num_threads(7);
    EXPECT_TRUE(meet(7, 0, [](LoomContext *, void *) {
      EXPECT_TRUE(computesInStandardMode());
    }));
    EXPECT_FALSE(computesInStandardMode());
  }).join();
}

TEST_F(ExecutorTest, AChildOfForkStillRunsInParallel) {
  if (runtime::kThreadSanitizer)
    GTEST_SKIP() << "TSan refuses new threads in a child of fork";
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(meet(2));
    pid_t child = fork();
    if (child == 0)
      _exit(meet(2) && einloom_set_num_threads(9) == EINLOOM_OK && meet(9) ? 0
                                                                           : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

TEST_F(ExecutorTest, RefusesACountOutOfRange) {
  for (int64_t count : {0, -1, 1025})
    EXPECT_THAT(einloom_set_num_threads(count),
                failsWith(EINLOOM_ERROR_VALUE, "expected 1 to 1024"));
  int64_t count = 0;
  einloom_get_num_threads(&count);
  EXPECT_EQ(count, 2);
}

// Exits with the default count, or with 0 after printing why there is none.
void exitWithDefaultCount(const char *setting) {
  setenv("EINLOOM_NUM_THREADS", setting, 1);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
  int64_t count = 0;
  einloom_get_num_threads(&count);
  std::fputs(einloom_last_error(), stderr);
  _exit(static_cast<int>(count));
}

TEST(DefaultThreadsDeathTest, ComeFromTheEnvironmentOrTheAffinity) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // a fresh process for each
  EXPECT_EXIT(exitWithDefaultCount("5"), testing::ExitedWithCode(5), "");
  EXPECT_EXIT(exitWithDefaultCount(""), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exitWithDefaultCount("2x"), testing::ExitedWithCode(0),
              "EINLOOM_NUM_THREADS is \"2x\"");
}

} // namespace
} // namespace einloom::test
