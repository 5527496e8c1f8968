// Sparse arguments and results, with lambdas in place of generated code.
#include "einloom/einloom.hpp"
#include "tests/runtime/functions.h"

namespace einloom::test {
namespace {

using Elements = std::vector<int32_t>;
using Owned = einloom::Tensor;

struct MatrixFormat {
  LoomFormat format;
  std::array<LoomLevel, 2> levels;
};
constexpr MatrixFormat kCsr{
    {32, 2, 2},
    {{{LOOM_LEVEL_DENSE, 0, 1, 0}, {LOOM_LEVEL_COMPRESSED, 1, 1, 0}}}};

Type csr(int64_t patternOf = -1) {
  return {.shape = {2, kAny}, .format = &kCsr.format, .pattern = patternOf};
}

// [[0, 5, 0], [6, 0, 7]]
SparseTensor matrix(Format format = {"csr", 32}, const Shape &shape = {2, 3}) {
  return SparseTensor::fromCoo(Owned(Ints{0, 1, 1, 0, 1, 2}, {3, 2}),
                               Owned(Elements{5, 6, 7}, {3}), shape, format);
}

const LoomSparse &sparseOf(const LoomView &view) {
  return *static_cast<const LoomSparse *>(view.data);
}

Elements elementsOf(const void *data, int64_t count) {
  auto *first = static_cast<const int32_t *>(data);
  return {first, first + count};
}

LoomArray columnsOf(LoomContext *context, const LoomPattern *pattern) {
  LoomArray columns{};
  context->pattern_array(context, pattern, LOOM_ARRAY_COORDINATES, 1, &columns);
  return columns;
}

// Gives result 0 this pattern, and the values 1, 2, 3 and so on.
int32_t give(LoomContext *context, const LoomPattern *pattern) {
  if (!pattern || context->result_pattern(context, 0, pattern) != 0)
    return 1;
  int64_t count = columnsOf(context, pattern).size;
  auto *values = static_cast<int32_t *>(context->result(context, 0, &count));
  for (int32_t i = 0; values && i < count; ++i)
    values[i] = i + 1;
  return values == nullptr;
}

// The pattern of a 2x2 mask with three entries.
const LoomPattern *deriveMask(LoomContext *context) {
  std::array<uint8_t, 4> mask{1, 1, 0, 1};
  LoomArray array{mask.data(), 4, 1};
  const void *input = &array;
  return context->derive(context, LOOM_DERIVE_MASK, &kCsr.format,
                         Ints{2, 2}.data(), nullptr, &input);
}

EinloomArgument argumentOf(Operand operand) { return operand.argument; }

TEST(SparseCallTest, TheSignatureShowsFormatsAndSharedPatterns) {
  Function f({{{4}}, csr()}, {csr(1)}, {});
  const EinloomSignature &signature = *einloom_function_signature(f.get());
  EXPECT_EQ(signature.arguments[0].format, nullptr);
  EXPECT_STREQ(signature.arguments[1].format->name, "csr");
  EXPECT_EQ(signature.arguments[1].format->index_bits, 32);
  EXPECT_EQ(signature.results[0].pattern_of, 1);
}

TEST(SparseCallTest, AnArgumentIsCopiedOnlyForItsWidthOrItsStride) {
  const void *columns = nullptr, *values = nullptr;
  Function f({csr()}, {}, [&](LoomContext *context, const LoomView *views) {
    columns = columnsOf(context, sparseOf(*views).pattern).data;
    values = sparseOf(*views).values;
    EXPECT_EQ(elementsOf(columns, 3), (Elements{1, 0, 2}));
    EXPECT_EQ(elementsOf(values, sparseOf(*views).count), (Elements{5, 6, 7}));
    EXPECT_EQ(views->shape[1], 3);
    return 0;
  });
  SparseTensor a = matrix();
  ASSERT_EQ(f.call({argumentOf(a)}), EINLOOM_OK);
  EXPECT_EQ(columns, a.parts().arrays[1].coordinates->data);
  EXPECT_EQ(values, a.view().data);

  EXPECT_EQ(f.call({argumentOf(matrix({"csr", 64}))}), EINLOOM_OK);
  Elements backwards{7, 6, 5};
  Tensor strided(&backwards[2], {3}, {-1});
  EXPECT_EQ(f.call({{&strided, 0, a.pattern()}}), EINLOOM_OK);
}

TEST(SparseCallTest, AnArgumentOfAnotherKindIsRefusedInWords) {
  Function f({csr()}, {}, {}), dense({{{2, 3}}}, {}, {});
  SparseTensor a = matrix();
  EXPECT_THAT(f.call({argumentOf(matrix("csc"))}),
              failsWith(EINLOOM_ERROR_TYPE,
                        "f: argument 0 has format csc, expected csr"));
  EXPECT_THAT(f.call({argumentOf(a.toDense())}),
              failsWith(EINLOOM_ERROR_TYPE, "format dense, expected csr"));
  EXPECT_THAT(dense.call({argumentOf(a)}),
              failsWith(EINLOOM_ERROR_TYPE, "format csr, expected dense"));
  EXPECT_THAT(f.call({argumentOf(matrix("csr", {4, 3}))}),
              failsWith(EINLOOM_ERROR_VALUE, "shape (4, 3), expected (2, ?)"));
  EXPECT_THAT(
      f.call({argumentOf(a.withValues(Owned(std::vector(3, 0.0), {3})))}),
      failsWith(EINLOOM_ERROR_TYPE, "type float64, expected int32"));
  Tensor few(a.view().data, {2});
  EXPECT_THAT(f.call({{&few, 0, a.pattern()}}),
              failsWith(EINLOOM_ERROR_VALUE, "shape (2,), expected (3,)"));
}

TEST(SparseCallTest, ASharedPatternIsTheCallersOwnAndValuesMayBeSupplied) {
  Function f({csr()}, {csr(0)},
             [](LoomContext *context, const LoomView *views) {
               return give(context, sparseOf(*views).pattern);
             });
  SparseTensor a = matrix({"csr", 64});
  ASSERT_EQ(f.call({argumentOf(a)}, {nullptr}), EINLOOM_OK);
  EXPECT_EQ(f.results[0].pattern, a.pattern());
  EXPECT_EQ(f.values(3), (Elements{1, 2, 3}));

  Tensor same(a.view().data, {3}), few(a.view().data, {2});
  EXPECT_THAT(f.call({argumentOf(a)}, {&few}),
              failsWith(EINLOOM_ERROR_VALUE, "out has values of shape (2,)"));
  EXPECT_EQ(f.results[0].pattern, nullptr);
  ASSERT_EQ(f.call({argumentOf(a)}, {&same}), EINLOOM_OK);
  EXPECT_EQ(elementsOf(a.view().data, 3), (Elements{1, 2, 3}));
}

TEST(SparseCallTest, ADerivedPatternOutlivesTheCallWithoutACopy) {
  const void *columns = nullptr;
  Function f({}, {csr()}, [&](LoomContext *context, const LoomView *) {
    const LoomPattern *pattern = deriveMask(context);
    columns = columnsOf(context, pattern).data;
    return give(context, pattern);
  });
  ASSERT_EQ(f({}, {nullptr}), EINLOOM_OK);
  const EinloomPatternParts &parts =
      *einloom_pattern_parts(f.results[0].pattern);
  EXPECT_EQ(parts.arrays[1].coordinates->data, columns);
  EXPECT_EQ(elementsOf(columns, 3), (Elements{0, 1, 1}));
  EXPECT_EQ(f.values(3), (Elements{1, 2, 3}));

  Elements untouched(4);
  Tensor many(untouched.data(), {4});
  EXPECT_THAT(f({}, {&many}), failsWith(EINLOOM_ERROR_VALUE, "expected (3,)"));
  EXPECT_EQ(untouched, Elements(4));
}

TEST(SparseCallTest, AResultOverBorrowedIndicesIsWrittenAfterTheyAreRead) {
  Elements positions{0, 1, 3}, columns{1, 0, 2}, values(3);
  Tensor starts(positions.data(), {3}), ends(columns.data(), {3});
  Tensor stored(values.data(), {3});
  std::array<EinloomLevelArrays, 2> levels{{{}, {&starts, &ends}}};
  Ints shape{2, 3};
  EinloomPatternParts parts{2, shape.data(), {"csr"}, levels.data()};
  EinloomSparseOptions options{EINLOOM_SPARSE_BORROW_INDICES};
  EinloomSparse a;
  ASSERT_EQ(einloom_sparse_create(&parts, nullptr, &options, &a), EINLOOM_OK);

  Function f({csr()}, {{{3}}}, [&](LoomContext *context, const LoomView *) {
    EXPECT_NE(context->result(context, 0, ends.shape), columns.data());
    return 0;
  });
  EXPECT_EQ(f.call({{&stored, 0, a.pattern}}, {&ends}), EINLOOM_OK);
  einloom_pattern_release(a.pattern);
}

} // namespace
} // namespace einloom::test
