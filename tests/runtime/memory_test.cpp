#include "runtime/memory/block.h"
#include "runtime/support/sanitizers.h"
#include "tests/runtime/functions.h"

#include <cstring>
#include <fstream>
#include <sys/mman.h>
#include <unistd.h>

// The linker sends the runtime's requests for memory through these.
// NOLINTBEGIN(bugprone-reserved-identifier)
static thread_local int requests = 0;
extern "C" {
void *__real_malloc(size_t);
void *__real__Znwm(size_t);
void *__real_mmap(void *, size_t, int, int, int, off_t);
void *__wrap_malloc(size_t size) {
  ++requests;
  return __real_malloc(size);
}
void *__wrap__Znwm(size_t size) {
  ++requests;
  return __real__Znwm(size);
}
void *__wrap_mmap(void *address, size_t size, int protection, int flags,
                  int file, off_t offset) {
  ++requests;
  return __real_mmap(address, size, protection, flags, file, offset);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace einloom::test {
namespace {

using runtime::Block;
using runtime::kIsSanitized;

constexpr int64_t kMegabyte = 1 << 20;

int64_t residentBytes() {
  int64_t total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * getpagesize();
}

TEST(MemoryTest, ALargeBlockStartsOnAHugePageAndIsReused) {
  if (runtime::kAddressSanitizer)
    GTEST_SKIP() << "every block comes from the heap";
  std::byte *first = Block(5 * kMegabyte).data();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(first) % runtime::kHugePage, 0U);
  requests = 0;
  EXPECT_EQ(Block(5 * kMegabyte - 100).data(), first);
  EXPECT_EQ(requests, 0);
  EXPECT_NE(Block(kMegabyte).data(), first);
}

TEST(MemoryTest, FreedBlocksAreKeptOnlyUpToTheBound) {
  if (kIsSanitized)
    GTEST_SKIP() << "a sanitizer keeps memory of its own";
  int64_t before = residentBytes();
  {
    std::vector<Block> blocks;
    for (int i = 0; i < 20; ++i)
      std::memset(blocks.emplace_back(10 * kMegabyte).data(), 1,
                  10 * kMegabyte);
  }
  EXPECT_LE(residentBytes() - before,
            static_cast<int64_t>(runtime::kMaxCachedBytes) + kMegabyte);
}

// What the system may take back without asking.
int64_t offeredBytes() {
  std::ifstream file("/proc/self/smaps_rollup");
  int64_t kilobytes = 0;
  for (std::string word; file >> word;)
    if (word == "LazyFree:")
      file >> kilobytes;
  return kilobytes << 10;
}

TEST(MemoryTest, ABlockPastTheBoundIsOfferedToTheSystemAndReused) {
  if (kIsSanitized)
    GTEST_SKIP() << "a sanitizer keeps memory of its own";
  constexpr int64_t kBytes = runtime::kMaxCachedBytes + 16 * kMegabyte;
  std::memset(Block(kBytes).data(), 1, kBytes);
  EXPECT_GT(offeredBytes(), kBytes - 4 * kMegabyte);
  requests = 0;
  Block again(kBytes);
  EXPECT_EQ(requests, 0);
  std::memset(again.data(), 2, kBytes);
  ASSERT_EQ(madvise(again.data(), kBytes, MADV_PAGEOUT), 0);
  EXPECT_EQ(std::count(again.data(), again.data() + kBytes, std::byte{2}),
            kBytes);
}

TEST(MemoryTest, OfferedBlocksGoBeforeFreshPagesAreMapped) {
  if (kIsSanitized)
    GTEST_SKIP() << "a sanitizer keeps memory of its own";
  constexpr int64_t kBytes = runtime::kMaxCachedBytes + 16 * kMegabyte;
  std::memset(Block(kBytes).data(), 1, kBytes);
  int64_t before = residentBytes();
  Block other(2 * kBytes);
  EXPECT_LT(residentBytes(), before - kBytes + kMegabyte);
}

TEST(MemoryTest, AWarmCallWithASuppliedResultAllocatesNothing) {
  if (runtime::kThreadSanitizer)
    GTEST_SKIP() << "this build has no oneTBB, and a new thread allocates";
  Function f({{{kAny}}}, {{{kAny}}},
             [](LoomContext *context, const LoomView *arguments) {
               for (int64_t bytes : {int64_t{0}, int64_t{5000}, 3 * kMegabyte})
                 context->release(context, context->allocate(context, bytes));
               context->result(context, 0, arguments->shape);
               return parallelFor(context, 8, 1'000'000, kMegabyte,
                                  [](auto...) { return 0; });
             });
  std::vector<int32_t> data(2000);
  Tensor strided(data.data(), {1000}, {2});
  requests = 0;
  ASSERT_EQ(f({&strided}, {&strided}), EINLOOM_OK);
  requests = 0;
  for (int i = 0; i < 100; ++i)
    f({&strided}, {&strided});
  EXPECT_EQ(requests, 0);
}

TEST(MemoryTest, AFailedCallFreesWhatItsTasksHeld) {
  auto leak = [](LoomContext *context, int64_t, int64_t, void *) {
    std::memset(context->allocate(context, 4 * kMegabyte), 1, 4 * kMegabyte);
    return context->allocate(context, int64_t{1} << 58) == nullptr;
  };
  int64_t before = residentBytes();
  for (int i = 0; i < 100; ++i)
    ASSERT_THAT(run([&](LoomContext *context) {
                  return parallelFor(context, 4, -1, 0, leak);
                }),
                failsWith(EINLOOM_ERROR_MEMORY, "cannot allocate"));
  // ASan reports the leak itself.
  if (!kIsSanitized)
    EXPECT_LT(residentBytes() - before, 100 * kMegabyte);
}

TEST(MemoryTest, TasksAllocateAlignedMemoryOfTheirOwn) {
  auto steps = [](LoomContext *context, int64_t begin, int64_t end, void *) {
    for (int64_t step = begin; step < end; ++step) {
      std::array<char *, 3> held{};
      for (int i = 0; i < 3; ++i) {
        held[i] = static_cast<char *>(context->allocate(context, step));
        EXPECT_EQ(reinterpret_cast<uintptr_t>(held[i]) % 64, 0U);
        std::memset(held[i], i, step);
      }
      for (int i : {1, 0, 2}) {
        EXPECT_EQ(std::count(held[i], held[i] + step, i), step);
        context->release(context, held[i]);
      }
    }
    return 0;
  };
  EXPECT_EQ(run([&](LoomContext *context) {
              return parallelFor(context, 3000, -1, 0, steps);
            }),
            EINLOOM_OK);
}

TEST(MemoryTest, AnImpossibleSizeIsAnError) {
  for (int64_t bytes : {int64_t{-1}, INT64_MAX, int64_t{1} << 58}) {
    EXPECT_EQ(run([&](LoomContext *context) {
                return context->allocate(context, bytes) == nullptr;
              }),
              EINLOOM_ERROR_MEMORY);
    EXPECT_EQ(run([&](LoomContext *context) {
                return parallelFor(context, 2, -1, bytes,
                                   [](auto...) { return 0; });
              }),
              EINLOOM_ERROR_MEMORY);
  }
}

} // namespace
} // namespace einloom::test
