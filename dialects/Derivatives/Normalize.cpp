// Brings a program into the few ops that the other passes here know: generics,
// slices, reshapes, loops and branches, in one function.
//
// Checks go in first, because folding assumes that they hold. Those inside
// loops and bodies are then taken out again, since they would keep a dead loop
// alive and hide a subscript's form. They return when the outcome is compiled.

#include "dialects/Derivatives/Passes.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

using Stage = void (*)(OpPassManager &);

void desugar(OpPassManager &passes) {
  passes.addPass(createValidatePass());
  passes.addPass(createDesugarSparsePass());
  passes.addPass(createDesugarPass());
  passes.addPass(createLiftControlFlowToSCFPass());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  passes.addPass(createSymbolDCEPass());
}

void insertChecks(OpPassManager &passes) {
  passes.addPass(createInsertChecksPass());
}

void decompose(OpPassManager &passes) {
  passes.addPass(createDecomposePass());
  passes.addPass(createLowerAffinePass());
}

void sweep(OpPassManager &passes) { passes.addPass(createSweepPass()); }

// `asserted` has the conditions that the program itself checks.
void removeInnerChecks(ModuleOp module, const DenseSet<Value> &asserted) {
  for (CheckOp check : collect<CheckOp>(module))
    if (!isa<func::FuncOp>(check->getParentOp()) &&
        !asserted.contains(check.getCondition()))
      check.erase();
  for (BoundOp bound : collect<BoundOp>(module))
    if (!asserted.contains(bound))
      replace(bound, bound.getIndex());
}

// A body uses scalars directly, so that a fill has no inputs.
void captureScalars(linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (int64_t i : llvm::reverse(llvm::seq(op.getNumDpsInputs()))) {
    if (isa<TensorType>(op.getOperand(i).getType()))
      continue;
    op.getBody()->getArgument(i).replaceAllUsesWith(op.getOperand(i));
    op.getBody()->eraseArgument(i);
    op.getInputsMutable().erase(i);
    maps.erase(maps.begin() + i);
  }
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
}

// Lets a carried value take its shape from the loop's start.
void requireSteadyShapes(scf::ForOp loop) {
  Emitter e(loop.getBody()->getTerminator());
  for (auto [init, next] :
       llvm::zip(loop.getInitArgs(), loop.getYieldedValues()))
    if (auto type = dyn_cast<RankedTensorType>(init.getType()))
      for (int64_t d = 0; d < type.getRank(); ++d) {
        Expr before = e.dim(init, d), after = e.dim(next, d);
        CheckOp::create(e, equal(before, after), Fault::value,
                        withPosition("a loop changes a size from {} to {}, so "
                                     "it cannot be differentiated or batched",
                                     loop.getLoc()),
                        ValueRange{before, after});
      }
}

struct NormalizePass : impl::NormalizePassBase<NormalizePass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    for (Stage stage : {desugar, decompose})
      pipelineOf(stage).getDependentDialects(registry);
  }

  static OpPassManager pipelineOf(Stage stage) {
    OpPassManager passes(ModuleOp::getOperationName());
    stage(passes);
    return passes;
  }

  bool fails(Stage stage) {
    OpPassManager passes = pipelineOf(stage);
    return failed(runPipeline(passes, getOperation()));
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>())
      function.setNoInline(false);
    if (fails(desugar))
      return signalPassFailure();
    DenseSet<Value> asserted;
    module.walk([&](Operation *op) {
      if (isa<CheckOp, cf::AssertOp, BoundOp>(op))
        asserted.insert(isa<BoundOp>(op) ? op->getResult(0)
                                         : op->getOperand(0));
    });
    if (fails(insertChecks))
      return signalPassFailure();
    removeInnerChecks(module, asserted);
    if (fails(decompose))
      return signalPassFailure();
    llvm::for_each(collect<linalg::GenericOp>(module), captureScalars);
    llvm::for_each(collect<scf::ForOp>(module), requireSteadyShapes);
    if (fails(sweep))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::loom::derivatives
