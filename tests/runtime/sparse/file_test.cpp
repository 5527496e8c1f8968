// Matrix Market and FROSTT files, through the C API.
#include "tests/runtime/sparse/oracle.h"

#include "einloom/io.h"
#include "runtime/abi/element_types.h"
#include "tests/runtime/together.h"

#include <cmath>
#include <complex>
#include <filesystem>
#include <fstream>

namespace einloom::runtime::sparse_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Complex = std::complex<double>;

const std::string kReal = "%%MatrixMarket matrix coordinate real general\n";
constexpr DLDataType kInt8 = {kDLInt, 8, 1};

class SparseFile : public testing::Test {
protected:
  SparseFile() : folder(testing::TempDir() + "einloom-XXXXXX") {
    mkdtemp(folder.data());
  }
  ~SparseFile() override { fs::remove_all(folder); }

  std::string path(const std::string &name) const {
    return folder + "/" + name;
  }

  std::string save(const std::string &name, const std::string &text) const {
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
  }

  std::string contentOf(const std::string &name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  template <typename T = double>
  std::vector<T> dense(const std::string &name, const std::string &text,
                       const Numbers &shape) const {
    Made made, result;
    if (einloom_sparse_read(save(name, text).c_str(), nullptr, nullptr,
                            &made)) {
      ADD_FAILURE() << einloom_last_error();
      return {};
    }
    EXPECT_EQ(Pattern::of(made.pattern).shape, shape);
    EXPECT_EQ(made.values->dl_tensor.dtype.bits, 8 * sizeof(T));
    einloom_sparse_to_dense(made.pattern, &made.values->dl_tensor,
                            &result.values);
    return result.elements<T>();
  }

  void expectRefused(const std::string &name, const std::string &text, int line,
                     const char *cause,
                     const DLDataType *dtype = nullptr) const {
    Made made;
    EXPECT_NE(
        einloom_sparse_read(save(name, text).c_str(), nullptr, dtype, &made),
        EINLOOM_OK);
    EXPECT_THAT(einloom_last_error(),
                AllOf(HasSubstr(name + ", line " + std::to_string(line) + ": "),
                      HasSubstr(cause)));
  }

  std::string folder;
};

TEST_F(SparseFile, ExpandsEachSymmetry) {
  std::string banner = "%%MatrixMarket matrix coordinate ";
  EXPECT_THAT(
      dense("a.mtx", banner + "real symmetric\n2 2 2\n1 1 4\n2 1 9\n", {2, 2}),
      ElementsAre(4, 9, 9, 0));
  EXPECT_THAT(dense<int64_t>("a.mtx",
                             banner + "integer skew-symmetric\n2 2 1\n2 1 7\n",
                             {2, 2}),
              ElementsAre(0, -7, 7, 0));
  EXPECT_THAT(dense<Complex>("a.mtx",
                             banner + "complex hermitian\n2 2 1\n2 1 1 2\n",
                             {2, 2}),
              ElementsAre(0.0, Complex(1, -2), Complex(1, 2), 0.0));
  EXPECT_THAT(
      dense("a.mtx", banner + "pattern symmetric\n2 2 1\n2 1\n", {2, 2}),
      ElementsAre(0, 1, 1, 0));
}

TEST_F(SparseFile, ReadsArraysByColumns) {
  std::string banner = "%%MatrixMarket matrix array real ";
  EXPECT_THAT(
      dense("a.mtx", banner + "general\n2 3\n1\n2\n0\n4\n5\n6\n", {2, 3}),
      ElementsAre(1, 0, 5, 2, 4, 6));
  EXPECT_THAT(dense("a.mtx", banner + "symmetric\n2 2\n1\n2\n3\n", {2, 2}),
              ElementsAre(1, 2, 2, 3));
  EXPECT_THAT(dense("a.mtx", banner + "skew-symmetric\n3 3\n1\n2\n3\n", {3, 3}),
              ElementsAre(0, -1, -2, 1, 0, -3, 2, 3, 0));
}

TEST_F(SparseFile, AcceptsTextAsPeopleSaveIt) {
  EXPECT_THAT(
      dense("A.MTX",
            "\xef\xbb\xbf\r\n%%matrixmarket MATRIX Coordinate Real General\r\n"
            "% a note\r\n\r\n 1\t4  5 \r\n1 1 +1.5D1\r\n\r\n% another\r\n"
            "+1 02 1e999\r\n1 3 -1e-999\r\n1 4 .5\r\n1 4 2.",
            {1, 4}),
      ElementsAre(15, INFINITY, 0, 2.5));
}

TEST_F(SparseFile, ReadsIndicesOfEveryLength) {
  std::string digits = "9081726354908172635", text = "# 1 1\n";
  Points expected;
  for (size_t length = 1; length <= digits.size(); ++length) {
    std::string index = digits.substr(0, length);
    text += index + "\t" + std::string(length, '0') + "7 1\n";
    expected.push_back({std::stoll(index) - 1, 6});
  }
  Made made;
  ASSERT_EQ(
      einloom_sparse_read(save("a.tns", text).c_str(), nullptr, nullptr, &made),
      EINLOOM_OK);
  EXPECT_EQ(made.entries(), expected);
  // The neighbours of the digits in ASCII, and digits with the high bit set.
  for (const char *index : {"1/", "1:", "1\xb1", "\xb1"})
    expectRefused("a.mtx", kReal + "99 99 1\n" + index + " 1 1.000000\n", 3,
                  "not an integer");
}

TEST_F(SparseFile, TellsTheTwoFormsOfFrosttApart) {
  EXPECT_THAT(dense("a.tns", "# plain\n1 2 1 5\n2 1 1 6\n", {2, 2, 1}),
              ElementsAre(0, 5, 6, 0));
  EXPECT_THAT(dense("a.tns", "2 1\n1 3\n1 2 5\n", {1, 3}),
              ElementsAre(0, 5, 0));
  EXPECT_THAT(dense("a.tns", "2 0\n1 2\n", {1, 2}), ElementsAre(0, 0));
  EXPECT_THAT(dense("a.tns", "1 1\n3\n2 5\n", {3}), ElementsAre(0, 5, 0));
  EXPECT_THAT(dense("a.tns", "2 1\n1 3\n3 5\n", {3}), ElementsAre(3, 1, 5));
  EXPECT_THAT(dense("a.tns", "2 1.5\n", {2}), ElementsAre(0, 1.5));
  EXPECT_THAT(
      dense<Complex>("a.tns", "1 1 1e+1-2e-1j\n1 2 3\n1 3 -4j\n", {1, 3}),
      ElementsAre(Complex(10, -0.2), 3.0, Complex(0, -4)));
}

TEST_F(SparseFile, RefusesWithTheLineAndTheCause) {
  expectRefused("a.mtx", "", 1, "empty");
  expectRefused("a.mtx", "2 2 0\n", 1, "the banner");
  expectRefused("a.mtx", "%%MatrixMarket matrix array real\n", 1,
                "the symmetry");
  expectRefused("a.mtx", "%%MatrixMarket matrix array real symmetric\n2 3\n", 2,
                "square");
  expectRefused("a.mtx", kReal + "% only\n", 2, "a line of sizes");
  expectRefused("a.mtx", kReal + "2 -2 0\n", 2, "is negative");
  expectRefused("a.mtx", kReal + "2 2 99999999999999999999\n", 2, "overflows");
  expectRefused("a.mtx", kReal + "2 2 9999999999999999\n1 1 1\n", 3,
                "ends after 1 entries");
  expectRefused("a.mtx", kReal + "2 2 1\n1 1 1\n\n2 2 2\n", 5, "more entries");
  expectRefused("a.mtx", kReal + "2 2 1\n1 3 1\n", 3, "expected 1 to 2");
  expectRefused("a.mtx", kReal + "2 2 1\n1 1\n", 3, "expected a value");
  expectRefused("a.mtx", kReal + "2 2 1\n1 1 1,5\n", 3,
                "\"1,5\" is not a number");
  for (const char *value : {"--1", "-+1", "-"})
    expectRefused("a.mtx", kReal + "2 2 1\n1 1 " + value + "\n", 3,
                  "is not a number");
  expectRefused("a.mtx", kReal + "2 2 1\n1 1 1 2\n", 3, "extra field");
  expectRefused("a.mtx", kReal + "2 2 1\n1 1 128\n", 3, "overflows int8",
                &kInt8);
  expectRefused("a.mtx", kReal + "2 2 1\n1 1 0.5\n", 3, "not an integer",
                &kInt8);
  expectRefused("a.mtx", kReal + std::string(5 << 20, '%'), 2, "longer than");
  expectRefused("a.tns", "1 1 1j\n", 1, "complex", &kInt8);
  expectRefused("a.tns", "1 1 1\n0 1 1\n", 2, "start at 1");
  expectRefused("a.tns", "1 1 1\r2 2 2\r\n3 3\r", 3, "a value");
  expectRefused("a.tns", "2 5\n3 3\n", 2, "promises 5");
  expectRefused("a.tns", "3 1\n3 3\n1 1 1 1\n", 2, "the size of a dimension");
}

TEST_F(SparseFile, FindsTheFirstErrorOfALongFile) {
  Threads threads(7);
  std::string block, text;
  for (int i = 0; i < 1000; ++i)
    block += "1 2 1.00000000000000\n\n# a comment between entries\n";
  for (int i = 0; i < 100; ++i)
    text += block;
  EXPECT_THAT(dense("a.tns", text, {1, 2}), ElementsAre(0, 100'000));
  expectRefused("a.tns", text + "1 x 1\n" + block + block + "y\n", 300'001,
                "\"x\"");
}

TEST_F(SparseFile, ManyThreadsReadAFileWhileOthersReplaceIt) {
  Threads threads(3);
  Numbers shape = {900, 900};
  PatternRef pattern =
      patternOf(Random(1).points(shape, 20'000), named("coo"), shape);
  std::string file = path("a.mtx");
  auto fill = [&](double value) {
    Array<double> values(std::vector(pattern->entryCount(), value), kDLFloat);
    EXPECT_EQ(einloom_sparse_write(file.c_str(), pattern.get(), &values.tensor),
              EINLOOM_OK);
  };
  fill(0);
  test::together(4, [&](int thread) {
    if (thread % 2)
      fill(thread);
    Made made;
    ASSERT_EQ(einloom_sparse_read(file.c_str(), nullptr, nullptr, &made),
              EINLOOM_OK);
    std::vector<double> values = made.elements<double>();
    EXPECT_EQ(std::ranges::count(values, values[0]), pattern->entryCount());
  });
}

TEST_F(SparseFile, RoundTripsEveryBitOfEveryType) {
  Random random(1);
  Numbers shape = {70, 90};
  PatternRef pattern =
      patternOf(random.points({60, 80}, 3000), named("csc"), shape);
  EinloomFormat format = pattern->format.view();
  int64_t count = pattern->entryCount();
  for (const abi::ElementType &type : abi::kElementTypes) {
    // A third of the bytes are all ones or all zeros, for NaNs and subnormals.
    std::vector<uint8_t> bytes(count * type.bytes());
    int mask = type.kind == abi::Kind::Bool ? 1 : type.bits == 4 ? 15 : 255;
    for (uint8_t &byte : bytes)
      byte = (random.below(3) ? random.below(256) : -random.below(2)) & mask;
    DLTensor values = {bytes.data(), {kDLCPU, 0}, 1, {type.code, type.bits, 1},
                       &count,       nullptr,     0};
    for (const char *name : {"a.mtx", "a.tns.gz"}) {
      SCOPED_TRACE(std::string(type.name) + " in " + name);
      Made made;
      ASSERT_EQ(
          einloom_sparse_write(path(name).c_str(), pattern.get(), &values),
          EINLOOM_OK);
      ASSERT_EQ(einloom_sparse_read(path(name).c_str(), &format, &values.dtype,
                                    &made),
                EINLOOM_OK)
          << einloom_last_error();
      EXPECT_EQ(Pattern::of(made.pattern).shape, shape);
      ASSERT_EQ(made.entries(), entriesOf(*pattern));
      const auto *read = static_cast<uint8_t *>(made.values->dl_tensor.data);
      EXPECT_EQ(std::vector(read, read + bytes.size()), bytes);
    }
  }

  std::string whole = contentOf("a.tns.gz");
  EXPECT_THAT(whole, testing::StartsWith("\x1f\x8b"));
  Made made;
  std::string cut = save("cut.tns.gz", whole.substr(0, whole.size() - 4));
  EXPECT_EQ(einloom_sparse_read(cut.c_str(), nullptr, nullptr, &made),
            EINLOOM_ERROR_VALUE);
  EXPECT_THAT(einloom_last_error(), HasSubstr("truncated"));
}

TEST_F(SparseFile, ReplacesAFileWholeOrNotAtAll) {
  PatternRef cube = patternOf({{0, 1, 2}}, named("csf", 3), {2, 3, 4});
  Array<float> values({0.5}, kDLFloat);
  EXPECT_EQ(einloom_sparse_write(save("a.mtx", "old").c_str(), cube.get(),
                                 &values.tensor),
            EINLOOM_ERROR_VALUE);
  EXPECT_EQ(contentOf("a.mtx"), "old");
  EXPECT_EQ(einloom_sparse_write(path("no/a.tns").c_str(), cube.get(),
                                 &values.tensor),
            EINLOOM_ERROR_OS);
  EXPECT_EQ(errno, ENOENT);

  fs::permissions(save("a.tns", "old"), fs::perms::owner_all);
  fs::create_symlink("a.tns", path("link.tns"));
  ASSERT_EQ(einloom_sparse_write(path("link.tns").c_str(), cube.get(),
                                 &values.tensor),
            EINLOOM_OK);
  EXPECT_EQ(contentOf("a.tns"), "3 1\n2 3 4\n1 2 3 0.5\n");
  EXPECT_EQ(fs::status(path("a.tns")).permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 3);
}

} // namespace
} // namespace einloom::runtime::sparse_test
