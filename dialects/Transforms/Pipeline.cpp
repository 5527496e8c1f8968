#include "dialects/Transforms/Pipeline.h"

#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::loom {

void buildKernelStage(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createValidatePass());
  passes.addPass(createDesugarSparsePass());
  passes.addPass(createDesugarPass());
  passes.addPass(createLiftControlFlowToSCFPass());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createInsertChecksPass());
  passes.addPass(createBindEntriesPass());
  passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  passes.addPass(createSymbolDCEPass());
  passes.addPass(createDecomposePass());
  passes.addPass(createAddShapeEntriesPass());
  passes.addPass(createWidenAccumulatorsPass());
  passes.addPass(createLowerSparsePass());
  passes.addPass(createConvertComplexToStandardPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createHoistChecksPass());
  if (!options.reference) {
    passes.addPass(createFormKernelsPass());
    passes.addPass(createSimplifyPass());
    passes.addPass(createFuseKernelsPass());
    passes.addPass(createChooseLayoutsPass());
    passes.addPass(createPrecomputePass());
  }
  passes.addPass(createSimplifyPass());
}

static void buildDeallocation(OpPassManager &passes) {
  using namespace bufferization;
  passes.addPass(createOwnershipBasedBufferDeallocationPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createBufferDeallocationSimplificationPass());
  passes.addPass(createLowerDeallocationsPass());
  passes.addPass(createConvertBufferizationToMemRefPass());
  passes.addPass(createSimplifyPass());
  passes.addNestedPass<func::FuncOp>(createOptimizeAllocationLivenessPass());
}

void buildLoopStage(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createPlaceUpdatesPass());
  passes.addPass(createExtractConstantsPass());
  passes.addPass(createBufferizePass());
  passes.addPass(createForallToParallelLoopPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createPlaceResultsPass());
  passes.addPass(createFuseRowsPass({options.tiles}));
  if (!options.reference)
    passes.addPass(createFusePaddingPass({options.tiles}));
  buildDeallocation(passes);
  if (!options.reference)
    passes.addPass(createPlanMemoryPass());
  passes.addPass(createLowerCopiesPass({options.reference}));
  passes.addPass(createNameKernelsPass());
  passes.addPass(createGeneratePass({options.tiles}));
  passes.addPass(createLowerLoopsPass());
  passes.addPass(createSummarizeEntriesPass());
  passes.addPass(createCSEPass());
}

void buildLLVMStage(OpPassManager &passes, const PipelineOptions &options) {
  passes.addPass(createLowerExpansionsPass());
  passes.addPass(createLegalizeIntegersPass({options.target}));
  passes.addPass(createLegalizeFloatsPass({options.target}));
  if (!options.reference)
    passes.addPass(createApproximateMathPass({options.target}));
  passes.addPass(createLowerMathPass());
  passes.addPass(createCallRuntimePass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertToLLVMPass());
  passes.addPass(createOutlineTasksPass());
}

} // namespace mlir::loom
