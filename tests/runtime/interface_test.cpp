// The C++ interface as an application has it: the installed headers alone, on
// the shared libraries.
#include <einloom/einloom.hpp>

#include "tests/runtime/together.h"

#include <atomic>
#include <filesystem>
#include <gmock/gmock.h>
#include <unistd.h>

// Every library in the process gets its memory through these.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
static std::atomic<int64_t> allocations = 0;
extern "C" {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
void __sanitizer_malloc_hook(void *, size_t) { ++allocations; }
#else
void *__libc_malloc(size_t);
void *__libc_memalign(size_t, size_t);
void *malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
void *aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace einloom {
namespace {

using Floats = std::vector<float>;
using testing::HasSubstr;

constexpr const char *kSource = R"(
  !matrix = tensor<?x?xf32>
  func.func @product(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
    %d = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
    return %d : !matrix
  }
  func.func @sized(%x: tensor<?xf32>, %n: index, %sizes: tensor<1xindex>)
      -> (tensor<?x?x2xf32>, tensor<?xf32>) {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1.0 : f32
    %rows = tensor.dim %x, %c0 : tensor<?xf32>
    %read = tensor.extract %sizes[%c0] : tensor<1xindex>
    %first = tensor.splat %one[%rows, %n] : tensor<?x?x2xf32>
    %second = tensor.splat %one[%read] : tensor<?xf32>
    return %first, %second : tensor<?x?x2xf32>, tensor<?xf32>
  })";

class InterfaceTest : public testing::Test {
protected:
  static std::string folder() {
    return testing::TempDir() + "einloom " + std::to_string(getpid());
  }
  static void SetUpTestSuite() {
    std::filesystem::create_directory(folder());
    setenv("EINLOOM_CACHE_DIR", (folder() + "/cache").c_str(), 1);
  }
  static void TearDownTestSuite() { std::filesystem::remove_all(folder()); }
  static int64_t compilations() {
    std::error_code missing;
    return std::distance(
        std::filesystem::directory_iterator(folder() + "/cache", missing), {});
  }
};

Tensor filled(int64_t rows, int64_t columns, float value) {
  return {Floats(rows * columns, value), {rows, columns}};
}

Floats floatsOf(const Tensor &tensor) {
  return {tensor.data<float>(), tensor.data<float>() + tensor.size()};
}

auto throws(EinloomStatus status, const std::string &text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::status, status),
                     testing::Property(&Error::what, HasSubstr(text))));
}

// [[0, 5, 0, 0], [6, 0, 7, 0]], out of order and with a duplicate.
SparseTensor sparse(Format format) {
  return SparseTensor::fromCoo(
      Tensor(std::vector{1, 2, 0, 1, 1, 0, 1, 2}, {4, 2}),
      Tensor(Floats{3, 5, 6, 4}, {4}), {2, 4}, format);
}

TEST_F(InterfaceTest, AResultOutlivesItsModuleAndAFunctionKeepsIt) {
  Tensor a = filled(2, 3, 1), b = filled(3, 1, 2), c = filled(2, 1, 1);
  std::vector<Tensor> out = [&] {
    Function product = compile(kSource)["product"];
    return product(a.view(), b, c);
  }();
  EXPECT_EQ(out[0].shape(), (Shape{2, 1}));
  EXPECT_EQ(floatsOf(out[0]), (Floats{7, 7}));
  EXPECT_EQ(floatsOf(compile(kSource).functions()[0].call({a, b, c})[0]),
            (Floats{7, 7}));
}

TEST_F(InterfaceTest, FailuresAreExceptions) {
  Module module = compile(kSource);
  Tensor a = filled(2, 2, 1);
  EXPECT_THAT([] { Module::load("missing.loom"); },
              throws(EINLOOM_ERROR_OS, "missing.loom"));
  EXPECT_THROW(Module::fromBytes("text"), Error);
  EXPECT_THAT([] { compile("\n nonsense"); },
              throws(EINLOOM_ERROR_COMPILE, ":2:2"));
  EXPECT_THAT([&] { module["main"]; }, throws(EINLOOM_ERROR_VALUE, "product"));
  EXPECT_THAT([&] { module["product"](a); },
              throws(EINLOOM_ERROR_TYPE, "expected 3 arguments, got 1"));
  EXPECT_THAT([&] { a.data<int32_t>(); }, throws(EINLOOM_ERROR_TYPE, "code 2"));
  EXPECT_THAT([] { Tensor(Floats(3), {2, 2}); },
              throws(EINLOOM_ERROR_VALUE, "3 elements"));
  EXPECT_THROW(SparseTensor{a}, Error);
  const Floats fixed(4);
  EXPECT_THAT(
      [&] {
        module["product"].callInto({Tensor::borrow(fixed.data(), {2, 2})}, a, a,
                                   a);
      },
      throws(EINLOOM_ERROR_VALUE, "read-only"));
}

TEST_F(InterfaceTest, ShapesNeedNoElements) {
  Module module = compile(kSource);
  auto sized = [](const Shape &shape) {
    return Tensor::borrow<float>(nullptr, shape);
  };
  constexpr int64_t kHuge = 1 << 20;
  Function product = module["product"];
  EXPECT_THAT(product.resultShapes(sized({kHuge, 3}), sized({3, kHuge}),
                                   sized({kHuge, kHuge})),
              testing::ElementsAre(Shape{kHuge, kHuge}));
  EXPECT_THROW(
      product.resultShapes(sized({2, 3}), sized({4, 5}), sized({2, 5})), Error);

  int64_t n = 9;
  EXPECT_THAT(
      module["sized"].resultShapes(sized({4}), Tensor::borrow(&n, {}),
                                   Tensor::borrow<int64_t>(nullptr, {1})),
      testing::ElementsAre(Shape{4, 9, 2}, Shape{EINLOOM_DYNAMIC}));
}

TEST_F(InterfaceTest, AWarmCallWithASuppliedResultAllocatesNothing) {
  Function product = compile(kSource)["product"];
  for (int64_t threads : {1, 2}) {
    EinloomHost host{};
    host.threads = threads;
    Loan loan(host);
    for (int64_t size : {4, 200}) {
      Tensor a = filled(size, size, 1), out = filled(size, size, 0);
      auto countFor = [&](int calls) {
        int64_t before = allocations;
        for (int i = 0; i < calls; ++i)
          product.callInto({out}, a, a, a);
        return allocations - before;
      };
#ifdef __SANITIZE_THREAD__
      if (threads > 1) // That build has no oneTBB, and a new thread allocates.
        continue;
#endif
      // A worker is warm once it has had its first turn, however late that is.
      for (int round = 0; round < 20 && countFor(50) > 0;)
        ++round;
      EXPECT_EQ(std::min(countFor(50), countFor(50)), 0);
      EXPECT_THAT(floatsOf(out), testing::Each(size + 1));
    }
  }
}

TEST_F(InterfaceTest, ManyThreadsCallOneFunction) {
  Function product = compile(kSource)["product"];
  test::together(8, [&](int64_t thread) {
    int64_t size = 20 * (thread + 1);
    Tensor a = filled(size, size, 1);
    for (int i = 0; i < 20; ++i)
      EXPECT_TRUE(floatsOf(product(a, a, a)[0]) ==
                  Floats(size * size, size + 1));
  });
}

TEST_F(InterfaceTest, ManyThreadsCompileEinsumsOfOneSparseTensor) {
  SparseTensor a = sparse("csr");
  test::together(4, [&](int64_t thread) {
    for (int64_t width : {int64_t{2}, 2 + thread % 2}) {
      Floats expected;
      for (float sum : {6, 5, 7, 0})
        expected.insert(expected.end(), width, sum);
      EXPECT_EQ(floatsOf(einsum("ij,ik->jk", a, filled(2, width, 1))),
                expected);
    }
  });
}

TEST_F(InterfaceTest, EinsumCompilesAgainOnlyWhenASizeFirstVaries) {
  int64_t before = compilations();
  for (int64_t rows : {2, 2, 3, 4, 5, 2})
    EXPECT_EQ(floatsOf(einsum("ik, kj", filled(rows, 3, 2), filled(3, 2, 1))),
              Floats(rows * 2, 6));
  EXPECT_EQ(compilations() - before, 2);
  EXPECT_EQ(floatsOf(einsum("ik, kj", filled(2, 1, 2), filled(3, 2, 1))),
            Floats(4, 6));
  EXPECT_THROW(einsum("ik, kj", filled(2, 4, 2), filled(3, 2, 1)), Error);
  EXPECT_THROW(einsum("i\nfloat32", filled(2, 2, 1)), Error);
}

TEST_F(InterfaceTest, EinsumMixesElementTypes) {
  Tensor a(std::vector<uint8_t>{250, 240}, {2});
  Tensor b(std::vector<int8_t>{120, 110}, {2});
  EXPECT_EQ(*einsum("i,i", dtypeOf<int32_t>(), a, b).data<int32_t>(), 56400);
  EXPECT_EQ(*einsum("i,i", a, Tensor(Floats{1, 2}, {2})).data<float>(), 730);
}

TEST_F(InterfaceTest, EinsumTakesSparseOperands) {
  std::array<EinloomLevel, 4> blocks{{{EINLOOM_LEVEL_DENSE, 0, 2, 0},
                                      {EINLOOM_LEVEL_COMPRESSED, 1, 2, 0},
                                      {EINLOOM_LEVEL_DENSE, 0, 1, 2},
                                      {EINLOOM_LEVEL_DENSE, 1, 1, 2}}};
  Tensor x(Floats{1, 10, 100, 1000}, {4});
  for (Format format : {Format("csr"), Format("csc", 64), Format("coo"),
                        Format(EinloomFormat{nullptr, 0, 4, blocks.data()})})
    EXPECT_EQ(floatsOf(einsum("ij,j->i", sparse(format), x)),
              (Floats{50, 706}));
}

TEST_F(InterfaceTest, ASparseResultIsATensorWithAPattern) {
  Function twice = compile(R"(
    !csr = tensor<?x?xf32, #sparse_tensor.encoding<{
      map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>>
    func.func @twice(%a: !csr) -> !csr {
      %b = arith.addf %a, %a : !csr
      return %b : !csr
    })")["twice"];
  SparseTensor a = sparse("csr"), b(twice(a)[0]);
  EXPECT_EQ(b.pattern(), a.pattern());
  EXPECT_THAT(twice.resultShapes(a), testing::ElementsAre(Shape{2, 4}));
  twice.callInto({b}, b);
  EXPECT_EQ(floatsOf(b.toDense()), (Floats{0, 20, 0, 0, 24, 0, 28, 0}));
}

TEST_F(InterfaceTest, SparseTensorsAreConvertedWrittenAndRead) {
  std::string path = folder() + "/a.mtx.gz";
  sparse("csr").convert("csc").write(path);
  SparseTensor a = SparseTensor::read(path, "csr", dtypeOf<float>());
  EXPECT_EQ(a.shape(), (Shape{2, 4}));
  EXPECT_EQ(floatsOf(a.values()), (Floats{5, 6, 7}));
  EXPECT_EQ(a.coordinates().data<int64_t>()[5], 2);
  SparseTensor same = SparseTensor::fromCsr(Tensor(std::vector{0, 1, 3}, {3}),
                                            Tensor(std::vector{1, 0, 2}, {3}),
                                            a.values(), {2, 4});
  EXPECT_EQ(floatsOf(same.toDense()), floatsOf(a.toDense()));
  EXPECT_THAT([] { SparseTensor::read("missing.mtx"); },
              throws(EINLOOM_ERROR_OS, "missing.mtx"));
}

} // namespace
} // namespace einloom
