#include "dialects/Derivatives/Boundary.h"

namespace mlir::loom::derivatives {

func::FuncOp mainOf(ModuleOp module, ArrayRef<unsigned> arguments) {
  auto functions = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](auto each) { return each.isPublic(); });
  if (functions.size() != 1 || !functions[0].getBody().hasOneBlock()) {
    emitError(module.getLoc()) << "only a module with one public function, "
                                  "of one block, can be transformed";
    return nullptr;
  }
  for (unsigned position : arguments)
    if (position >= functions[0].getNumArguments()) {
      emitError(functions[0].getLoc()) << "there is no argument " << position;
      return nullptr;
    }
  return functions[0];
}

Operation *returnOf(func::FuncOp function) {
  return function.front().getTerminator();
}

Value addArgument(func::FuncOp function, Type type, DictionaryAttr attributes,
                  std::optional<unsigned> position) {
  unsigned at = position.value_or(function.getNumArguments());
  (void)function.insertArgument(at, type, attributes, function.getLoc());
  return function.getArgument(at);
}

SmallVector<Result> resultsOf(func::FuncOp function) {
  SmallVector<Result> results;
  for (auto [i, value] : llvm::enumerate(returnOf(function)->getOperands()))
    results.push_back({value, function.getResultAttrDict(i)});
  return results;
}

void setResults(func::FuncOp function, ArrayRef<Result> results) {
  Operation *terminator = returnOf(function);
  terminator->setOperands(
      llvm::map_to_vector(results, [](Result each) { return each.value; }));
  function.setFunctionType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
      terminator->getOperandTypes()));
  function.setAllResultAttrs(llvm::map_to_vector(
      results, [](Result each) { return each.attributes; }));
}

} // namespace mlir::loom::derivatives
