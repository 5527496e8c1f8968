// Differentiation leaves behind ops that only lend their shape to others. This
// removes them, also where they go around a loop, which upstream's dead code
// elimination does not see.
//
//   %r = scf.for iter_args(%t = %x) { yield f(%t) }; tensor.dim %r
//   =>
//   tensor.dim %x

#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Dependence.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_SWEEPPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

// loom-normalize has made sure that loops keep the shapes that they carry.
bool resolveCarriedSize(tensor::DimOp dim) {
  OpOperand *init = nullptr;
  if (auto argument = dyn_cast<BlockArgument>(dim.getSource())) {
    if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
      init = loop.getTiedLoopInit(argument);
  } else if (auto loop = dim.getSource().getDefiningOp<scf::ForOp>()) {
    init = loop.getTiedLoopInit(cast<OpResult>(dim.getSource()));
  }
  if (init)
    dim.getSourceMutable().set(init->get());
  return init;
}

// Other values have the shape of a sparse tensor too.
bool resolveSparseSize(tensor::DimOp dim) {
  auto sparse = dim.getSource().getDefiningOp<WithValuesOp>();
  if (sparse)
    dim.getSourceMutable().set(sparse.getTensor());
  return sparse;
}

bool isObserved(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && loop.getTiedLoopResult(&use))
    return false;
  // A size that comes from a carried value is no element of anything.
  return isa<func::ReturnOp>(op) || !isMemoryEffectFree(op) ||
         (use.get().getType().isIndex() && !isa<scf::YieldOp>(op));
}

// The canonicalizer drops what a loop only passes on.
bool dropDeadCarried(scf::ForOp loop) {
  bool changed = false;
  for (auto [init, state, next, result] :
       llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(),
                 *loop.getYieldedValuesMutable(), loop.getResults())) {
    if (next.get() == init ||
        llvm::any_of(dependents({state, result}), [](Value value) {
          return llvm::any_of(value.getUses(), isObserved);
        }))
      continue;
    state.replaceAllUsesWith(init);
    result.replaceAllUsesWith(init);
    next.set(init);
    changed = true;
  }
  return changed;
}

LogicalResult keepResults(func::FuncOp function, ArrayRef<unsigned> positions) {
  SmallVector<Result> all = resultsOf(function), kept;
  for (unsigned position : positions) {
    if (position >= all.size())
      return emitError(function.getLoc()) << "there is no result " << position;
    kept.push_back(all[position]);
  }
  setResults(function, positions.empty() ? all : kept);
  return success();
}

// The last one stays, so that a call has an operand to tell its framework.
void dropUnusedArguments(func::FuncOp function) {
  llvm::BitVector unused(function.getNumArguments());
  SmallVector<int64_t> kept;
  for (auto [i, argument] : llvm::enumerate(function.getArguments()))
    if (argument.use_empty() && (!kept.empty() || i + 1 < unused.size()))
      unused.set(i);
    else
      kept.push_back(i);
  (void)function.eraseArguments(unused);
  function->getParentOp()->setAttr(
      kInputs, DenseI64ArrayAttr::get(function.getContext(), kept));
}

struct SweepPass : impl::SweepPassBase<SweepPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    createSimplifyPass()->getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    func::FuncOp function = mainOf(module);
    if (!function || failed(keepResults(function, results)))
      return signalPassFailure();
    OpPassManager simplify(ModuleOp::getOperationName());
    simplify.addPass(createSimplifyPass());
    for (bool changed = true; std::exchange(changed, false);) {
      if (failed(runPipeline(simplify, module)))
        return signalPassFailure();
      for (tensor::DimOp dim : collect<tensor::DimOp>(module))
        while (resolveCarriedSize(dim) || resolveSparseSize(dim))
          changed = true;
      for (scf::ForOp loop : collect<scf::ForOp>(module))
        changed |= dropDeadCarried(loop);
    }
    // The Python package, which reads the outcome, has no affine dialect.
    OpPassManager lower(ModuleOp::getOperationName());
    lower.addPass(createLowerAffinePass());
    if (failed(runPipeline(lower, module)))
      return signalPassFailure();
    if (arguments)
      dropUnusedArguments(function);
  }
};

} // namespace
} // namespace mlir::loom::derivatives
