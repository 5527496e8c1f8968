// Rewrites the copies and fills that bufferization leaves as kernels. Upstream
// would call a library for a strided copy, and run it on one thread.
//
//   memref.copy %a, %b  =>  loom.kernel into %b { %a[i] }

#include "dialects/Support/Copies.h"
#include "dialects/Support/Padding.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERCOPIESPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

struct LowerCopiesPass : impl::LowerCopiesPassBase<LowerCopiesPass> {
  using Base::Base;

  void runOnOperation() override {
    for (memref::CopyOp copy : collect<memref::CopyOp>(getOperation())) {
      if (!reference && padInSlices(copy))
        continue;
      Emitter e(copy);
      if (reference)
        linalg::CopyOp::create(e, copy.getSource(), copy.getTarget());
      else
        assign(e, copy.getSource(), copy.getTarget());
      copy.erase();
    }
    if (reference)
      return;
    for (linalg::FillOp fill : collect<linalg::FillOp>(getOperation())) {
      Emitter e(fill);
      assign(e, fill.value(), fill.output());
      fill.erase();
    }
  }
};

} // namespace
} // namespace mlir::loom
