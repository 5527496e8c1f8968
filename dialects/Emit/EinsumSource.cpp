#include "dialects/Emit/EinsumSource.h"

#include "dialects/Builders/Contractions.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"

#include "mlir/AsmParser/AsmParser.h"

namespace mlir::loom {
namespace {

using einloom::DType;

struct Operands {
  llvm::Error add(StringRef line, MLIRContext &context) {
    auto [spelling, name] = line.rsplit(' ');
    DType dtype = nullptr;
    if (llvm::Error error = einloom::parseDType(name).moveInto(dtype))
      return error;
    auto type = dyn_cast_if_present<RankedTensorType>(
        parseType(spelling.str(), &context));
    if (!type || type.getElementType() != einloom::toMLIRType(&context, dtype))
      return llvm::createStringError(spelling + " is not a tensor of " + name);
    types.push_back(type);
    dtypes.push_back(dtype);
    einloom::Shape &shape = shapes.emplace_back();
    for (int64_t size : type.getShape())
      shape.push_back(ShapedType::isDynamic(size) ? einloom::Axis{{}, true}
                                                  : einloom::Axis{size});
    return llvm::Error::success();
  }

  SmallVector<Type> types;
  SmallVector<DType> dtypes;
  SmallVector<einloom::Shape> shapes;
};

} // namespace

llvm::Expected<ModuleOp> readEinsum(StringRef source, MLIRContext &context) {
  auto [spec, afterSpec] = source.split('\n');
  auto [resultName, lines] = afterSpec.split('\n');
  DType resultType = nullptr;
  if (!resultName.empty())
    if (llvm::Error error =
            einloom::parseDType(resultName).moveInto(resultType))
      return error;
  Operands operands;
  for (StringRef line : llvm::split(lines, '\n'))
    if (!line.empty())
      if (llvm::Error error = operands.add(line, context))
        return error;
  auto equation = einloom::parseEinsum(spec, operands.shapes);
  if (!equation)
    return equation.takeError();

  einloom::loadBuilderDialects(context);
  context.loadDialect<func::FuncDialect>();
  ImplicitLocOpBuilder b(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToStart(module->getBody());
  auto function =
      func::FuncOp::create(b, "einsum", b.getFunctionType(operands.types, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
  SmallVector<einloom::Tensor> arguments;
  for (auto [i, dtype] : llvm::enumerate(operands.dtypes)) {
    arguments.push_back({function.getArgument(i), dtype});
    function.setArgAttr(i, attr::kDType, b.getStringAttr(dtype->name));
  }
  auto result = einloom::buildContraction(b, *equation, arguments, resultType);
  if (!result)
    return result.takeError();
  func::ReturnOp::create(b, result->value);
  function.setType(b.getFunctionType(operands.types, result->value.getType()));
  function.setResultAttr(0, attr::kDType, b.getStringAttr(result->type->name));
  return module.release();
}

} // namespace mlir::loom
