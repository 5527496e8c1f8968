// Threads and memory that the application lends.
#include "einloom/tbb.hpp"
#include "runtime/executor/parallel.h"
#include "runtime/support/sanitizers.h"
#include "tests/runtime/functions.h"

#include <map>
#include <thread>

namespace einloom::test {
namespace {

constexpr int64_t kCostly = 1'000'000'000;

// A pool that starts a thread for each step, and leaves the caller idle.
struct Threads {
  EinloomHost host(int64_t threads) {
    auto cover = [](void *pool, int64_t count, EinloomTask task,
                    void *closure) {
      static_cast<Threads *>(pool)->counts.push_back(count);
      std::vector<std::jthread> started(count);
      for (int64_t i = 0; i < count; ++i)
        started[i] = std::jthread(task, i, i + 1, closure);
    };
    return {.threads = threads, .parallel_for = cover, .pool = this};
  }

  Ints counts;
};

struct Ledger {
  EinloomHost host() {
    return {.allocate = allocate, .release = release, .allocator = this};
  }

  static void *allocate(void *state, size_t bytes) {
    auto &self = *static_cast<Ledger *>(state);
    if (self.allowed-- <= 0)
      return nullptr;
    void *memory =
        static_cast<char *>(std::aligned_alloc(64, bytes)) + self.skew;
    self.held[memory] = bytes;
    return memory;
  }

  static void release(void *state, void *memory, size_t bytes) {
    auto &self = *static_cast<Ledger *>(state);
    EXPECT_EQ(self.held.extract(memory).mapped(), bytes);
    std::free(static_cast<char *>(memory) - self.skew);
  }

  std::map<void *, size_t> held;
  int allowed = 100;
  int skew = 0;
};

// Runs a loop of generated code, and has `action` look at each range.
template <typename Action>
void expectEachStepOnce(int64_t cost, Action action) {
  std::vector<int> visits(1000);
  auto step = [&](LoomContext *, int64_t begin, int64_t end, void *) {
    action();
    for (int64_t i = begin; i < end; ++i)
      ++visits[i];
    return 0;
  };
  EXPECT_EQ(run([&](LoomContext *context) {
              return parallelFor(context, 1000, cost, 64, step);
            }),
            EINLOOM_OK);
  EXPECT_THAT(visits, testing::Each(1));
}

int64_t threadsOfACall() {
  int64_t threads = 0;
  run([&](LoomContext *context) { return threads = context->threads, 0; });
  return threads;
}

Function withTemporary() {
  return {{}, {{{5}}}, [](LoomContext *context, const LoomView *) {
            int64_t size = 5;
            return !context->allocate(context, 100) ||
                   !context->result(context, 0, &size);
          }};
}

TEST(HostTest, CostlyLoopsRunOnTheLentPoolAndCheapOnesOnTheCaller) {
  Threads pool;
  Loan loan(pool.host(3));
  auto caller = std::this_thread::get_id();
  expectEachStepOnce(kCostly,
                     [&] { EXPECT_NE(std::this_thread::get_id(), caller); });
  expectEachStepOnce(100,
                     [&] { EXPECT_EQ(std::this_thread::get_id(), caller); });
  EXPECT_EQ(pool.counts, Ints{3});
}

TEST(HostTest, TheRuntimesOwnLoopsUseItTooAndDoNotNest) {
  Threads pool;
  Loan loan(pool.host(2));
  std::atomic<int64_t> steps = 0;
  runtime::parallelFor(10, kCostly, [&](int64_t begin, int64_t end) {
    EXPECT_EQ(runtime::availableThreads(), 1);
    runtime::parallelFor(end - begin, kCostly,
                         [&](int64_t from, int64_t to) { steps += to - from; });
  });
  EXPECT_EQ(steps, 10);
  EXPECT_EQ(pool.counts, Ints{2});
  EXPECT_THROW(runtime::parallelFor(10, kCostly,
                                    [](auto...) { throw std::bad_alloc(); }),
               std::bad_alloc);
}

TEST(HostTest, TheCallerFinishesWhatACancelledPoolLeaves) {
  Loan loan({.threads = 4, .parallel_for = [](auto...) {}});
  expectEachStepOnce(kCostly, [] {});
}

TEST(HostTest, LoopsRunInTheApplicationsArena) {
  if (runtime::kThreadSanitizer)
    GTEST_SKIP() << "TSan cannot see how oneTBB orders its tasks";
  tbb::task_arena arena(5);
  Loan loan(hostOf(arena));
  auto inArena = [] { EXPECT_EQ(tbb::this_task_arena::max_concurrency(), 5); };
  expectEachStepOnce(kCostly, inArena);
  arena.execute([&] { expectEachStepOnce(kCostly, inArena); });
}

TEST(HostTest, ALoanBelongsToOneThreadAndLoansNest) {
  int64_t usual = numThreads();
  {
    Loan outer({.threads = 77});
    {
      Loan inner({.threads = 5});
      EXPECT_EQ(threadsOfACall(), 5);
    }
    EXPECT_EQ(threadsOfACall(), 77);
    std::thread([&] { EXPECT_EQ(threadsOfACall(), usual); }).join();
  }
  EXPECT_EQ(threadsOfACall(), usual);
}

TEST(HostTest, AResultGoesBackToItsAllocatorAfterTheLoanHasEnded) {
  Ledger ledger;
  {
    Function f = withTemporary();
    {
      Loan loan(ledger.host());
      ASSERT_EQ(f({}, {nullptr}), EINLOOM_OK);
    }
    EXPECT_EQ(ledger.allowed, 98);
    EXPECT_THAT(ledger.held, testing::ElementsAre(testing::Key(
                                 f.results[0].allocated->dl_tensor.data)));
  }
  EXPECT_TRUE(ledger.held.empty());
}

TEST(HostTest, AnAllocatorThatFailsOrMisalignsGetsEverythingBack) {
  Function f = withTemporary();
  Ledger scarce{.allowed = 1}, skewed{.skew = 16};
  Loan first(scarce.host());
  EXPECT_THAT(f({}, {nullptr}),
              failsWith(EINLOOM_ERROR_MEMORY, "cannot allocate"));
  Loan second(skewed.host());
  EXPECT_THAT(f({}, {nullptr}),
              failsWith(EINLOOM_ERROR_VALUE, "expected a multiple of 64"));
  EXPECT_TRUE(scarce.held.empty() && skewed.held.empty());
}

TEST(HostTest, AFaultyHostIsRefused) {
  auto lend = [](EinloomHost host) { return einloom_lend(&host, nullptr); };
  constexpr size_t kSize = sizeof(EinloomHost);
  EXPECT_THAT(lend({}), failsWith(EINLOOM_ERROR_VALUE, "`size` is 0"));
  EXPECT_THAT(lend({.size = kSize, .threads = -1}),
              failsWith(EINLOOM_ERROR_VALUE, "`threads` is -1"));
  EXPECT_THAT(lend({.size = kSize, .allocate = Ledger::allocate}),
              failsWith(EINLOOM_ERROR_VALUE, "both or none"));
  EXPECT_EQ(threadsOfACall(), numThreads());
}

} // namespace
} // namespace einloom::test
