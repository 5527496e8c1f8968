// A derivative computes again whatever it needs of the function, except for its
// results. That is cheaper than memory for all but contractions, so this makes
// results of those that a derivative would need.
//
//   f(%x, %w) { return relu(%x @ %w) }  =>  { %z = %x @ %w; return relu(%z), %z
//   }

#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Linearizer.h"
#include "dialects/Derivatives/Passes.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_SAVEINTERMEDIATESPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

// On an op of the trial copy: its place among the candidates.
constexpr StringLiteral kCandidate = "loom.candidate";

bool isContraction(linalg::GenericOp op) {
  std::optional<Update> update = matchUpdate(op, 0);
  return op.getNumResults() == 1 && op.getNumReductionLoops() > 0 && update &&
         update->isSum() && op.getNumDpsInputs() > 1 &&
         !isSparse(op.getResult(0));
}

// The compiler may compute such an array only at the entries of a sparse one.
// As a result, it would take the memory of all the others too.
bool mayBeSampled(ShapedType dense, ShapedType sparse) {
  return llvm::count_if(dense.getShape(), [&](int64_t size) {
           return ShapedType::isDynamic(size) || !sparse.hasStaticShape() ||
                  llvm::is_contained(sparse.getShape(), size);
         }) > 1;
}

Values findCandidates(func::FuncOp function) {
  SmallVector<ShapedType> sparse;
  function.walk([&](Operation *op) {
    for (Value operand : llvm::make_filter_range(op->getOperands(), isSparse))
      sparse.push_back(cast<ShapedType>(operand.getType()));
  });
  Values candidates;
  for (auto op : function.getOps<linalg::GenericOp>())
    if (isContraction(op) && llvm::none_of(sparse, [&](ShapedType type) {
          return mayBeSampled(cast<ShapedType>(op.getType(0)), type);
        }))
      candidates.push_back(op.getResult(0));
  return candidates;
}

// The candidates whose elements the results of `function` are computed from.
SetVector<int64_t> findNeeded(func::FuncOp function) {
  SetVector<int64_t> needed;
  SetVector<Value> live = inputsOf(returnOf(function));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < live.size(); ++i) {
    Operation *op = live[i].getDefiningOp();
    if (!op || isa<tensor::DimOp>(op))
      continue;
    if (auto place = op->getAttrOfType<IntegerAttr>(kCandidate))
      needed.insert(place.getInt());
    else
      live.set_union(inputsOf(op));
  }
  return needed;
}

struct SaveIntermediatesPass
    : impl::SaveIntermediatesPassBase<SaveIntermediatesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation(), wrt);
    if (!function)
      return signalPassFailure();
    Values candidates = findCandidates(function);
    if (candidates.empty())
      return;

    IRMapping copy;
    OwningOpRef<func::FuncOp> trial = cast<func::FuncOp>(function->clone(copy));
    for (auto [i, candidate] : llvm::enumerate(candidates))
      copy.lookup(candidate).getDefiningOp()->setAttr(
          kCandidate, Builder(function).getI64IntegerAttr(i));
    if (failed(linearize(*trial, wrt)))
      return signalPassFailure();

    SetVector<int64_t> needed = findNeeded(*trial);
    SmallVector<Result> results = resultsOf(function);
    for (auto [i, candidate] : llvm::enumerate(candidates))
      if (needed.contains(i))
        results.push_back({candidate});
    setResults(function, results);
  }
};

} // namespace
} // namespace mlir::loom::derivatives
