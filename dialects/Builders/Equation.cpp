// Parses subscripts and matches them with shapes. Every message names the
// operand, what it was and what was expected.

#include "dialects/Builders/Equation.h"

#include "dialects/Builders/Errors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace einloom {
namespace {

/// One operand's part of a spec, or the result's.
struct Term {
  Subscripts letters;
  std::optional<size_t> ellipsis; // how many letters precede it

  Subscripts expand(int ellipsisRank) const {
    Subscripts subscripts = letters;
    for (Index index = 0; index < ellipsisRank; ++index)
      subscripts.insert(subscripts.begin() + ellipsis.value_or(0), index);
    return subscripts;
  }
};

} // namespace

static std::string escape(StringRef text) {
  std::string escaped;
  raw_string_ostream(escaped).write_escaped(text, /*UseHexEscapes=*/true);
  return escaped;
}

/// "operand 0 (128x?)"
static std::string describe(ArrayRef<Shape> shapes, size_t operand) {
  SmallVector<std::string> sizes;
  for (const Axis &axis : shapes[operand])
    sizes.push_back(axis.size ? itostr(*axis.size) : "?");
  return "operand " + utostr(operand) + " (" +
         (sizes.empty() ? "a scalar" : join(sizes, "x")) + ")";
}

static std::string describe(Index index) {
  if (index < abi::kMaxRank)
    return "batch axis " + itostr(-1 - index);
  return std::string("index ") + static_cast<char>(index);
}

static std::string plural(size_t count, StringRef one, StringRef many) {
  return (Twine(count) + " " + (count == 1 ? one : many)).str();
}

static Error refuse(const Equation &equation, const Twine &message) {
  return valueError(equation.name + ": " + message);
}

static Error checkRank(const Equation &equation, const Twine &what,
                       size_t rank) {
  if (rank <= abi::kMaxRank)
    return Error::success();
  return refuse(equation, what + " has " + Twine(rank) +
                              " dimensions, but the limit is " +
                              Twine(abi::kMaxRank));
}

/// Finds the size of `index`, and marks the axes that are broadcast along it.
static Error bindIndex(Equation &equation, Index index, ArrayRef<Shape> shapes,
                       bool mayBroadcast) {
  // An operand that repeats the index is broadcast as a whole or not at all, so
  // its axes are merged into one.
  SmallVector<std::pair<size_t, Axis>> uses;
  for (auto [operand, subscripts] : enumerate(equation.operands)) {
    if (!is_contained(subscripts, index))
      continue;
    Axis merged{std::nullopt, true};
    for (auto [subscript, axis] : zip_equal(subscripts, shapes[operand])) {
      if (subscript != index || !axis.size)
        continue;
      if (merged.size && merged.size != axis.size)
        return refuse(equation, describe(index) + " is both " +
                                    Twine(*merged.size) + " and " +
                                    Twine(*axis.size) + " in " +
                                    describe(shapes, operand));
      merged = {axis.size, merged.isDynamic && axis.isDynamic};
    }
    uses.emplace_back(operand, merged);
  }

  auto axes = make_second_range(uses);
  bool varies = any_of(axes, [](Axis axis) { return axis.isDynamic; });
  bool stretches =
      any_of(axes, [](Axis axis) { return axis.size.value_or(1) != 1; });
  std::optional<int64_t> &size = equation.sizes[index];
  size_t source = 0;
  for (auto [operand, axis] : uses) {
    if (mayBroadcast && axis.size == 1 &&
        (stretches || (varies && !axis.isDynamic)))
      llvm::replace(equation.operands[operand], index, kBroadcast);
    else if (!size)
      std::tie(size, source) = std::pair(axis.size, operand);
    else if (axis.size && axis.size != size)
      return refuse(equation, describe(index) + " is " + Twine(*size) + " in " +
                                  describe(shapes, source) + " but " +
                                  Twine(*axis.size) + " in " +
                                  describe(shapes, operand));
  }
  // One empty call says nothing about the calls to come.
  if (varies && size == 0)
    size.reset();
  return Error::success();
}

/// `rigid` is an index along which nothing is broadcast.
static Expected<Equation> bindIndices(Equation equation, ArrayRef<Shape> shapes,
                                      std::optional<Index> rigid = {}) {
  for (Index index = 0; index < kIndexCount; ++index)
    if (Error error = bindIndex(equation, index, shapes, index != rigid))
      return error;
  if (Error error = checkRank(equation, "the result", equation.result.size()))
    return error;
  return equation;
}

static Expected<Term> parseTerm(const Equation &equation, StringRef text,
                                const Twine &what) {
  Term term;
  while (!(text = text.ltrim(' ')).empty()) {
    if (text.consume_front("...")) {
      if (term.ellipsis)
        return refuse(equation, what + " has more than one '...'");
      term.ellipsis = term.letters.size();
    } else if (isAlpha(text.front())) {
      term.letters.push_back(text.front());
      text = text.drop_front();
    } else {
      return refuse(equation, "the subscripts of " + what + " have '" +
                                  escape(text.take_front()) +
                                  "' where a letter or '...' is expected");
    }
  }
  return term;
}

/// The result that a spec without "->" has: the ellipsis, then the letters that
/// occur once, in order.
static Term getImplicitResult(const Subscripts &letters) {
  Term result{{}, 0};
  for (Index letter : letters)
    if (count(letters, letter) == 1)
      result.letters.push_back(letter);
  sort(result.letters);
  return result;
}

static Error checkResult(const Equation &equation, const Term &result,
                         const Subscripts &letters, size_t ellipsisRank) {
  for (Index letter : result.letters) {
    if (!is_contained(letters, letter))
      return refuse(equation,
                    describe(letter) + " of the result is in no operand");
    if (count(result.letters, letter) > 1)
      return refuse(equation, describe(letter) + " is repeated in the result");
  }
  if (ellipsisRank > 0 && !result.ellipsis)
    return refuse(equation,
                  "the result needs '...', since the operands have " +
                      plural(ellipsisRank, "dimension", "dimensions") +
                      " under theirs");
  return Error::success();
}

Expected<Equation> parseEinsum(StringRef spec, ArrayRef<Shape> shapes) {
  if (spec.size() > kMaxEinsumLength)
    return valueError("einsum: the subscripts have " + Twine(spec.size()) +
                      " characters, but the limit is " +
                      Twine(kMaxEinsumLength));
  Equation equation;
  equation.name = "einsum \"" + escape(spec) + "\"";
  if (shapes.size() > kMaxEinsumOperands)
    return refuse(equation, "got " + Twine(shapes.size()) +
                                " operands, but the limit is " +
                                Twine(kMaxEinsumOperands));
  auto [inputs, output] = spec.split("->");
  SmallVector<StringRef> texts;
  inputs.split(texts, ',');
  if (texts.size() != shapes.size())
    return refuse(equation, "expected " +
                                plural(texts.size(), "operand", "operands") +
                                " but got " + Twine(shapes.size()));

  Subscripts letters;
  size_t ellipsisRank = 0;
  for (auto [operand, text] : enumerate(texts)) {
    std::string what = "operand " + utostr(operand);
    Expected<Term> term = parseTerm(equation, text, what);
    if (!term)
      return term.takeError();
    size_t rank = shapes[operand].size(), named = term->letters.size();
    if (Error error = checkRank(equation, what, rank))
      return error;
    if (term->ellipsis ? rank < named : rank != named)
      return refuse(equation, describe(shapes, operand) + " has " +
                                  plural(rank, "dimension", "dimensions") +
                                  " but \"" + text.trim() + "\" names " +
                                  Twine(named));
    equation.operands.push_back(term->expand(static_cast<int>(rank - named)));
    ellipsisRank = std::max(ellipsisRank, rank - named);
    letters.append(term->letters);
  }

  Expected<Term> result = spec.contains("->")
                              ? parseTerm(equation, output, "the result")
                              : getImplicitResult(letters);
  if (!result)
    return result.takeError();
  if (Error error = checkResult(equation, *result, letters, ellipsisRank))
    return error;
  equation.result = result->expand(static_cast<int>(ellipsisRank));
  return bindIndices(std::move(equation), shapes);
}

Expected<Equation> getMatmulEquation(const Shape &lhs, const Shape &rhs) {
  Equation equation;
  equation.name = "matmul";
  const Shape shapes[] = {lhs, rhs};
  const Subscripts matrices[] = {{'m', 'k'}, {'k', 'n'}};
  Term result{{}, 0};
  int batchRank = 0;
  for (auto [operand, shape] : enumerate(shapes)) {
    std::string what = "operand " + utostr(operand);
    if (shape.empty())
      return refuse(equation,
                    what + " is a scalar, but needs at least one dimension");
    if (Error error = checkRank(equation, what, shape.size()))
      return error;
    if (shape.size() == 1) {
      equation.operands.push_back({'k'});
      continue;
    }
    int rank = static_cast<int>(shape.size()) - 2;
    equation.operands.push_back(Term{matrices[operand], 0}.expand(rank));
    result.letters.push_back(matrices[operand][operand]);
    batchRank = std::max(batchRank, rank);
  }
  equation.result = result.expand(batchRank);

  std::optional<int64_t> columns = lhs.back().size;
  std::optional<int64_t> rows = rhs[rhs.size() == 1 ? 0 : rhs.size() - 2].size;
  if (columns && rows && columns != rows)
    return refuse(equation, "the inner size is " + Twine(*columns) + " in " +
                                describe(shapes, 0) + " but " + Twine(*rows) +
                                " in " + describe(shapes, 1));
  return bindIndices(std::move(equation), shapes, 'k');
}

} // namespace einloom
