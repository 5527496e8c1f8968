#include "dialects/Support/Copies.h"

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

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

OpFoldResult staticOr(int64_t number, Value value) {
  if (ShapedType::isDynamic(number))
    return value;
  return getAsIndexOpFoldResult(value.getContext(), number);
}

void spellOutDrops(memref::SubViewOp view) {
  MemRefType type = view.getType();
  if (type.getRank() == view.getSourceType().getRank() ||
      !llvm::is_contained(type.getShape(), 1))
    return;
  Emitter e(view);
  SmallVector<OpFoldResult> all = view.getMixedSizes(), sizes, strides;
  Value whole = memref::SubViewOp::create(
      e, view.getSource(), view.getMixedOffsets(), all, view.getMixedStrides());
  auto actual = memref::ExtractStridedMetadataOp::create(e, whole);
  auto [known, offset] = type.getStridesAndOffset();
  auto dropped =
      *computeRankReductionMask(view.getStaticSizes(), type.getShape());
  for (auto [d, size] : llvm::enumerate(all))
    if (!dropped.contains(d)) {
      sizes.push_back(size);
      strides.push_back(
          staticOr(known[strides.size()], actual.getStrides()[d]));
    }
  replace(view, {memref::ReinterpretCastOp::create(
                    e, type, whole, staticOr(offset, actual.getOffset()), sizes,
                    strides)});
}

} // namespace mlir::loom
