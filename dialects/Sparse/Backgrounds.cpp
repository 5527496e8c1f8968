// A function that does not keep zeros gives a dense array, such as exp(A). If
// generics read that and do no more work than it has elements, it is inlined
// into them, which can then walk the pattern and account for the rest at once.
//
//   sum(exp(A[i, j]), j)  =>  one generic, over the entries of A

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Rewriting.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::loom {

static bool takesIn(linalg::GenericOp producer, OpOperand &use) {
  auto reader = dyn_cast<linalg::GenericOp>(use.getOwner());
  return reader && reader.getNumLoops() == producer.getNumLoops() &&
         linalg::areElementwiseOpsFusable(&use);
}

void inlineBackgrounds(ModuleOp module) {
  // What may be kept sparse, whatever its type.
  DenseSet<Value> thin;
  auto isThin = [&](Value value) {
    return isSparse(value.getType()) || thin.contains(value);
  };
  IRRewriter rewriter(module.getContext());
  // A fused generic takes its reader's turn.
  SmallVector<linalg::GenericOp> generics = collect<linalg::GenericOp>(module);
  for (linalg::GenericOp op : generics) {
    Values absent;
    for (OpOperand *input : op.getDpsInputOperands())
      if (isThin(input->get()) &&
          op.getMatchingIndexingMap(input).isPermutation())
        absent.push_back(op.getMatchingBlockArgument(input));
    if (absent.empty() || op.getNumResults() != 1 ||
        op.getNumReductionLoops() != 0 || isSparse(op.getType(0)))
      continue;
    Value result = op.getResult(0);
    if (einloom::Zeros(op, absent)
            .isZero(op.getBody()->getTerminator()->getOperand(0))) {
      thin.insert(result);
      continue;
    }
    if (!llvm::all_of(result.getUses(), [&](OpOperand &use) {
          return isa<tensor::DimOp>(use.getOwner()) || takesIn(op, use);
        }))
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(result.getUses()))
      if (isa<tensor::DimOp>(use.getOwner()))
        use.set(op.getDpsInits()[0]);
    while (!result.use_empty() && takesIn(op, *result.use_begin())) {
      OpOperand &use = *result.use_begin();
      Operation *reader = use.getOwner();
      // Of a producer with other users, upstream would keep the dense result.
      rewriter.setInsertionPoint(op);
      Operation *own = rewriter.clone(*op);
      use.set(own->getResult(0));
      rewriter.setInsertionPoint(reader);
      Operation *fused = linalg::fuseElementwiseOps(rewriter, &use)->fusedOp;
      // The producer's own result comes first, if upstream kept it.
      *llvm::find(generics, reader) = cast<linalg::GenericOp>(fused);
      replace(reader, fused->getResults().take_back(reader->getNumResults()));
      own->erase();
    }
  }
}

} // namespace mlir::loom
