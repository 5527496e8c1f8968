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

void assign(Emitter &e, Value source, Value into) {
  OpBuilder::InsertionGuard guard(e);
  Values sizes = getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(into));
  auto kernel = KernelOp::create(e, Type(), sizes, ValueRange(), into);
  Block *body =
      e.createBlock(&kernel.getRegion(), {}, ValueRange(sizes).getTypes(),
                    SmallVector<Location>(sizes.size(), e.getLoc()));
  if (isa<MemRefType>(source.getType()))
    source = memref::LoadOp::create(e, source, body->getArguments());
  YieldOp::create(e, source);
}

// The kernel that fills all of `memref` with one value just before `copy`.
KernelOp fillBefore(memref::CopyOp copy, Value memref) {
  Operation *op = copy->getPrevNode();
  while (op && isMemoryEffectFree(op))
    op = op->getPrevNode();
  auto fill = dyn_cast_or_null<KernelOp>(op);
  return fill && fill.getInto() == memref &&
                 llvm::hasSingleElement(*fill.getBody()) &&
                 fill.getYielded().getParentBlock() != fill.getBody()
             ? fill
             : nullptr;
}

// Padding is a fill and a copy into its middle. If the borders are whole rows,
// only they are filled, which saves a pass over the array.
void fillOnlyBorders(memref::CopyOp copy) {
  auto middle = copy.getTarget().getDefiningOp<memref::SubViewOp>();
  KernelOp fill = middle ? fillBefore(copy, middle.getSource()) : nullptr;
  if (!fill || !middle.hasUnitStride() ||
      middle.getSizes().size() + middle.getOffsets().size() != 0)
    return;
  MemRefType whole = middle.getSourceType();
  ArrayRef<int64_t> offsets = middle.getStaticOffsets(),
                    sizes = middle.getStaticSizes();
  if (!whole.hasStaticShape() || sizes.empty() ||
      sizes.back() != whole.getShape().back())
    return;
  Emitter e(fill);
  for (auto [d, extent] : llvm::enumerate(whole.getShape()))
    for (auto [begin, end] : {std::pair<int64_t, int64_t>(0, offsets[d]),
                              {offsets[d] + sizes[d], extent}}) {
      if (begin == end)
        continue;
      SmallVector<int64_t> corner(sizes.size(), 0), shape(whole.getShape());
      corner[d] = begin;
      shape[d] = end - begin;
      assign(e, fill.getYielded(),
             memref::SubViewOp::create(e, fill.getInto(), corner, shape,
                                       SmallVector<int64_t>(sizes.size(), 1)));
    }
  fill.erase();
}

struct LowerCopiesPass : impl::LowerCopiesPassBase<LowerCopiesPass> {
  using Base::Base;

  void runOnOperation() override {
    for (memref::CopyOp copy : collect<memref::CopyOp>(getOperation())) {
      Emitter e(copy);
      if (reference) {
        linalg::CopyOp::create(e, copy.getSource(), copy.getTarget());
      } else {
        fillOnlyBorders(copy);
        assign(e, copy.getSource(), copy.getTarget());
      }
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
