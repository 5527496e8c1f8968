// The runtime with the real compiler, and no Python.
#include "tests/runtime/functions.h"

namespace einloom::test {
namespace {

constexpr std::string_view kMatmul = R"(
  func.func @main(%a: tensor<?x?xi32>, %b: tensor<?x?xi32>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
    %d = linalg.matmul ins(%a, %b : tensor<?x?xi32>, tensor<?x?xi32>)
                       outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
    return %d : tensor<?x?xi32>
  })";

class EndToEndTest : public InFolder {
protected:
  EndToEndTest() {
    settings.cacheDirectory = folder;
    for (size_t i = 0; i < a.size(); ++i)
      a[i] = static_cast<int32_t>(i % 7) - 3;
    for (size_t i = 0; i < b.size(); ++i)
      b[i] = static_cast<int32_t>(i % 11) - 5;
  }

  // Computes c += a b, where b is stored transposed and has `depth` rows.
  EinloomStatus multiply(int64_t depth = kK) {
    jit::ModulePtr module = jit::compile(settings, request);
    Tensor left(a.data(), {kM, kK}), right(b.data(), {depth, kN}, {1, kK}),
        sum(c.data(), {kM, kN});
    std::array<EinloomArgument, 3> arguments{
        {{&left, 0}, {&right, 0}, {&sum, 0}}};
    EinloomResult result{&sum, 0, nullptr};
    return einloom_call(einloom_module_function(module.get(), 0),
                        arguments.data(), 3, &result, 1);
  }

  std::vector<int32_t> expected(int32_t times) const {
    std::vector<int32_t> product(kM * kN, 1);
    for (int64_t i = 0; i < kM * kN; ++i)
      for (int64_t k = 0; k < kK; ++k)
        product[i] += times * a[i / kN * kK + k] * b[i % kN * kK + k];
    return product;
  }

  static constexpr int64_t kM = 131, kN = 67, kK = 293;
  std::vector<int32_t> a = std::vector(kM * kK, 0), b = std::vector(kN * kK, 0),
                       c = std::vector(kM * kN, 1);
  jit::Settings settings = jit::Settings::fromEnvironment(COMPILER_PATH);
  jit::Request request{kMatmul, "matmul.mlir", "main", {}, {}};
};

TEST_F(EndToEndTest, MultipliesInEveryLoweringAndFromTheCache) {
  uint64_t hits = jit::counters().diskHits;
  ASSERT_EQ(multiply(), EINLOOM_OK) << einloom_last_error();
  ASSERT_EQ(multiply(), EINLOOM_OK);
  EXPECT_EQ(jit::counters().diskHits, hits + 1);
  EXPECT_TRUE(c == expected(2));

  request.layouts = {{1, {1, kAny}}};
  ASSERT_EQ(multiply(), EINLOOM_OK);
  EXPECT_TRUE(c == expected(3));
  settings.reference = true;
  ASSERT_EQ(multiply(), EINLOOM_OK);
  EXPECT_TRUE(c == expected(4));
}

TEST_F(EndToEndTest, SizesThatDisagreeChangeNothing) {
  EXPECT_THAT(multiply(kK - 1), failsWith(EINLOOM_ERROR_VALUE, "292"));
  EXPECT_TRUE(c == expected(0));
}

TEST_F(EndToEndTest, BadTextIsReportedWithItsPlace) {
  request.source = "func.func @main() {\n  nonsense\n}";
  EXPECT_THAT([&] { multiply(); },
              throwsError(EINLOOM_ERROR_COMPILE, "matmul.mlir:2:3: error:"));
}

} // namespace
} // namespace einloom::test
