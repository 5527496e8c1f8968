#include "dialects/Transforms/Steps.h"

namespace mlir::loom {

Value rootOf(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  return memref;
}

bool canBePassed(Operation &op) {
  return isa<memref::AllocOp, ResultOp, ArgumentOp, ConstantOp, ArrayOp>(op) ||
         (isMemoryEffectFree(&op) &&
          (isa<ViewLikeOpInterface>(op) ||
           llvm::none_of(op.getResultTypes(), llvm::IsaPred<MemRefType>)));
}

KernelOp cloneForRows(Emitter &e, KernelOp kernel, ArrayRef<Expr> origin,
                      ValueRange sizes, Value into, IRMapping &mapping) {
  auto step = KernelOp::create(e, Type(), sizes, kernel.getDepths(), into);
  OpBuilder::InsertionGuard guard(e);
  Block *old = kernel.getBody();
  Block *body = e.createBlock(
      &step.getRegion(), {}, old->getArgumentTypes(),
      SmallVector<Location>(old->getNumArguments(), kernel.getLoc()));
  for (auto [i, index] : llvm::enumerate(body->getArguments()))
    mapping.map(old->getArgument(i),
                i < origin.size() ? Value(e(index) + origin[i]) : index);
  for (Operation &op : *old)
    e.clone(op, mapping);
  return step;
}

} // namespace mlir::loom
