#include "runtime/tensor/copy.h"

#include <algorithm>
#include <cstring>
#include <gtest/gtest.h>
#include <numeric>
#include <random>

namespace einloom::runtime {
namespace {

using Ints = std::vector<int64_t>;

// Random bytes, whose dimensions lie in any order, direction and spacing.
struct RandomTensor {
  RandomTensor(const Ints &shape, int bytes, bool mayBroadcast,
               std::mt19937 &random)
      : strides(shape.size()) {
    Ints order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    if (random() % 2)
      std::ranges::shuffle(order, random);
    int64_t span = 1;
    for (int64_t i : order) {
      int64_t step =
          std::to_array({1, 1, 1, -1, 2, 0})[random() % (mayBroadcast ? 6 : 5)];
      strides[i] = span * step;
      span *= step ? std::abs(step) * shape[i] : 1;
    }
    view = layOut(shape, strides.data(), bytes, false, {"test", "tensor"});
    memory.resize(view.end - view.begin);
    std::ranges::generate(memory,
                          [&] { return static_cast<std::byte>(random()); });
    view.data = memory.data() - view.begin;
  }

  int64_t offsetOf(int64_t element) const {
    int64_t offset = 0;
    for (size_t i = 0; i < strides.size(); element /= view.shape[i++])
      offset += element % view.shape[i] * strides[i];
    return offset * view.elementBytes - view.begin;
  }

  Ints strides;
  std::vector<std::byte> memory;
  View view;
};

TEST(CopyTest, MovesEveryElementAndTouchesNothingElse) {
  for (int seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    Ints shape(random() % 5);
    int64_t count = 1;
    for (int64_t &size : shape)
      count *= size =
          std::to_array({1, 2, 3, 5, 33, 67})[random() % (count < 100 ? 6 : 2)];
    int bytes = 1 << random() % 5;
    RandomTensor from(shape, bytes, true, random),
        to(shape, bytes, false, random);
    EXPECT_FALSE(mayOverlapItself(to.view)) << seed;

    std::vector<std::byte> expected = to.memory;
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(&expected[to.offsetOf(i)], &from.memory[from.offsetOf(i)],
                  bytes);
    copy(from.view, to.view);
    ASSERT_TRUE(to.memory == expected) << seed;
  }
}

} // namespace
} // namespace einloom::runtime
