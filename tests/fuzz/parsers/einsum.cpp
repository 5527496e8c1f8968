// Einsum strings, in the compiler's parser and on their way to it from C. The
// input is an equation, a semicolon, and for each operand its rank and sizes.
#include "runtime/jit/einsum.h"
#include "dialects/Builders/Equation.h"
#include "tests/fuzz/parsers/fuzzer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace einloom {

static std::string sourceForCompiler;

// Takes the place of the compiler's client.
jit::ModulePtr jit::compile(const Settings &, const Request &request) {
  sourceForCompiler = request.source;
  return nullptr;
}

namespace fuzzing {
namespace {

std::vector<Shape> readShapes(llvm::StringRef spec, Numbers numbers) {
  std::vector<Shape> shapes(spec.count(',') + 1);
  for (Shape &shape : shapes) {
    shape.resize(numbers.byte() % (abi::kMaxRank + 2));
    for (Axis &axis : shape) {
      // A negative number is a dynamic size, which may have been 0 or 1 so far.
      int64_t size = numbers.next();
      axis = size >= 0    ? Axis{size}
             : size == -1 ? Axis{std::nullopt, true}
                          : Axis{size == INT32_MIN, true};
    }
  }
  return shapes;
}

// Every axis has the size of its index, and the result's indices are bound.
void checkSound(const Equation &equation, llvm::ArrayRef<Shape> shapes) {
  Subscripts bound;
  for (auto [subscripts, shape] : llvm::zip_equal(equation.operands, shapes)) {
    REQUIRE(subscripts.size() == shape.size());
    for (auto [index, axis] : llvm::zip(subscripts, shape))
      if (index == kBroadcast)
        REQUIRE(axis.size.value_or(1) == 1);
      else if (axis.size && equation.sizes.at(index))
        REQUIRE(axis.size == equation.sizes[index]);
      else
        REQUIRE(axis.size.value_or(0) == 0);
    bound.append(subscripts);
  }
  REQUIRE(equation.result.size() <= abi::kMaxRank);
  for (Index index : equation.result)
    REQUIRE(llvm::is_contained(bound, index) &&
            llvm::count(equation.result, index) == 1);
}

// The same equation with no blanks, and with its result spelled out.
std::string explicitForm(llvm::StringRef spec, const Equation &equation) {
  std::string text = spec.split("->").first.str() + "->";
  std::erase(text, ' ');
  for (Index index : equation.result)
    if (index >= abi::kMaxRank)
      text += static_cast<char>(index);
    else if (index == 0)
      text += "...";
  return text;
}

void checkParser(llvm::StringRef spec, llvm::ArrayRef<Shape> shapes) {
  llvm::Expected<Equation> parsed = parseEinsum(spec, shapes);
  if (!parsed)
    return REQUIRE(isPrintable(toString(parsed.takeError())));
  checkSound(*parsed, shapes);
  std::optional again =
      expectedToOptional(parseEinsum(explicitForm(spec, *parsed), shapes));
  REQUIRE(again && again->operands == parsed->operands &&
          again->result == parsed->result && again->sizes == parsed->sizes);
}

void checkMatmul(llvm::ArrayRef<Shape> shapes) {
  if (std::optional equation =
          expectedToOptional(getMatmulEquation(shapes[0], shapes[1])))
    checkSound(*equation, shapes);
}

// The equation stays on the first line, so it cannot pose as a type.
void checkClient(llvm::StringRef spec) {
  int64_t size = 3;
  DLTensor tensor{nullptr, {kDLCPU, 0}, 1, {kDLInt, 8, 1}, &size, nullptr, 0};
  EinloomArgument operand{&tensor};
  jit::einsumModule("", spec, {&operand, 1}, nullptr);
  auto [first, rest] = llvm::StringRef(sourceForCompiler).split('\n');
  REQUIRE(rest == "\ntensor<3xi8> int8" && first.size() == spec.size());
  for (auto [sent, given] : llvm::zip(first, spec))
    REQUIRE(sent == (llvm::isSpace(given) ? ' ' : given));
}

} // namespace

void fuzz(std::string_view input) {
  auto [spec, sizes] = llvm::StringRef(input).split(';');
  std::vector<Shape> shapes = readShapes(spec, Numbers(sizes));
  checkParser(spec, shapes);
  if (shapes.size() == 2)
    checkMatmul(shapes);
  checkClient(spec);
}

} // namespace fuzzing
} // namespace einloom
