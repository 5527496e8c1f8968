// Many threads on each piece of state that the runtime shares among them. These
// check results in any build, and are what TSan needs in order to see a race.
#include "runtime/memory/block.h"
#include "tests/runtime/fake_compiler.h"
#include "tests/runtime/functions.h"
#include "tests/runtime/sparse/oracle.h"
#include "tests/runtime/together.h"

namespace einloom::test {
namespace {

using namespace runtime;
using namespace runtime::sparse_test;

constexpr int kThreads = 6;

TEST(RaceTest, ABlockHasOneOwnerWhicheverThreadFreesIt) {
  std::vector<Block> made(kThreads), handedOver(kThreads);
  for (int round = 0; round < 10; ++round) {
    together(kThreads, [&](int thread) {
      size_t bytes = kLargeBlock << (thread + round) % 3;
      handedOver[(thread + 1) % kThreads] = Block();
      for (int i = 0; i < 20; ++i) {
        made[thread] = Block(bytes);
        std::byte &last = made[thread].data()[bytes - 1];
        last = std::byte(thread);
        std::this_thread::yield();
        EXPECT_EQ(last, std::byte(thread));
      }
    });
    std::swap(made, handedOver);
  }
}

TEST(RaceTest, EachThreadLoadsItsOwnCodeAndKeepsItsOwnError) {
  together(kThreads, [](int thread) {
    std::string file = moduleFile({{1 + thread % 2}});
    std::string missing = concat("missing", thread);
    for (int i = 0; i < 20; ++i) {
      jit::ModulePtr module = load(file);
      const EinloomFunction *function = nullptr;
      EinloomStatus status =
          einloom_module_find(module.get(), missing.c_str(), &function);
      EXPECT_EQ(valueOf(module, "edition"), 1 + thread % 2);
      EXPECT_THAT(status, failsWith(EINLOOM_ERROR_VALUE, missing));
    }
  });
}

TEST(RaceTest, APatternFillsItsCachesOnceAndGoesWithItsLastReference) {
  Threads threads(3);
  Numbers shape = {300, 300};
  Points points = Random(1).points(shape, 2000);
  for (int round = 0; round < 10; ++round) {
    std::vector references(kThreads, patternOf(points, named("dcsr"), shape));
    std::vector<std::array<const void *, 5>> seen(kThreads);
    together(kThreads, [&](int thread) {
      PatternRef a = std::move(references[thread]);
      PatternRef transposed = deriveFrom(LOOM_DERIVE_JOIN, a->format, shape,
                                         {1, 1, 0, 1, 1}, {inputOf(a)});
      EXPECT_EQ(transposed->entryCount(), a->entryCount());
      seen[thread] = {&a->parts(), a->array(LOOM_ARRAY_PARENTS, 1).data,
                      a->array(LOOM_ARRAY_STARTS, 0).data,
                      a->array(LOOM_ARRAY_SOURCES, 0).data,
                      transposed->array(LOOM_ARRAY_PARENTS, 1).data};
    });
    EXPECT_THAT(seen, testing::Each(seen[0]));
  }
}

using CacheRaceTest = WithFakeCompiler;

TEST_F(CacheRaceTest, EntriesAreEvictedWhileOthersReadThem) {
  settings.cacheBytes = 2 * std::filesystem::file_size(folder / "module");
  together(kThreads, [&](int thread) {
    for (int i = 0; i < 8; ++i) {
      std::string source = std::to_string((thread + i) % 4);
      EXPECT_EQ(valueOf(jit::compile(settings, {source}), "constant"), 21);
    }
  });
}

} // namespace
} // namespace einloom::test
