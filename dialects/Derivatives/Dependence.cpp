#include "dialects/Derivatives/Dependence.h"

#include "dialects/Derivatives/Number.h"
#include "dialects/Loom/Loom.h"

namespace mlir::loom::derivatives {

// The values that `use` leads to in one step.
static Values successorsOf(OpOperand &use) {
  Operation *op = use.getOwner(), *parent = op->getParentOp();
  unsigned position = use.getOperandNumber();
  if (isa<tensor::DimOp>(op))
    return {};
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && loop.getTiedLoopResult(&use))
    return {loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)};
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    Values next{generic.getMatchingBlockArgument(&use)};
    if (generic.isDpsInit(&use))
      next.push_back(generic.getTiedOpResult(&use));
    return next;
  }
  if (op->hasTrait<OpTrait::IsTerminator>() && parent) {
    if (auto loop = dyn_cast<scf::ForOp>(parent))
      return {loop.getRegionIterArg(position), loop.getResult(position)};
    if (auto generic = dyn_cast<linalg::GenericOp>(parent))
      return {generic.getRegionOutputArgs()[position],
              generic.getResult(position)};
    if (isa<scf::IfOp>(parent))
      return {parent->getResult(position)};
    if (isa<func::FuncOp>(parent))
      return {};
    op = parent;
  }
  if (isa<tensor::ParallelInsertSliceOp>(op))
    op = parent->getParentOp();
  Values next(op->getResults());
  for (Region &region : op->getRegions())
    llvm::append_range(next, region.getArguments());
  return next;
}

static SetVector<Value> follow(ValueRange seeds,
                               function_ref<bool(OpOperand &, Value)> flows) {
  SetVector<Value> found(seeds.begin(), seeds.end());
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < found.size(); ++i)
    for (OpOperand &use : found[i].getUses())
      for (Value next : successorsOf(use))
        if (flows(use, next))
          found.insert(next);
  return found;
}

SetVector<Value> dependents(ValueRange seeds) {
  return follow(seeds, [](OpOperand &, Value) { return true; });
}

SetVector<Value> smoothDependents(ValueRange seeds) {
  return follow(seeds, [](OpOperand &use, Value next) {
    if (isa<WithValuesOp>(use.getOwner()))
      return use.getOperandNumber() == 1;
    // The bits of a float may become a float again.
    return isInexact(next.getType()) || isa<arith::BitcastOp>(use.getOwner()) ||
           next.getType() == use.get().getType();
  });
}

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

SmallVector<scf::ForOp> perfectNest(scf::ForOp outermost) {
  SmallVector<scf::ForOp> loops{outermost};
  while (auto inner = dyn_cast<scf::ForOp>(loops.back().getBody()->front())) {
    scf::ForOp loop = loops.back();
    if (!llvm::hasSingleElement(loop.getBody()->without_terminator()) ||
        !llvm::equal(inner.getInitArgs(), loop.getRegionIterArgs()) ||
        !llvm::equal(inner.getResults(), loop.getYieldedValues()) ||
        !llvm::all_of(loop.getRegionIterArgs(),
                      [](Value carried) { return carried.hasOneUse(); }) ||
        !areValuesDefinedAbove(inner->getOperands().take_front(3),
                               outermost.getRegion()))
      break;
    loops.push_back(inner);
  }
  return loops;
}

bool isExtreme(Operation *op) {
  return isa_and_nonnull<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
                         arith::MinNumFOp>(op);
}

bool Update::isSum() const {
  return isa_and_nonnull<arith::AddFOp, complex::AddOp>(step);
}

bool isCovered(linalg::GenericOp op, OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::all_of_zip(map.getResults(), op.getShape(&operand),
                          [](AffineExpr expr, int64_t size) {
                            return isa<AffineDimExpr>(expr) || size == 1;
                          });
}

std::optional<Update> matchUpdate(linalg::GenericOp op, unsigned result) {
  Block::BlockArgListType olds = op.getRegionOutputArgs();
  DenseSet<Value> recurrent(olds.begin(), olds.end());
  for (Operation &nested : *op.getBody()) {
    if (nested.getNumRegions() > 0 ||
        llvm::any_of(nested.getResultTypes(), llvm::IsaPred<ShapedType>))
      return std::nullopt;
    if (llvm::any_of(nested.getOperands(),
                     [&](Value value) { return recurrent.contains(value); }))
      recurrent.insert_range(nested.getResults());
  }
  if (!isCovered(op, *op.getDpsInitOperand(result)))
    return std::nullopt;

  Value next = op.getBody()->getTerminator()->getOperand(result);
  Operation *step = next.getDefiningOp();
  bool reduces = op.getNumReductionLoops() > 0;
  if (isa_and_nonnull<arith::AddFOp, complex::AddOp>(step) ||
      (reduces && isExtreme(step)))
    for (unsigned side : {0, 1})
      if (step->getOperand(side) == olds[result] &&
          !recurrent.contains(step->getOperand(1 - side)))
        return Update{step->getOperand(1 - side), step};
  return reduces ? std::nullopt : std::optional(Update{next});
}

} // namespace mlir::loom::derivatives
