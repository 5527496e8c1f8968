// Sparse tensors from a caller's arrays, through the C API.
#include "tests/runtime/sparse/oracle.h"

#include "runtime/sparse/floats.h"

#include <complex>
#include <numeric>

namespace einloom::runtime::sparse_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint64_t kBorrow =
    EINLOOM_SPARSE_BORROW_INDICES | EINLOOM_SPARSE_BORROW_VALUES;

// A matrix with four columns, whose values are 1, 2, 3 and so on.
template <typename Index = int32_t>
struct Csr : Made {
  Csr(std::vector<Index> starts, std::vector<Index> indices)
      : positions(std::move(starts)), columns(std::move(indices)),
        given(std::vector<float>(columns.elements.size()), kDLFloat),
        shape{positions.shape[0] - 1, 4}, destinations(given.elements.size()) {
    std::iota(given.elements.begin(), given.elements.end(), 1.0F);
  }

  EinloomStatus create(uint64_t flags = kBorrow) {
    std::array<EinloomLevelArrays, 2> arrays = {
        {{}, {&positions.tensor, &columns.tensor}}};
    EinloomPatternParts parts = {
        2, shape.data(), {"csr", 0, 0, nullptr}, arrays.data()};
    EinloomSparseOptions options = {
        flags, [](void *count) { ++*static_cast<int *>(count); }, &releases,
        destinations.data()};
    return einloom_sparse_create(&parts, &given.tensor, &options, this);
  }

  ~Csr() { einloom_pattern_release(std::exchange(pattern, nullptr)); }

  Array<Index> positions, columns;
  Array<float> given;
  Numbers shape, destinations;
  int releases = 0;
};

TEST(SparseCreate, BorrowsCanonicalArraysUntilTheLastReference) {
  Csr<int64_t> csr({0, 2, 2, 3}, {1, 3, 0});
  ASSERT_EQ(csr.create(), EINLOOM_OK);
  const EinloomPatternParts *parts = einloom_pattern_parts(csr.pattern);
  EXPECT_STREQ(parts->format.name, "csr");
  EXPECT_EQ(parts->format.index_bits, 64);
  EXPECT_EQ(parts->arrays[1].coordinates->data, csr.columns.tensor.data);
  EXPECT_EQ(csr.values, nullptr);
  einloom_pattern_release(einloom_pattern_retain(csr.pattern));
  EXPECT_EQ(csr.releases, 0);
  einloom_pattern_release(std::exchange(csr.pattern, nullptr));
  EXPECT_EQ(csr.releases, 1);
}

TEST(SparseCreate, CopiesByDefault) {
  Csr csr({0, 2, 2, 3}, {1, 3, 0});
  ASSERT_EQ(csr.create(0), EINLOOM_OK);
  EXPECT_EQ(csr.releases, 1);
  csr.columns.elements[0] = 99;
  EXPECT_EQ(csr.entries(), (Points{{0, 1}, {0, 3}, {2, 0}}));
  EXPECT_THAT(csr.elements<float>(), ElementsAre(1, 2, 3));
}

TEST(SparseCreate, SortsAddsAndDropsPaddingInACopy) {
  Csr<int8_t> csr({0, 4, 5}, {3, 4, 1, 3, 0, 77});
  ASSERT_EQ(csr.create(kBorrow | EINLOOM_SPARSE_PADDED), EINLOOM_OK);
  EXPECT_EQ(csr.entries(), (Points{{0, 1}, {0, 3}, {1, 0}}));
  EXPECT_THAT(csr.elements<float>(), ElementsAre(3, 1 + 4, 5));
  EXPECT_THAT(csr.destinations, ElementsAre(1, -1, 0, 1, 2, -1));
  EXPECT_THAT(csr.columns.elements, ElementsAre(3, 4, 1, 3, 0, 77));
}

TEST(SparseCreate, NamesThePlaceOfABadIndex) {
  auto refuses = [](std::vector<int32_t> positions,
                    std::vector<int32_t> columns, EinloomStatus status,
                    const char *message) {
    Csr csr(std::move(positions), std::move(columns));
    EXPECT_EQ(csr.create(), status);
    EXPECT_THAT(einloom_last_error(), HasSubstr(message));
    EXPECT_EQ(csr.pattern, nullptr);
    EXPECT_EQ(csr.releases, 1);
  };
  refuses({0, 2}, {1, 4}, EINLOOM_ERROR_INDEX,
          "element 1 of the coordinates (indices) of dimension 1 is 4");
  refuses({0, 2}, {-1, 2}, EINLOOM_ERROR_INDEX, "is -1");
  refuses({0, 2}, {1, INT32_MIN}, EINLOOM_ERROR_INDEX, "is -2147483648");
  refuses({0, 2, 1, 2}, {0, 1}, EINLOOM_ERROR_VALUE,
          "decrease from 2 to 1 at element 2");
  refuses({1, 2}, {0, 1}, EINLOOM_ERROR_VALUE, "start at 1");
  refuses({0, 3}, {0, 1}, EINLOOM_ERROR_VALUE, "end at 3");
  refuses({0, 1}, {0, 1}, EINLOOM_ERROR_VALUE, "end at 1");
}

TEST(SparseCreate, SeesOneFaultAnywhereInALargeMatrix) {
  Threads threads(7);
  std::vector<int32_t> positions = {0}, columns;
  for (int row = 0; row < 30'000; ++row) {
    columns.insert(columns.end(), {0, 1, 3});
    positions.push_back(static_cast<int32_t>(columns.size()));
  }
  for (int64_t place : {1, 2047, 2048, 2050, 45'001, 89'999}) {
    Csr repeated(positions, columns), outside(positions, columns);
    repeated.columns.elements[place] = columns[place - 1];
    ASSERT_EQ(repeated.create(), EINLOOM_OK);
    EXPECT_EQ(einloom_pattern_entry_count(repeated.pattern), 89'999);
    outside.columns.elements[place] = 4;
    EXPECT_EQ(outside.create(), EINLOOM_ERROR_INDEX);
  }
}

TEST(SparseCreate, BorrowsStridedCoordinatesThatArePaddedAtTheEnd) {
  Array<int32_t> pairs({0, 1, 2, 0, 3, 3}, kDLInt, {3});
  Array<double> values({5, 6, 7}, kDLFloat);
  int64_t stride = 2;
  DLTensor rows = pairs.tensor;
  rows.strides = &stride;
  DLTensor columns = rows;
  columns.byte_offset = sizeof(int32_t);
  std::array<EinloomLevelArrays, 2> arrays = {
      {{nullptr, &rows}, {nullptr, &columns}}};
  Numbers shape = {3, 3};
  EinloomPatternParts parts = {
      2, shape.data(), {"coo", 0, 0, nullptr}, arrays.data()};
  EinloomSparseOptions options = {kBorrow | EINLOOM_SPARSE_PADDED, {}, {}, {}};
  Made made;
  ASSERT_EQ(einloom_sparse_create(&parts, &values.tensor, &options, &made),
            EINLOOM_OK);
  EXPECT_EQ(made.entries(), (Points{{0, 1}, {2, 0}}));
  EXPECT_THAT(made.elements<double>(), ElementsAre(5, 6));
  EXPECT_EQ(einloom_pattern_parts(made.pattern)->arrays[0].coordinates->data,
            rows.data);
}

EinloomStatus fromCoo(const Points &points, const DLTensor &values,
                      const Numbers &shape, const Format &format, Made &made,
                      int64_t *destinations = nullptr) {
  Numbers flat;
  for (const Point &point : points)
    flat.insert(flat.end(), point.begin(), point.end());
  Array<int64_t> coordinates(flat, kDLInt, {std::ssize(points), format.rank});
  EinloomFormat wanted = format.view();
  EinloomSparseOptions options = {0, nullptr, nullptr, destinations};
  return einloom_sparse_from_coo(format.rank, shape.data(), &coordinates.tensor,
                                 &values, &wanted, &options, &made);
}

void expectSums(const Made &made, const Points &points, const Numbers &values,
                const Numbers &destinations) {
  const Pattern &pattern = Pattern::of(made.pattern);
  Points entries = made.entries();
  ASSERT_EQ(entries, storedAs(points, pattern.format, pattern.shape));
  Numbers sums(entries.size());
  for (size_t i = 0; i < points.size(); ++i) {
    ASSERT_EQ(entries.at(destinations[i]), points[i]);
    sums[destinations[i]] += values[i];
  }
  ASSERT_EQ(made.elements<int64_t>(), sums);
}

void checkCooAndConversion(const Points &points, const Numbers &shape,
                           const Format &first, const Format &second) {
  Array<int64_t> values(Random(0).permutation(std::ssize(points)));
  Numbers destinations(points.size());
  Made made, converted;
  ASSERT_EQ(
      fromCoo(points, values.tensor, shape, first, made, destinations.data()),
      EINLOOM_OK);
  expectSums(made, points, values.elements, destinations);

  destinations.resize(einloom_pattern_entry_count(made.pattern));
  EinloomFormat wanted = second.view();
  EinloomSparseOptions options = {0, nullptr, nullptr, destinations.data()};
  ASSERT_EQ(einloom_sparse_convert(made.pattern, &made.values->dl_tensor,
                                   &wanted, &options, &converted),
            EINLOOM_OK);
  expectSums(converted, made.entries(), made.elements<int64_t>(), destinations);

  // What it hands out is canonical, so it comes back without a copy.
  Made again;
  options = {kBorrow, {}, {}, {}};
  ASSERT_EQ(einloom_sparse_create(einloom_pattern_parts(converted.pattern),
                                  &converted.values->dl_tensor, &options,
                                  &again),
            EINLOOM_OK);
  EXPECT_EQ(again.values, nullptr);
}

TEST(SparseFromCoo, AgreesWithTheOracleAndConverts) {
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Numbers shape(1 + random.below(4));
    for (int64_t &size : shape)
      size = random.below(30) ? 1 + random.below(6) : 0;
    Points points = random.points(shape, 256 >> random.below(10));
    Format first = random.format(shape);
    checkCooAndConversion(points, shape, first, random.format(shape));
  }
}

TEST(SparseFromCoo, SortsManyPointsOnAnyThreads) {
  Random random(1);
  Threads threads(7);
  Points square = random.points({200, 200}, 20'000);
  checkCooAndConversion(square, {200, 200}, named("csr"), named("csc"));
  checkCooAndConversion(square, {200, 200}, bsr(2, 4), named("coo"));
  // These need several words each, and often tie on the first.
  Points wide = random.points({3, 40, 200}, 10'000);
  for (Point &point : wide)
    point[1] <<= 20 * (point[2] % 3);
  checkCooAndConversion(wide, Numbers(3, int64_t{1} << 62), named("coo", 3, 64),
                        named("csf", 3, 64));
}

TEST(SparseFromCoo, ChoosesAWidthOrAsksForOne) {
  Array<float> values({1}, kDLFloat);
  Made narrow, wide, refused;
  fromCoo({{0, 0}}, values.tensor, {9, 9}, named("coo", 2, 0), narrow);
  EXPECT_EQ(Pattern::of(narrow.pattern).format.indexBits, 32);
  fromCoo({{0, 0}}, values.tensor, {9, 1LL << 31}, named("coo", 2, 0), wide);
  EXPECT_EQ(Pattern::of(wide.pattern).format.indexBits, 64);
  EXPECT_EQ(
      fromCoo({{0, 0}}, values.tensor, {9, 1LL << 31}, named("coo"), refused),
      EINLOOM_ERROR_VALUE);
  EXPECT_THAT(einloom_last_error(), HasSubstr("use 64-bit indices"));
  EXPECT_EQ(fromCoo({{0, 0}}, values.tensor, {9, 9}, bsr(2, 3), refused),
            EINLOOM_ERROR_VALUE);
  EXPECT_THAT(einloom_last_error(), HasSubstr("9 is not a multiple of 2"));
}

template <typename T>
T sumOfDuplicates(std::vector<T> terms, DLDataTypeCode code, uint8_t bits) {
  Array<T> values(std::move(terms), code);
  values.tensor.dtype.bits = bits;
  Made made;
  EXPECT_EQ(fromCoo(Points(values.elements.size(), {1}), values.tensor, {2},
                    named("coo", 1), made),
            EINLOOM_OK);
  return made.elements<T>().at(0);
}

TEST(SparseFromCoo, AddsDuplicatesOfEveryKind) {
  // 600 ones: a running sum in bfloat16 would stop at 256.
  EXPECT_EQ(sumOfDuplicates(std::vector<uint16_t>(600, 0x3f80), kDLBfloat, 16),
            0x4416);
  EXPECT_EQ(sumOfDuplicates<uint16_t>({0x6800, 0x3c00, 0x3c00}, kDLFloat, 16),
            0x6801);
  EXPECT_EQ(sumOfDuplicates<uint8_t>({0x7e, 0x7e}, kDLFloat8_e4m3fn, 8), 0x7f);
  EXPECT_EQ(sumOfDuplicates<uint8_t>({128, 128, 0}, kDLBool, 8), 1);
  EXPECT_EQ(sumOfDuplicates<int8_t>({100, 100}, kDLInt, 8), -56);
  EXPECT_EQ(sumOfDuplicates<uint8_t>({9, 9}, kDLUInt, 4), 2);
  using Complex = std::complex<float>;
  EXPECT_EQ(sumOfDuplicates<Complex>({{1, 2}, {3, 4}}, kDLComplex, 64),
            Complex(4, 6));
}

TEST(NarrowFloat, RoundsToNearestWithTiesToEven) {
  struct Case {
    DLDataType type;
    uint32_t largestCode;
    double largest, smallest;
  };
  for (auto [type, last, largest, smallest] :
       {Case{{kDLFloat, 16, 1}, 0x7bff, 65504, 0x1p-24},
        Case{{kDLBfloat, 16, 1}, 0x7f7f, 0x1.fep127, 0x1p-133},
        Case{{kDLFloat8_e4m3fn, 8, 1}, 0x7e, 448, 0x1p-9},
        Case{{kDLFloat8_e5m2, 8, 1}, 0x7b, 57344, 0x1p-16}}) {
    NarrowFloat narrow(type);
    EXPECT_EQ(narrow.decode(last), largest);
    EXPECT_EQ(narrow.decode(1), smallest);
    EXPECT_EQ(narrow.encode(2 * largest), last + 1);
    for (uint32_t code = 0; code < last; ++code) {
      double tie = (narrow.decode(code) + narrow.decode(code + 1)) / 2;
      ASSERT_EQ(narrow.encode(std::nextafter(tie, 0)), code);
      ASSERT_EQ(narrow.encode(tie), code + code % 2);
      ASSERT_EQ(narrow.encode(std::nextafter(tie, largest)), code + 1);
    }
  }
}

TEST(SparseExport, GivesCoordinatesAndADenseTensor) {
  Array<int16_t> values({5, 6});
  Made made, coordinates, dense;
  fromCoo({{0, 2}, {1, 0}}, values.tensor, {2, 3}, named("csc"), made);
  ASSERT_EQ(einloom_pattern_to_coo(made.pattern, &coordinates.values),
            EINLOOM_OK);
  EXPECT_THAT(coordinates.elements<int64_t>(), ElementsAre(1, 0, 0, 2));
  ASSERT_EQ(einloom_sparse_to_dense(made.pattern, &made.values->dl_tensor,
                                    &dense.values),
            EINLOOM_OK);
  EXPECT_THAT(dense.elements<int16_t>(), ElementsAre(0, 0, 5, 6, 0, 0));
}

} // namespace
} // namespace einloom::runtime::sparse_test
