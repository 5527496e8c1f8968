#include "tests/runtime/functions.h"

#include <thread>

namespace einloom::test {
namespace {

using testing::ElementsAre;

class ResultTest : public testing::Test {
protected:
  // Writes the reverse of its argument to each result, so any overlap shows.
  Function reverse(size_t resultCount = 1, int64_t flags = 0) {
    Body body = [this, resultCount, flags](LoomContext *context,
                                           const LoomView *arguments) {
      auto *x = static_cast<int32_t *>(arguments->data);
      for (size_t i = 0; i < resultCount; ++i) {
        written = static_cast<int32_t *>(
            context->result(context, i, arguments->shape));
        if (!written)
          return 1;
        std::reverse_copy(x, x + arguments->shape[0], written);
      }
      if (flags & LOOM_FUNCTION_FAILS_LATE)
        context->fail(context, LOOM_FAULT_INDEX, "index {} of {} {}",
                      std::data(Ints{9, 3}), 2);
      return flags != 0 ? 1 : 0;
    };
    return {{vector}, std::vector(resultCount, vector), body, flags};
  }

  // Returns its first argument, with element 0 taken from its second.
  Function update(int64_t flags = 0) {
    Body body = [this](LoomContext *context, const LoomView *arguments) {
      auto *x = written = static_cast<int32_t *>(arguments[0].data);
      inPlace = context->in_place[0];
      if (!inPlace) {
        written = static_cast<int32_t *>(
            context->result(context, 0, arguments->shape));
        std::copy_n(x, arguments->shape[0], written);
      }
      *written = *static_cast<int32_t *>(arguments[1].data);
      return 0;
    };
    return {{vector, {}}, {{{kAny}, {}, kInt32, 0, 0}}, body, flags};
  }

  const Type vector{{kAny}};
  std::array<int32_t, 6> data{1, 2, 3, 4, 5, 6};
  Tensor x{data.data(), {3}}, rest{&data[3], {3}};
  int32_t *written = nullptr;
  bool inPlace = false;
};

TEST_F(ResultTest, AnAllocatedResultIsAlignedAndFreedOnAnyThread) {
  Function f = reverse();
  for (int64_t size : {0, 1, 1000, 40'000, 1'000'000}) {
    std::vector<int32_t> values(size, 7);
    Tensor tensor(values.data(), {size});
    ASSERT_EQ(f({&tensor}, {nullptr}), EINLOOM_OK);
    EXPECT_TRUE(f.values(size) == values);
    DLManagedTensorVersioned *result =
        std::exchange(f.results[0].allocated, nullptr);
    EXPECT_EQ(result->version.major, 1U);
    EXPECT_EQ(result->dl_tensor.shape[0], size);
    EXPECT_EQ(result->dl_tensor.strides[0], 1);
    EXPECT_NE(result->dl_tensor.data, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(result->dl_tensor.data) % 64, 0U);
    std::thread(result->deleter, result).join();
  }
}

TEST_F(ResultTest, ARowMajorNeighbourIsWrittenDirectly) {
  Function f = reverse();
  ASSERT_EQ(f({&x}, {&rest}), EINLOOM_OK);
  EXPECT_EQ(written, rest.data);
  EXPECT_EQ(f.results[0].allocated, nullptr);
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 3, 2, 1));
}

TEST_F(ResultTest, MayOverlapAnArgument) {
  ASSERT_EQ(reverse()({&x}, {&x}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(3, 2, 1, 4, 5, 6));
  Tensor shifted(&data[2], {3});
  ASSERT_EQ(reverse()({&x}, {&shifted}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(3, 2, 1, 2, 3, 6));
}

TEST_F(ResultTest, MayBeStridedOrEmpty) {
  Tensor out(&data[5], {3}, {-2}), empty(nullptr, {0}, {0});
  ASSERT_EQ(reverse()({&x}, {&out}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(1, 1, 3, 2, 5, 3));
  EXPECT_EQ(reverse()({&empty}, {&empty}), EINLOOM_OK);
}

TEST_F(ResultTest, TheLaterOfTwoThatOverlapWins) {
  Tensor pair(data.data(), {2}), first(&data[3], {2}), second(&data[4], {2});
  ASSERT_EQ(reverse(2)({&pair}, {&first, &second}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 2, 2, 1));
}

TEST_F(ResultTest, ABadOneIsRefusedBeforeAnythingIsWritten) {
  Tensor shorter(&data[3], {2}), repeated(&data[3], {3}, {0}),
      floats(&data[3], {3}, {}, {kDLFloat, 32, 1}),
      frozen(&data[3], {3}, {}, kInt32, DLPACK_FLAG_BITMASK_READ_ONLY);
  Function f = reverse();
  EXPECT_THAT(
      f({&x}, {&shorter}),
      failsWith(EINLOOM_ERROR_VALUE, "f: out has shape (2,), expected (3,)"));
  EXPECT_THAT(f({&x}, {&repeated}),
              failsWith(EINLOOM_ERROR_VALUE, "out overlaps itself"));
  EXPECT_THAT(f({&x}, {&frozen}),
              failsWith(EINLOOM_ERROR_VALUE, "out is read-only"));
  EXPECT_THAT(
      f({&x}, {&floats}),
      failsWith(EINLOOM_ERROR_TYPE, "out has type float32, expected int32"));

  // The second's size is found to be wrong only after the first is computed.
  Tensor elsewhere(data.data(), {2});
  Function both = reverse(2);
  EXPECT_THAT(both({&x}, {&rest, &elsewhere}),
              failsWith(EINLOOM_ERROR_VALUE, "out 1 has shape (2,)"));
  EXPECT_THAT(both({&x}, {nullptr, &elsewhere}),
              failsWith(EINLOOM_ERROR_VALUE, "out 1 has shape (2,)"));
  EXPECT_EQ(both.results[0].allocated, nullptr);
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ResultTest, ALateFailureLeavesItAsItWas) {
  EXPECT_THAT(reverse(1, LOOM_FUNCTION_FAILS_LATE)({&x}, {&rest}),
              failsWith(EINLOOM_ERROR_INDEX, "f: index 9 of 3 {}"));
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ResultTest, OneThatIsTooLargeIsAMemoryError) {
  for (int64_t size : {int64_t{1} << 54, INT64_MAX}) {
    Function f({}, {vector}, [&](LoomContext *context, const LoomView *) {
      return context->result(context, 0, &size) == nullptr;
    });
    EXPECT_EQ(f({}, {nullptr}), EINLOOM_ERROR_MEMORY);
  }
}

TEST_F(ResultTest, AnArgumentThatIsItsOwnResultIsUpdatedInPlace) {
  Tensor value(&data[5], {});
  ASSERT_EQ(update()({&x, &value}, {&x}), EINLOOM_OK);
  EXPECT_TRUE(inPlace);
  EXPECT_THAT(data, ElementsAre(6, 2, 3, 4, 5, 6));
}

TEST_F(ResultTest, AnyOtherUpdateWorksOnACopy) {
  Tensor outside(&data[5], {}), inside(&data[1], {}),
      strided(data.data(), {3}, {2});
  ASSERT_EQ(update()({&x, &outside}, {nullptr}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(1, 2, 3, 4, 5, 6));
  ASSERT_EQ(update()({&x, &inside}, {&x}), EINLOOM_OK);
  EXPECT_FALSE(inPlace);
  EXPECT_THAT(data, ElementsAre(2, 2, 3, 4, 5, 6));
  ASSERT_EQ(update(LOOM_FUNCTION_FAILS_LATE)({&x, &outside}, {&x}), EINLOOM_OK);
  EXPECT_FALSE(inPlace);
  ASSERT_EQ(update()({&x, &outside}, {&strided}), EINLOOM_OK);
  EXPECT_THAT(data, ElementsAre(6, 2, 2, 4, 3, 6));
}

} // namespace
} // namespace einloom::test
