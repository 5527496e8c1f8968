// Spells out the offsets and strides of views, and affine maps, as arithmetic.
// Upstream's patterns do it, on those few ops alone: its passes would fold all
// of the generated code again. They crash on an expand_shape that splits one
// dimension into several of dynamic size, so that is done first.
//
//   memref.expand_shape %a output_shape [%m, %n]
//   =>
//   memref.reinterpret_cast %base sizes: [%m, %n], strides: [%n * %s, %s]

#include "dialects/Support/Copies.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWEREXPANSIONSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void lower(memref::ExpandShapeOp op) {
  Emitter e(op);
  auto source = memref::ExtractStridedMetadataOp::create(e, op.getSrc());
  auto [known, offset] = op.getType().getStridesAndOffset();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(),
                            strides(sizes.size());
  for (auto [group, innermost] :
       llvm::zip(op.getReassociationIndices(), source.getStrides())) {
    Expr stride = e(innermost);
    for (int64_t d : llvm::reverse(group)) {
      Expr size = e.index(sizes[d]);
      sizes[d] = staticOr(op.getType().getDimSize(d), size);
      strides[d] = staticOr(known[d], stride);
      stride = stride * size;
    }
  }
  replace(op, {memref::ReinterpretCastOp::create(
                  e, op.getType(), source.getBaseBuffer(),
                  staticOr(offset, source.getOffset()), sizes, strides)});
}

struct LowerExpansionsPass
    : impl::LowerExpansionsPassBase<LowerExpansionsPass> {
  void runOnOperation() override {
    for (auto op : collect<memref::ExpandShapeOp>(getOperation()))
      if (op.getOutputShape().size() > 1)
        lower(op);

    SmallVector<Operation *> ops = collect(getOperation());
    llvm::erase_if(ops, [](Operation *op) {
      return !isa<memref::MemRefDialect, affine::AffineDialect>(
          op->getDialect());
    });
    RewritePatternSet patterns(&getContext());
    memref::populateExpandStridedMetadataPatterns(patterns);
    populateAffineToStdConversionPatterns(patterns);
    (void)applyOpPatternsGreedily(
        ops, std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  }
};

} // namespace
} // namespace mlir::loom
