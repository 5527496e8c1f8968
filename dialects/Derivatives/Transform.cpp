#include "dialects/Derivatives/Transform.h"

#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Description.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::loom {

namespace derivatives {
#define GEN_PASS_REGISTRATION
#include "dialects/Derivatives/Passes.h.inc"

void registerPasses() { registerDerivativePasses(); }
} // namespace derivatives

LogicalResult transform(ModuleOp module, StringRef step, raw_ostream &out) {
  derivatives::registerPasses();
  // No attribute of the user's may pass for a note of the passes.
  module->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  PassManager passes(module.getContext());
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createLiftControlFlowToSCFPass());
  if (failed(parsePassPipeline(step, passes)) || failed(passes.run(module)))
    return failure();
  func::FuncOp function = derivatives::mainOf(module);
  if (!function)
    return failure();
  FailureOr<llvm::json::Object> description = derivatives::describe(function);
  if (failed(description))
    return failure();
  out << llvm::json::Value(std::move(*description)) << "\n";
  return writeBytecodeToFile(module, out);
}

} // namespace mlir::loom
