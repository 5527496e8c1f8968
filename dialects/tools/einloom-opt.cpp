// mlir-opt with the loom dialect and passes, for tests and for reading IR.

#include "dialects/Derivatives/Passes.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_REGISTRATION
#include "dialects/Transforms/Passes.h.inc"
} // namespace mlir::loom

int main(int argc, char **argv) {
  using namespace mlir;
  DialectRegistry registry;
  loom::registerDialects(registry);
  loom::registerLoomPasses();
  loom::derivatives::registerPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  return asMainReturnCode(MlirOptMain(argc, argv, "einloom-opt", registry));
}
