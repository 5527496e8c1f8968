// The derivations other than joins, and the arrays that are made on demand.
#include "tests/runtime/sparse/oracle.h"

#include "runtime/support/sanitizers.h"

#include "runtime/support/error.h"

#include <map>

namespace einloom::runtime::sparse_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

void checkProduct(const PatternRef &a, const PatternRef &b, int bits) {
  std::map<int64_t, Numbers> rows;
  for (const Point &entry : entriesOf(*b))
    rows[entry[0]].push_back(entry[1]);
  Points terms;
  for (const Point &entry : entriesOf(*a))
    for (int64_t column : rows[entry[1]])
      terms.push_back({entry[0], column});
  Format format = named("csr", 2, bits);
  Numbers shape = {a->shape[0], b->shape[1]};
  Points expected = storedAs(terms, format, shape);
  for (int64_t count : {1, 7}) {
    Threads threads(count);
    PatternRef result = deriveFrom(LOOM_DERIVE_PRODUCT, format, shape, {},
                                   {inputOf(a), inputOf(b)});
    ASSERT_EQ(entriesOf(*result), expected);
  }
}

TEST(SparseProduct, AgreesWithTheOracle) {
  for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    auto bits = [&] { return random.below(3) ? 32 : 64; };
    int64_t m = random.below(9), k = random.below(9), n = random.below(200);
    PatternRef a = random.pattern(named("csr", 2, bits()), {m, k});
    PatternRef b = random.pattern(named("csr", 2, bits()), {k, n});
    checkProduct(a, b, bits());
  }
}

TEST(SparseProduct, SuitsAnyWidthAndSkew) {
  Random random(1);
  Points left = random.points({2000, 500}, 2500);
  for (int64_t k = 0; k < 500; ++k)
    left.push_back({3, k});
  for (int64_t width : {1LL << 10, 1LL << 16, 1LL << 19, 1LL << 50}) {
    Format format = named("csr", 2, width > INT32_MAX ? 64 : 32);
    checkProduct(
        patternOf(left, format, {2000, 500}),
        patternOf(random.points({500, width}, 4000), format, {500, width}),
        format.indexBits);
  }
}

// Row i has about i terms, and rows of the right side overlap.
TEST(SparseProduct, SortsRowsOfEveryLength) {
  Random random(2);
  constexpr int64_t kRows = 330, kInner = 900, kWidth = INT32_MAX;
  Points left, right;
  for (int64_t i = 0; i < kRows; ++i)
    for (int64_t k = 0; k < (i < kRows - 5 ? i : 2 * i); ++k)
      left.push_back({i, (i * 13 + k) % kInner});
  for (int64_t k = 0; k < kInner; ++k)
    for (int64_t n = k % 300 == 0 ? 40 : 1; n > 0; --n)
      right.push_back({k, kWidth - 1 - random.below(700) * (kWidth / 700)});
  for (int bits : {32, 64})
    checkProduct(patternOf(left, named("csr", 2, bits), {kRows, kInner}),
                 patternOf(right, named("csr", 2, bits), {kInner, kWidth}),
                 bits);
}

// Runs of columns are marked, in as many bitmaps as the width calls for.
TEST(SparseProduct, MarksClusteredColumnsAtAnyWidth) {
  Random random(3);
  PatternRef a =
      patternOf(random.points({200, 50}, 1000), named("csr"), {200, 50});
  for (int64_t width : {1 << 8, 1 << 16, 1 << 20, 1 << 30}) {
    Points right;
    for (const Point &first : random.points({50, width - 20}, 150))
      for (int64_t j = 0; j < 20; ++j)
        right.push_back({first[0], first[1] + j});
    checkProduct(a, patternOf(right, named("csr"), {50, width}), 32);
  }
}

// The first `filled` columns of every row.
PatternRef leftEdge(int64_t rows, int64_t columns, int64_t filled) {
  return Pattern::create(named("csr"), Numbers{rows, columns},
                         {{},
                          {progression(rows + 1, 32, 0, filled),
                           tabulate(rows * filled, 32, 1,
                                    [&](int64_t i) { return i % filled; })}});
}

TEST(SparseProduct, CountsFirstWhenTheTermsAreMany) {
  PatternRef a = leftEdge(20'000, 64, 64), b = leftEdge(64, 10'000, 128);
  PatternRef c = deriveFrom(LOOM_DERIVE_PRODUCT, named("csr"), {20'000, 10'000},
                            {}, {inputOf(a), inputOf(b)});
  PatternRef expected = leftEdge(20'000, 10'000, 128);
  for (int64_t role : {LOOM_ARRAY_POSITIONS, LOOM_ARRAY_COORDINATES})
    EXPECT_EQ(arrayOf(*c, role, 1), arrayOf(*expected, role, 1));
}

TEST(SparseProduct, AsksForWiderIndices) {
  if (kIsSanitized)
    GTEST_SKIP() << "counting past 2^31 takes minutes in this build";
  PatternRef a = leftEdge(500'000, 1, 1), b = leftEdge(1, 4500, 4500);
  EXPECT_THAT(
      [&] {
        deriveFrom(LOOM_DERIVE_PRODUCT, named("csr"), {500'000, 4500}, {},
                   {inputOf(a), inputOf(b)});
      },
      ThrowsMessage<Error>(HasSubstr("use 64-bit indices")));
}

TEST(SparseMask, ListsTheBytesThatAreSet) {
  for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Random random(seed);
    Numbers shape = {random.below(5), 2 + random.below(5), 4};
    std::vector<uint8_t> bytes;
    Points points;
    for (const Point &point : everyPoint(shape))
      if (bytes.emplace_back(random.below(3) ? 0 : random.below(256)))
        points.push_back(point);
    LoomArray mask = {bytes.data(), std::ssize(bytes), 1};
    Format format = random.format(shape);
    EXPECT_EQ(
        entriesOf(*deriveFrom(LOOM_DERIVE_MASK, format, shape, {}, {&mask})),
        storedAs(points, format, shape));
  }
}

TEST(SparseView, KeepsTheFirstLevelsAndAddsDenseOnes) {
  PatternRef a = patternOf({{1, 0}, {1, 2}, {3, 1}}, named("dcsr"), {4, 3});
  Format format = named("dcsr");
  format.levels = {{EINLOOM_LEVEL_COMPRESSED, 1, 1, 0},
                   {EINLOOM_LEVEL_DENSE, 0, 1, 0}};
  PatternRef view =
      deriveFrom(LOOM_DERIVE_VIEW, format, {2, 4}, {1}, {inputOf(a)});
  EXPECT_EQ(entriesOf(*view), (Points{{0, 1}, {1, 1}, {0, 3}, {1, 3}}));
  EXPECT_EQ(view->arrays[0].coordinates.memory,
            a->arrays[0].coordinates.memory);
}

TEST(SparseAssemble, TrimsChecksAndCopiesUnlessConstant) {
  std::vector<int32_t> positions = {0, 2, 3, 9}, columns = {0, 2, 1, -5};
  LoomArray first = {positions.data(), 4, 1}, second = {columns.data(), 4, 1};
  auto assemble = [&](int64_t isConstant) {
    return deriveFrom(LOOM_DERIVE_ASSEMBLE, named("csr"), {2, 3}, {isConstant},
                      {&first, &second});
  };
  auto address = [](const PatternRef &pattern) {
    return pattern->array(LOOM_ARRAY_COORDINATES, 1).data;
  };
  EXPECT_EQ(entriesOf(*assemble(0)), (Points{{0, 0}, {0, 2}, {1, 1}}));
  EXPECT_NE(address(assemble(0)), columns.data());
  EXPECT_EQ(address(assemble(1)), columns.data());
  EXPECT_NE(address(assemble(1)->standalone()), columns.data());
  columns[1] = 0;
  EXPECT_THAT([&] { assemble(0); },
              ThrowsMessage<Error>(HasSubstr("out of order")));
}

TEST(SparseArrays, GiveParentsAndStarts) {
  Points points = {{1, 0}, {1, 2}, {4, 1}};
  PatternRef csr = patternOf(points, named("csr"), {6, 3});
  EXPECT_THAT(arrayOf(*csr, LOOM_ARRAY_PARENTS, 1), ElementsAre(1, 1, 4));
  EXPECT_THAT(arrayOf(*csr, LOOM_ARRAY_STARTS, 0),
              ElementsAre(0, 1, 2, 3, 4, 5, 6));
  PatternRef coo = patternOf(points, named("coo", 2, 64), {6, 3});
  EXPECT_THAT(arrayOf(*coo, LOOM_ARRAY_PARENTS, 0), ElementsAre(0, 0, 0));
  EXPECT_THAT(arrayOf(*coo, LOOM_ARRAY_STARTS, 0),
              ElementsAre(0, 0, 2, 2, 2, 3, 3));
}

} // namespace
} // namespace einloom::runtime::sparse_test
