#include "tests/runtime/functions.h"

#include <cstring>

namespace einloom::test {
namespace {

using testing::ElementsAre;

// Each test's function returns its matrix in row-major order.
class ArgumentTest : public testing::Test {
protected:
  Function identity(const Type &type) {
    return {{type},
            {{{kAny, kAny}, {}, type.dtype}},
            [this, type](LoomContext *context, const LoomView *arguments) {
              return copyOut(context, *arguments, type);
            }};
  }

  // Like generated code, this relies on the strides that it was compiled for.
  int32_t copyOut(LoomContext *context, const LoomView &matrix,
                  const Type &type) {
    seen = matrix.data;
    Ints strides =
        type.strides.empty() ? Ints{matrix.shape[1], 1} : type.strides;
    for (int i : {0, 1})
      strides[i] = strides[i] == kAny ? matrix.strides[i] : strides[i];
    int64_t bytes = (type.dtype.bits + 7) / 8;
    auto *result =
        static_cast<char *>(context->result(context, 0, matrix.shape));
    for (int64_t i = 0; result && i < matrix.shape[0]; ++i)
      for (int64_t j = 0; j < matrix.shape[1]; ++j)
        std::memcpy(result + (i * matrix.shape[1] + j) * bytes,
                    static_cast<char *>(matrix.data) +
                        (i * strides[0] + j * strides[1]) * bytes,
                    bytes);
    return result == nullptr;
  }

  EinloomStatus pass(const Type &type, const Tensor &tensor) {
    return identity(type)({&tensor}, {nullptr});
  }

  std::array<int32_t, 8> data{0, 1, 2, 3, 4, 5, 6, 7};
  const void *seen = nullptr;
  const Type matrix{{kAny, kAny}};
};

TEST_F(ArgumentTest, ReadsNullStridesAndAByteOffsetInPlace) {
  Tensor x(data.data(), {2, 2});
  x.byte_offset = 8;
  Function f = identity(matrix);
  ASSERT_EQ(f({&x}, {nullptr}), EINLOOM_OK);
  EXPECT_THAT(f.values(4), ElementsAre(2, 3, 4, 5));
  EXPECT_EQ(seen, &data[2]);
}

TEST_F(ArgumentTest, CopiesOnlyWhatDoesNotFitTheLayout) {
  const std::vector<Ints> layouts{{},     {kAny, 1}, {1, kAny}, {kAny, kAny},
                                  {1, 2}, {-3, -1},  {kAny, -1}};
  const std::vector<Ints> patterns{{3, 1}, {1, 2}, {-3, -1}, {0, 1},
                                   {1, 0}, {0, 0}, {4, -1},  {1, 1}};
  for (const Ints &layout : layouts) {
    Function f = identity({{2, kAny}, layout});
    for (const Ints &strides : patterns) {
      SCOPED_TRACE(testing::PrintToString(std::pair(layout, strides)));
      int64_t first = std::max<int64_t>(0, -strides[0]) +
                      2 * std::max<int64_t>(0, -strides[1]);
      Tensor x(&data[first], {2, 3}, strides);
      ASSERT_EQ(f({&x}, {nullptr}), EINLOOM_OK) << einloom_last_error();
      for (int64_t i = 0; i < 6; ++i)
        EXPECT_EQ(f.values(6)[i],
                  first + i / 3 * strides[0] + i % 3 * strides[1]);
      bool fits =
          std::ranges::equal(layout.empty() ? Ints{3, 1} : layout, strides,
                             [](int64_t wanted, int64_t given) {
                               return wanted == kAny || wanted == given;
                             });
      EXPECT_EQ(seen == x.data, fits);
      EXPECT_EQ(einloom_function_fits_layout(f.get(), 0, &x) != 0, fits);
    }
  }
}

TEST_F(ArgumentTest, IgnoresStridesThatAreNeverUsed) {
  EXPECT_EQ(pass(matrix, {data.data(), {1, 3}, {INT64_MAX, 1}}), EINLOOM_OK);
  EXPECT_EQ(seen, data.data());
  EXPECT_EQ(pass(matrix, {nullptr, {0, 3}, {-5, 77}}), EINLOOM_OK);
  EXPECT_EQ(pass(matrix, {nullptr, {0, INT64_MAX}}), EINLOOM_OK);
}

TEST_F(ArgumentTest, RefusesToCopyIntoABroadcastLayout) {
  EXPECT_THAT(pass({{2, 3}, {0, 1}}, {data.data(), {2, 3}}),
              failsWith(EINLOOM_ERROR_VALUE,
                        "f: argument 0 has strides (3, 1), expected (0, 1)"));
}

TEST_F(ArgumentTest, UnpacksFourBitIntegersUnlessTheyArePadded) {
  std::array<uint8_t, 3> bytes{0x21, 0x43, 0x0f};
  Function f = identity({{kAny, kAny}, {}, kInt4});
  Tensor packed(bytes.data(), {1, 5}, {}, kInt4);
  ASSERT_EQ(f({&packed}, {nullptr}, kPadded), EINLOOM_OK);
  EXPECT_THAT(f.values<uint8_t>(5), ElementsAre(1, 2, 3, 4, 15));
  EXPECT_EQ(f.results[0].allocated->flags, kPadded);

  Tensor reversed(&bytes[2], {1, 5}, {0, -1}, kInt4);
  ASSERT_EQ(f({&reversed}, {nullptr}), EINLOOM_OK);
  EXPECT_THAT(f.values<uint8_t>(3), ElementsAre(0x4f, 0x23, 0x01));
  EXPECT_EQ(f.results[0].allocated->flags, 0U);

  // The half of a byte that lies between or after the elements is kept.
  std::array<uint8_t, 3> target{0xaa, 0xbb, 0xcc};
  Tensor padded(bytes.data(), {1, 3}, {}, kInt4, kPadded),
      out(target.data(), {1, 3}, {6, 2}, kInt4);
  ASSERT_EQ(f({&padded}, {&out}), EINLOOM_OK);
  EXPECT_EQ(seen, bytes.data());
  EXPECT_THAT(target, ElementsAre(0xa1, 0xb3, 0xcf));
}

TEST_F(ArgumentTest, ChecksTheElementType) {
  auto given = [&](const Type &type, DLDataType dtype) {
    return pass(type, {data.data(), {1, 2}, {}, dtype});
  };
  auto refusal = [](const char *text) {
    return failsWith(EINLOOM_ERROR_TYPE, text);
  };
  EXPECT_THAT(given(matrix, {kDLUInt, 32, 1}),
              refusal("f: argument 0 has type uint32, expected int32"));
  EXPECT_THAT(given(matrix, {kDLInt, 32, 4}), refusal("int32 in 4 lanes"));
  EXPECT_THAT(given(matrix, {kDLFloat4_e2m1fn, 4, 1}),
              refusal("DLPack code 17 of 4 bits"));
  Type signless{{kAny, kAny}, {}, kInt32, LOOM_OPERAND_SIGNLESS};
  EXPECT_EQ(given(signless, {kDLUInt, 32, 1}), EINLOOM_OK);
  EXPECT_THAT(given(signless, {kDLFloat, 32, 1}),
              refusal("float32, expected int32 or uint32"));
}

TEST_F(ArgumentTest, ChecksTheShape) {
  auto refusal = [](const char *text) {
    return failsWith(EINLOOM_ERROR_VALUE, text);
  };
  EXPECT_THAT(pass({{kAny, 4}}, {data.data(), {2, 3}}),
              refusal("has shape (2, 3), expected (?, 4)"));
  EXPECT_THAT(pass(matrix, {data.data(), {6}}),
              refusal("has shape (6,), expected (?, ?)"));
  EXPECT_THAT(pass(matrix, {data.data(), {2, -3}}),
              refusal("negative size -3 in dimension 1"));
  EXPECT_THAT(pass(matrix, {data.data(), Ints(33, 1)}),
              refusal("33 dimensions, expected 0 to 32"));
  auto tooLarge = failsWith(EINLOOM_ERROR_MEMORY, "too large to address");
  EXPECT_THAT(pass(matrix, {data.data(), {1LL << 40, 1LL << 40}, {0, 0}}),
              tooLarge);
  EXPECT_THAT(pass(matrix, {data.data(), {2, 2}, {INT64_MIN, 1}}), tooLarge);
  EXPECT_EQ(seen, nullptr);
}

TEST_F(ArgumentTest, RefusesMemoryThatItCannotRead) {
  Tensor x(data.data(), {2, 2});
  x.device = {kDLCUDA, 1};
  EXPECT_THAT(
      pass(matrix, x),
      failsWith(EINLOOM_ERROR_BUFFER, "is on CUDA device 1, expected the CPU"));
  x.device = {kDLCUDAHost, 0};
  EXPECT_EQ(pass(matrix, x), EINLOOM_OK);
  EXPECT_THAT(pass(matrix, {nullptr, {2, 2}}),
              failsWith(EINLOOM_ERROR_BUFFER, "has shape (2, 2) but no data"));
}

TEST_F(ArgumentTest, ChecksTheCounts) {
  Tensor x(data.data(), {2, 2});
  EXPECT_THAT(identity(matrix)({&x, &x}, {nullptr}),
              failsWith(EINLOOM_ERROR_TYPE, "f: expected 1 argument, got 2"));
  EXPECT_THAT(identity(matrix)({&x}),
              failsWith(EINLOOM_ERROR_TYPE, "f: expected 1 result, got 0"));
}

} // namespace
} // namespace einloom::test
