// A banner says what the file holds, and a line of sizes follows the comments:
//
//   %%MatrixMarket matrix coordinate real symmetric
//   3 3 2
#include "runtime/io/formats.h"

#include "runtime/tensor/describe.h"

#include <cstring>

namespace einloom::runtime::io {
namespace {

enum class Symmetry : uint8_t { General, Symmetric, Skew, Hermitian };

struct Banner {
  int64_t rank;
  bool isArray;
  Notation notation;
  Symmetry symmetry;
  const abi::ElementType *type;
};

// The place of the next field among `words`, in any letter case.
size_t choose(Fields &fields, const char *what,
              std::initializer_list<std::string_view> words) {
  std::string_view word = fields.word(what);
  std::string expected;
  for (size_t i = 0; std::string_view candidate : words) {
    if (lowerCase(candidate) == lowerCase(word))
      return i;
    expected.append(i++ ? ", " : "").append(candidate);
  }
  fail(EINLOOM_ERROR_VALUE, "expected ", what, " (", expected, "), but found ",
       quote(word));
}

Banner parseBanner(Fields &fields, const abi::ElementType *type) {
  using enum Notation;
  constexpr std::array<std::pair<Notation, std::string_view>, 6> kFields = {
      {{Real, "float64"},
       {Real, "float64"},
       {Integer, "int64"},
       {Integer, "uint64"},
       {Pair, "complex128"},
       {Absent, "float64"}}};
  // Some published files have only one percent sign.
  choose(fields, "the banner", {"%%MatrixMarket", "%MatrixMarket"});
  int64_t rank = choose(fields, "the object", {"matrix", "vector"}) ? 1 : 2;
  bool isArray = choose(fields, "the format", {"coordinate", "array"});
  auto [notation, usual] = kFields[choose(
      fields, "the field",
      {"real", "double", "integer", "unsigned-integer", "complex", "pattern"})];
  auto symmetry = static_cast<Symmetry>(
      choose(fields, "the symmetry",
             {"general", "symmetric", "skew-symmetric", "hermitian"}));
  fields.finish();
  if (rank == 1 && symmetry != Symmetry::General)
    fail(EINLOOM_ERROR_VALUE, "a vector has no symmetry: expected general");
  if (isArray && notation == Absent)
    fail(EINLOOM_ERROR_VALUE, "an array has values, so it cannot be a pattern");
  return {rank, isArray, notation, symmetry, &chooseType(type, usual)};
}

struct Sizes {
  std::vector<int64_t> shape;
  int64_t entries;
};

Sizes parseSizes(Fields &fields, const Banner &banner) {
  int64_t rows = fields.natural("the number of rows"), columns = 1;
  std::vector shape = {rows};
  if (banner.rank == 2)
    shape.push_back(columns = fields.natural("the number of columns"));
  if (banner.symmetry != Symmetry::General && rows != columns)
    fail(EINLOOM_ERROR_VALUE,
         "a matrix with symmetry must be square, but has shape ",
         describe(shape));
  int64_t entries = 0;
  if (!banner.isArray)
    entries = fields.natural("the number of entries");
  else if (__builtin_mul_overflow(rows, columns, &entries))
    fail(EINLOOM_ERROR_VALUE, "the size of an array of shape ", describe(shape),
         " overflows 64 bits");
  else if (banner.symmetry != Symmetry::General)
    entries =
        (entries - rows) / 2 + (banner.symmetry == Symmetry::Skew ? 0 : rows);
  fields.finish();
  return {shape, entries};
}

// An array runs down its columns. With symmetry each begins at the diagonal, or
// below it if skew. Zeros are left out.
Table placeArray(const Table &values, const Sizes &sizes, Symmetry symmetry) {
  auto firstRow = [&](int64_t column) {
    return symmetry == Symmetry::General
               ? 0
               : column + (symmetry == Symmetry::Skew);
  };
  Table table(sizes.shape, values.type);
  table.reserve(values.count);
  int64_t row = firstRow(0), column = 0;
  for (int64_t i = 0; i < values.count; ++i) {
    std::span value(values.value(i), values.type.bytes());
    if (std::ranges::count(value, std::byte{}) < std::ssize(value)) {
      table.setIndex(table.count, 0, row);
      if (table.rank() == 2)
        table.setIndex(table.count, 1, column);
      std::ranges::copy(value, table.value(table.count++));
    }
    if (++row == sizes.shape[0])
      row = firstRow(++column);
  }
  return table;
}

void mirror(Table &table, Symmetry symmetry, const Numbers &numbers) {
  table.reserve(2 * table.count);
  for (int64_t i = 0, given = table.count; i < given; ++i) {
    int64_t row = table.index(i, 0), column = table.index(i, 1);
    if (row == column)
      continue;
    table.setIndex(table.count, 0, column);
    table.setIndex(table.count, 1, row);
    std::byte *value = table.value(table.count++);
    std::memcpy(value, table.value(i), table.type.bytes());
    if (symmetry == Symmetry::Skew)
      numbers.negate(value);
    else if (symmetry == Symmetry::Hermitian)
      numbers.conjugate(value);
  }
}

} // namespace

Table readMatrixMarket(Text &text, const abi::ElementType *type) {
  std::optional<Line> line = text.takeLine(/*skipComments=*/false);
  if (!line)
    text.refuseEnd(
        "expected the banner (%%MatrixMarket), but the file is empty");
  Banner banner = text.parse(
      *line, [&](Fields &fields) { return parseBanner(fields, type); });
  line = text.takeLine();
  if (!line)
    text.refuseEnd("expected a line of sizes, but the file ends");
  Sizes sizes = text.parse(
      *line, [&](Fields &fields) { return parseSizes(fields, banner); });

  Numbers numbers(*banner.type, banner.notation,
                  banner.symmetry == Symmetry::Skew);
  Table table =
      banner.isArray
          ? placeArray(readEntries(text, {}, {}, sizes.entries, numbers), sizes,
                       banner.symmetry)
          : readEntries(text, {}, sizes.shape, sizes.entries, numbers);
  if (banner.symmetry != Symmetry::General)
    mirror(table, banner.symmetry, numbers);
  return table;
}

std::string matrixMarketHeader(std::span<const int64_t> shape, int64_t entries,
                               const abi::ElementType &type) {
  if (shape.size() > 2)
    fail(EINLOOM_ERROR_VALUE,
         "a Matrix Market file cannot hold a tensor of shape ", describe(shape),
         ": write a .tns file");
  const char *field = type.kind == abi::Kind::Float     ? "real"
                      : type.kind == abi::Kind::Complex ? "complex"
                      : type.name == "uint64"           ? "unsigned-integer"
                                                        : "integer";
  std::string header =
      concat("%%MatrixMarket ", shape.size() == 1 ? "vector" : "matrix",
             " coordinate ", field, " general\n");
  for (int64_t size : shape)
    header += concat(size, " ");
  return concat(header, entries, "\n");
}

} // namespace einloom::runtime::io
