// The `einloom._mlir` extension, and its programs of one op: what `el.einsum`,
// `el.matmul` and `el.astype` compile.

#include "python/mlir/Bindings.h"

#include "dialects/Builders/Programs.h"

#include "llvm/Config/llvm-config.h"

namespace einloom::python {
namespace {

using Sizes = std::vector<std::optional<int64_t>>;
using Operand = std::pair<Sizes, std::string>;
/// The shape of each operand in the call at hand.
using CallSizes = std::optional<std::vector<std::vector<int64_t>>>;

/// Loading the dialects takes longer than building a program, so one context
/// serves many. It never frees a type, so it is replaced now and then. The GIL
/// guards it.
mlir::MLIRContext &getProgramContext() {
  constexpr unsigned kProgramsPerContext = 256;
  static mlir::MLIRContext *context = nullptr;
  static unsigned programs = 0;
  if (programs++ % kProgramsPerContext == 0)
    delete std::exchange(
        context, new mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED));
  return *context;
}

std::vector<Parameter> toParameters(const std::vector<Operand> &operands,
                                    const CallSizes &sizes) {
  if (sizes && sizes->size() != operands.size())
    throw py::value_error("sizes must hold a shape for each operand");
  std::vector<Parameter> parameters;
  for (auto [i, operand] : llvm::enumerate(operands)) {
    const auto &[declared, name] = operand;
    if (sizes && (*sizes)[i].size() != declared.size())
      throw py::value_error("sizes must have the ranks of the operands");
    Shape shape;
    for (auto [axis, size] : llvm::enumerate(declared)) {
      shape.push_back({size || !sizes ? size : (*sizes)[i][axis], !size});
      if (shape.back().size.value_or(0) < 0)
        throw py::value_error("operand " + std::to_string(i) +
                              " has a negative size");
    }
    parameters.push_back({shape, check(parseDType(name))});
  }
  return parameters;
}

py::bytes buildProgram(llvm::Expected<Equation> equation,
                       llvm::ArrayRef<Parameter> parameters,
                       const std::optional<std::string> &resultName) {
  Equation checked = check(std::move(equation));
  DType resultType = resultName ? check(parseDType(*resultName)) : nullptr;
  return check(buildContractionProgram(getProgramContext(), checked, parameters,
                                       resultType));
}

py::bytes einsumProgram(const std::string &spec,
                        const std::vector<Operand> &operands,
                        const std::optional<std::string> &resultName,
                        const CallSizes &sizes) {
  std::vector<Parameter> parameters = toParameters(operands, sizes);
  std::vector<Shape> shapes;
  shapes.reserve(parameters.size());
  for (const Parameter &parameter : parameters)
    shapes.push_back(parameter.shape);
  return buildProgram(parseEinsum(spec, shapes), parameters, resultName);
}

py::bytes matmulProgram(const Operand &lhs, const Operand &rhs,
                        const std::optional<std::string> &resultName,
                        const CallSizes &sizes) {
  std::vector<Parameter> both = toParameters({lhs, rhs}, sizes);
  return buildProgram(getMatmulEquation(both[0].shape, both[1].shape), both,
                      resultName);
}

py::bytes astypeProgram(const Operand &operand, const std::string &name) {
  Parameter parameter = toParameters({operand}, std::nullopt).front();
  return check(buildAstypeProgram(getProgramContext(), parameter,
                                  check(parseDType(name))));
}

std::string_view promoteNames(const py::args &names) {
  if (names.empty())
    throw py::type_error("promotion needs at least one type");
  std::vector<DType> types;
  for (py::handle name : names)
    types.push_back(check(parseDType(std::string(py::str(name)))));
  return promote(types)->name;
}

} // namespace

PYBIND11_MODULE(_mlir, m) {
  using namespace py::literals;
  m.attr("mlir_version") = LLVM_VERSION_STRING;
  m.def("einsum_program", einsumProgram, "spec"_a, "operands"_a,
        "out_dtype"_a = py::none(), "sizes"_a = py::none());
  m.def("matmul_program", matmulProgram, "a"_a, "b"_a,
        "out_dtype"_a = py::none(), "sizes"_a = py::none());
  m.def("astype_program", astypeProgram, "operand"_a, "dtype"_a);
  m.def("promote", promoteNames);

  bindAttributes(m);
  bindOperations(m);
  bindBuilders(m);
}

} // namespace einloom::python
