// A plain FROSTT file is only entries, and its largest indices are its shape.
// An extended one opens with a line "rank entries" and a line of sizes.
#include "runtime/io/formats.h"

namespace einloom::runtime::io {
namespace {

// Enough to tell a header from entries, and to reach the first of those.
constexpr size_t kOpeningLines = 3;

bool isNaturals(const Line &line) {
  return line.text.find_first_not_of("0123456789 \t\r\n") == std::string::npos;
}

// The entries of a plain vector have two fields each, as a header's first line
// does. A file that could be either counts as extended, so that one which was
// cut short after its header is refused.
bool isExtended(std::span<const Line> lines) {
  auto isPair = [](const Line &line) { return line.fields().count() == 2; };
  if (!isPair(lines[0]) || lines[0].text.find('.') != std::string::npos)
    return false;
  if (!std::ranges::all_of(lines, isPair))
    return true;
  return lines.size() < kOpeningLines &&
         std::ranges::all_of(lines, isNaturals) &&
         (lines.size() == 1 || lines[0].fields().word("") == "2");
}

void checkRank(int64_t rank) {
  if (rank < 1 || rank > abi::kMaxRank)
    fail(EINLOOM_ERROR_VALUE, "the rank is ", rank, ", expected 1 to ",
         abi::kMaxRank);
}

// The first entry says whether the values are complex.
const abi::ElementType &typeFor(const Text &text, std::span<const Line> entries,
                                const abi::ElementType *type) {
  if (entries.empty())
    return chooseType(type, "float64");
  return *text.parse(entries[0], [&](Fields &fields) {
    std::string_view last;
    while (!fields.atEnd())
      last = fields.word("");
    return &chooseType(type, isImaginary(last) ? "complex128" : "float64");
  });
}

Table readExtended(Text &text, std::span<const Line> lines,
                   const abi::ElementType *type) {
  std::vector<int64_t> shape;
  int64_t promised = text.parse(lines[0], [&](Fields &fields) {
    int64_t rank = fields.natural("the rank");
    checkRank(rank);
    shape.resize(rank);
    return fields.natural("the number of entries");
  });
  if (lines.size() == 1)
    text.refuseEnd(
        "expected a line of sizes, but the file ends (if it is a "
        "vector with one entry, write the value with a decimal point)");
  text.parse(lines[1], [&](Fields &fields) {
    for (int64_t &size : shape)
      size = fields.natural("the size of a dimension");
    fields.finish();
  });
  lines = lines.subspan(2);
  return readEntries(text, lines, shape, promised,
                     Numbers(typeFor(text, lines, type), Notation::Mixed));
}

Table readPlain(Text &text, std::span<const Line> lines,
                const abi::ElementType *type) {
  int64_t rank = text.parse(lines[0], [](Fields &fields) {
    if (fields.count() == 1)
      fail(EINLOOM_ERROR_VALUE,
           "expected indices and a value with blanks between them, but found "
           "only ",
           quote(fields.word("")));
    checkRank(fields.count() - 1);
    return fields.count() - 1;
  });
  Table table =
      readEntries(text, lines, std::vector<int64_t>(rank, INT64_MAX), kUnstated,
                  Numbers(typeFor(text, lines, type), Notation::Mixed));
  for (int64_t d = 0; d < rank; ++d) {
    int64_t highest = 0;
    for (int64_t i = 0; i < table.count; ++i)
      highest = std::max(highest, table.index(i, d));
    table.shape[d] = highest + 1;
  }
  return table;
}

} // namespace

Table readFrostt(Text &text, const abi::ElementType *type) {
  std::vector<Line> lines;
  for (std::optional<Line> line;
       lines.size() < kOpeningLines && (line = text.takeLine());)
    lines.push_back(*line);
  if (lines.empty())
    text.refuseEnd(
        "the file is empty: it has no header and no entries to give a shape");
  return isExtended(lines) ? readExtended(text, lines, type)
                           : readPlain(text, lines, type);
}

std::string frosttHeader(std::span<const int64_t> shape, int64_t entries) {
  std::string header = concat(shape.size(), " ", entries, "\n");
  for (int64_t size : shape)
    header += concat(size, " ");
  header.back() = '\n';
  return header;
}

} // namespace einloom::runtime::io
