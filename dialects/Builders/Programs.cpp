// Wraps a builder in a function whose arguments and result name their types.

#include "dialects/Builders/Programs.h"

#include "dialects/Builders/Contractions.h"
#include "dialects/Builders/Errors.h"
#include "dialects/Support/Signature.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace einloom {

using BodyBuilder = llvm::function_ref<llvm::Expected<Tensor>(
    ImplicitLocOpBuilder &, ArrayRef<Tensor>)>;

static Type declaredType(MLIRContext &context, const Parameter &parameter) {
  SmallVector<int64_t> shape;
  for (const Axis &axis : parameter.shape)
    shape.push_back(axis.size && !axis.isDynamic ? *axis.size
                                                 : ShapedType::kDynamic);
  return RankedTensorType::get(shape, toMLIRType(&context, parameter.type));
}

static llvm::Expected<std::string> buildProgram(MLIRContext &context,
                                                ArrayRef<Parameter> parameters,
                                                BodyBuilder buildBody) {
  loadBuilderDialects(context);
  context.loadDialect<func::FuncDialect>();
  ImplicitLocOpBuilder b(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToStart(module->getBody());

  SmallVector<Type> types;
  for (const Parameter &parameter : parameters)
    types.push_back(declaredType(context, parameter));
  auto function = func::FuncOp::create(b, "main", b.getFunctionType(types, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
  SmallVector<Tensor> arguments;
  for (auto [i, parameter] : llvm::enumerate(parameters)) {
    arguments.push_back({function.getArgument(i), parameter.type});
    function.setArgAttr(i, loom::attr::kDType,
                        b.getStringAttr(parameter.type->name));
  }

  llvm::Expected<Tensor> result = buildBody(b, arguments);
  if (!result)
    return result.takeError();
  func::ReturnOp::create(b, result->value);
  function.setType(b.getFunctionType(types, result->value.getType()));
  function.setResultAttr(0, loom::attr::kDType,
                         b.getStringAttr(result->type->name));

  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(writeBytecodeToFile(*module, stream)))
    return valueError("the program cannot be written as bytecode");
  return bytecode;
}

llvm::Expected<std::string>
buildContractionProgram(MLIRContext &context, const Equation &equation,
                        ArrayRef<Parameter> parameters, DType resultType) {
  SmallVector<Parameter> pinned(parameters);
  for (auto [parameter, subscripts] : zip_equal(pinned, equation.operands))
    for (auto [axis, index] : zip_equal(parameter.shape, subscripts))
      if (index == kBroadcast)
        axis = {1, false};
  return buildProgram(
      context, pinned, [&](ImplicitLocOpBuilder &b, ArrayRef<Tensor> operands) {
        return buildContraction(b, equation, operands, resultType);
      });
}

llvm::Expected<std::string> buildAstypeProgram(MLIRContext &context,
                                               const Parameter &parameter,
                                               DType type) {
  if (parameter.shape.size() > abi::kMaxRank)
    return valueError("astype: the operand has " +
                      Twine(parameter.shape.size()) +
                      " dimensions, but the limit is " + Twine(abi::kMaxRank));
  return buildProgram(context, parameter,
                      [&](ImplicitLocOpBuilder &b, ArrayRef<Tensor> operands) {
                        return buildAstype(b, operands[0], type);
                      });
}

} // namespace einloom
