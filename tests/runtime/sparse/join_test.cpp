#include "tests/runtime/sparse/oracle.h"

#include "runtime/support/error.h"

#include <map>

namespace einloom::runtime::sparse_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Operand {
  PatternRef pattern;
  Numbers dimensions;
};

struct Join {
  PatternRef run() const {
    Numbers integers = {std::ssize(operands)};
    std::vector<const void *> inputs;
    for (const auto &[pattern, dimensions] : operands) {
      integers.insert(integers.end(), dimensions.begin(), dimensions.end());
      inputs.push_back(inputOf(pattern));
    }
    integers.push_back(std::ssize(clauses));
    integers.insert(integers.end(), clauses.begin(), clauses.end());
    return deriveFrom(LOOM_DERIVE_JOIN, format, shape, integers, inputs);
  }

  // `candidates` has every point that may be in the join.
  void check(Points candidates) const {
    std::vector<std::map<Point, int64_t>> numbers(operands.size());
    for (size_t i = 0; i < operands.size(); ++i)
      for (const Point &entry : entriesOf(*operands[i].pattern))
        numbers[i].emplace(entry, numbers[i].size());
    auto sourceOf = [&](size_t i, const Point &point) {
      Point subscripts;
      for (int64_t dimension : operands[i].dimensions)
        subscripts.push_back(point[dimension]);
      auto found = numbers[i].find(subscripts);
      return found == numbers[i].end() ? -1 : found->second;
    };
    std::erase_if(candidates, [&](const Point &point) {
      int64_t missing = 0;
      for (size_t i = 0; i < operands.size(); ++i)
        missing |= int64_t{sourceOf(i, point) < 0} << i;
      return std::ranges::all_of(clauses, [&](auto c) { return c & missing; });
    });
    Points expected = storedAs(candidates, format, shape);
    std::vector<Numbers> sources(operands.size());
    for (size_t i = 0; i < operands.size(); ++i)
      for (const Point &point : expected)
        sources[i].push_back(sourceOf(i, point));

    for (int64_t count : {7, 1}) {
      Threads threads(count);
      PatternRef result = run();
      ASSERT_TRUE(result->format == format);
      ASSERT_EQ(entriesOf(*result), expected);
      for (size_t i = 0; i < operands.size(); ++i)
        ASSERT_EQ(arrayOf(*result, LOOM_ARRAY_SOURCES, i), sources[i]);
    }
  }

  Format format;
  Numbers shape;
  std::vector<Operand> operands;
  Numbers clauses;
};

Operand randomOperand(Random &random, const Join &join, bool isWhole) {
  int64_t rank = std::ssize(join.shape);
  if (!join.operands.empty() && random.below(8) == 0)
    return join.operands.back();
  Numbers dimensions = random.permutation(rank), shape;
  if (isWhole && random.below(2) == 0) {
    std::ranges::sort(dimensions);
    return {random.pattern(join.format, join.shape), dimensions};
  }
  if (!isWhole) {
    dimensions.resize(1 + random.below(3));
    for (int64_t &dimension : dimensions)
      dimension = random.below(rank);
  }
  for (int64_t dimension : dimensions)
    shape.push_back(join.shape[dimension]);
  return {random.pattern(random.format(shape), shape), dimensions};
}

TEST(SparseJoin, AgreesWithTheOracleOnAnyFormatsAndClauses) {
  for (uint64_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Numbers shape(1 + random.below(3));
    for (int64_t &size : shape)
      size = random.below(30) ? 1 + random.below(6) : 0;
    Join join{random.format(shape), shape, {}, {}};
    int64_t operands = 1 + random.below(4);
    for (int64_t i = 0; i < operands; ++i)
      join.operands.push_back(randomOperand(random, join, seed % 2));
    for (int64_t i = random.below(20) ? 1 + random.below(3) : 0; i > 0; --i)
      join.clauses.push_back(random.below(2) ? 1 << random.below(operands)
                                             : random.below(1 << operands));
    join.check(everyPoint(shape));
  }
}

TEST(SparseJoin, SharesLargeOperandsAmongThreads) {
  Random random(1);
  Numbers shape = {3000, 3000};
  Points points = random.points(shape, 8000), full;
  for (int64_t column = 0; column < 3000; ++column)
    full.push_back({17, column});
  points.insert(points.end(), full.begin(), full.end());
  Points a(points.begin() + 2000, points.end());
  Points b(points.begin(), points.end() - 2000);
  for (Point &point : b)
    std::swap(point[0], point[1]);
  for (const Format &format :
       {named("csr"), named("coo"), named("dcsr", 2, 64)})
    for (const Numbers &clauses : {Numbers{1, 2}, Numbers{3}})
      Join{format,
           shape,
           {{patternOf(a, format, shape), {0, 1}},
            {patternOf(b, named("csr"), shape), {1, 0}}},
           clauses}
          .check(points);
}

// Rows are merged several at once, as many as 31 bits can tell apart.
TEST(SparseJoin, KeepsRowsApartAtAnyWidth) {
  Random random(3);
  for (int64_t width : {2, 1 << 22, 1 << 26, INT32_MAX / 2, INT32_MAX})
    for (int64_t rows : {40, 5000}) {
      Numbers shape = {rows, width};
      Points points = random.points(shape, 3000);
      for (Point &point : points)
        if (random.below(8) == 0)
          point[1] = random.below(2) * (width - 1);
      Format format = named("csr");
      PatternRef a =
          patternOf({points.begin(), points.end() - 900}, format, shape);
      PatternRef b =
          patternOf({points.begin() + 900, points.end()}, format, shape);
      for (const Numbers &clauses : {Numbers{1, 2}, Numbers{3}})
        Join{format, shape, {{a, {0, 1}}, {b, {0, 1}}}, clauses}.check(points);
    }
}

TEST(SparseJoin, NeedsNoMemoryForAHugeShape) {
  Random random(2);
  Numbers shape(3, int64_t{1} << 50);
  Points points = random.points(shape, 300);
  Format format = named("csf", 3, 64);
  PatternRef a = patternOf({points.begin(), points.end() - 100}, format, shape);
  PatternRef b = patternOf({points.begin() + 100, points.end()}, format, shape);
  for (const Numbers &clauses : {Numbers{1, 2}, Numbers{3}})
    Join{format, shape, {{a, {0, 1, 2}}, {b, {0, 1, 2}}}, clauses}.check(
        points);
}

TEST(SparseJoin, FollowsASharedIndexRatherThanEveryPair) {
  constexpr int64_t kSize = 50'000;
  Points next, paths;
  for (int64_t i = 0; i < kSize; ++i) {
    next.push_back({i, (i + 1) % kSize});
    paths.push_back({i, (i + 2) % kSize, (i + 1) % kSize});
  }
  PatternRef a = patternOf(next, named("csr"), {kSize, kSize});
  Join join{
      named("coo", 3), Numbers(3, kSize), {{a, {0, 2}}, {a, {2, 1}}}, {3}};
  EXPECT_EQ(entriesOf(*join.run()), paths);
}

TEST(SparseJoin, OfOnePatternIsThatPattern) {
  PatternRef a = patternOf({{0, 1}, {1, 0}}, named("csr"), {2, 2});
  Join join{a->format, a->shape, {{a, {0, 1}}, {a, {0, 1}}}, {1, 2}};
  EXPECT_EQ(join.run().get(), a.get());
}

TEST(SparseJoin, TransposesOnce) {
  PatternRef a = patternOf({{0, 1}, {1, 0}}, named("csr"), {2, 2});
  Join join{a->format, a->shape, {{a, {1, 0}}}, {1}};
  PatternRef first = join.run(), second = join.run();
  EXPECT_EQ(first->standalone().get(), second->standalone().get());
  EXPECT_TRUE(first->standalone()->sources.empty());
}

TEST(SparseJoin, AsksForWiderIndicesBeforeItAllocates) {
  constexpr int64_t kSize = 50'000;
  PatternRef all = patternOf(everyPoint({kSize}), named("coo", 1), {kSize});
  for (int64_t clause : {1, 3}) {
    Join outer{
        named("csr"), {kSize, kSize}, {{all, {0}}, {all, {1}}}, {clause}};
    EXPECT_THAT([&] { outer.run(); },
                ThrowsMessage<Error>(HasSubstr("use 64-bit indices")));
  }
}

TEST(SparseJoin, RefusesSizesThatDisagree) {
  Join join{named("csr"), {2, 3}, {}, {1}};
  join.operands.push_back({patternOf({}, named("csr"), {2, 4}), {0, 1}});
  EXPECT_THAT([&] { join.run(); },
              ThrowsMessage<Error>(HasSubstr("4 in dimension 1, expected 3")));
}

} // namespace
} // namespace einloom::runtime::sparse_test
