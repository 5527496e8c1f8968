// Rewrites the copies and fills that bufferization leaves as kernels. Upstream
// would call a library for a strided copy, and run it on one thread.
//
//   memref.copy %a, %b  =>  loom.kernel into %b { %a[i] }

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERCOPIESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void assign(Operation *op, Value source, Value into) {
  Emitter e(op);
  Values sizes = getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(into));
  auto kernel = KernelOp::create(e, Type(), sizes, ValueRange(), into);
  Block *body =
      e.createBlock(&kernel.getRegion(), {}, ValueRange(sizes).getTypes(),
                    SmallVector<Location>(sizes.size(), e.getLoc()));
  if (isa<MemRefType>(source.getType()))
    source = memref::LoadOp::create(e, source, body->getArguments());
  YieldOp::create(e, source);
  op->erase();
}

struct LowerCopiesPass : impl::LowerCopiesPassBase<LowerCopiesPass> {
  using Base::Base;

  void runOnOperation() override {
    for (memref::CopyOp copy : collect<memref::CopyOp>(getOperation())) {
      if (!reference) {
        assign(copy, copy.getSource(), copy.getTarget());
        continue;
      }
      Emitter e(copy);
      linalg::CopyOp::create(e, copy.getSource(), copy.getTarget());
      copy.erase();
    }
    if (!reference)
      for (linalg::FillOp fill : collect<linalg::FillOp>(getOperation()))
        assign(fill, fill.value(), fill.output());
  }
};

} // namespace
} // namespace mlir::loom
