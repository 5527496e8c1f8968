// The arrays that a pattern makes once it has been used often.
#include "tests/runtime/sparse/oracle.h"

#include <numeric>

namespace einloom::runtime::sparse_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kSize = 4000, kLength = 8, kManyBytes = 1 << 30;

// Row i has the columns from i on, and both then get these `names`.
PatternRef band(const Numbers &names, const Format &format) {
  Points points;
  for (int64_t row = 1; row < kSize; ++row)
    for (int64_t i = 0; i < kLength; ++i)
      points.push_back({names[row], names[(row + i) % kSize]});
  return patternOf(points, format, {kSize, kSize});
}

Numbers walkOf(const PatternRef &pattern) {
  EXPECT_THAT(arrayOf(*pattern, LOOM_ARRAY_WALK, kManyBytes), IsEmpty());
  return arrayOf(*pattern, LOOM_ARRAY_WALK, 0);
}

TEST(ReusedPattern, MarksTheEndsOfItsRows) {
  Points points = {{1, 0}, {1, 2}};
  for (int64_t column = 0; column < 33; ++column)
    points.push_back({4, column});
  PatternRef csr = patternOf(points, named("csr"), {6, 40});
  for (int request = 0; request < 4; ++request)
    EXPECT_THAT(arrayOf(*csr, LOOM_ARRAY_ENDS, 1), IsEmpty());
  EXPECT_THAT(arrayOf(*csr, LOOM_ARRAY_ENDS, 1), ElementsAre(1 << 1, 1 << 2));
}

TEST(ReusedPattern, WalksEachRowOnceBesideThoseThatShareItsColumns) {
  for (int bits : {32, 64}) {
    PatternRef csr = band(Random(1).permutation(kSize), named("csr", 2, bits));
    Numbers walk = walkOf(csr), rows, lastSeen(kSize, -kSize);
    Numbers positions = arrayOf(*csr, LOOM_ARRAY_POSITIONS, 1),
            columns = arrayOf(*csr, LOOM_ARRAY_COORDINATES, 1);
    int64_t place = LOOM_STEP_FIELDS * (kSize + 1), misses = 0;
    ASSERT_EQ(walk.size(), place + columns.size() + LOOM_WALK_PADDING);
    for (int64_t step = 0; step < kSize; ++step) {
      const int64_t *fields = &walk[LOOM_STEP_FIELDS * step];
      int64_t row = rows.emplace_back(fields[LOOM_STEP_ROW]);
      ASSERT_EQ(fields[LOOM_STEP_ENTRY], positions.at(row));
      ASSERT_EQ(fields[LOOM_STEP_PLACE], place);
      for (int64_t entry = positions[row]; entry < positions[row + 1];
           ++entry) {
        ASSERT_EQ(walk[place++], columns[entry]);
        misses += step - std::exchange(lastSeen[columns[entry]], step) > 100;
      }
    }
    EXPECT_EQ(walk[LOOM_STEP_FIELDS * kSize + LOOM_STEP_PLACE], place);
    EXPECT_THAT(Numbers(walk.begin() + place, walk.end()), testing::Each(0));
    std::ranges::sort(rows);
    EXPECT_EQ(std::ranges::adjacent_find(rows), rows.end());
    EXPECT_LT(misses, 2 * kSize);
  }
}

TEST(ReusedPattern, HasNoWalkThatWouldSaveLittle) {
  Numbers inOrder(kSize), shape = {5 * kSize, 5 * kSize};
  std::iota(inOrder.begin(), inOrder.end(), 0);
  EXPECT_THAT(walkOf(band(inOrder, named("csr"))), IsEmpty());
  Points scattered = Random(1).points(shape, 15 * kSize);
  EXPECT_THAT(walkOf(patternOf(scattered, named("csr"), shape)), IsEmpty());
  EXPECT_THAT(walkOf(patternOf({}, named("csr"), shape)), IsEmpty());
  EXPECT_THAT(walkOf(band(Random(1).permutation(kSize), named("coo"))),
              IsEmpty());
}

} // namespace
} // namespace einloom::runtime::sparse_test
