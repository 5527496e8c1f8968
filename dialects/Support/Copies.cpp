#include "dialects/Support/Copies.h"

#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

KernelOp assignPermuted(Emitter &e, Value source, ArrayRef<unsigned> order,
                        Value into, ValueRange sizes) {
  OpBuilder::InsertionGuard guard(e);
  auto kernel = KernelOp::create(e, Type(), sizes, ValueRange(), into);
  Block *body = e.createBlock(&kernel.getRegion(), {}, sizes.getTypes(),
                              SmallVector<Location>(sizes.size(), e.getLoc()));
  if (isa<MemRefType>(source.getType()))
    source = memref::LoadOp::create(
        e, source, llvm::map_to_vector(order, [&](unsigned d) -> Value {
          return body->getArgument(d);
        }));
  YieldOp::create(e, source);
  return kernel;
}

void assign(Emitter &e, Value source, Value into) {
  Values sizes = getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(into));
  assignPermuted(e, source, llvm::to_vector(llvm::seq<unsigned>(sizes.size())),
                 into, sizes);
}

Value rowsOf(Emitter &e, Value memref, ArrayRef<Expr> origin,
             ArrayRef<OpFoldResult> sizes) {
  SmallVector<OpFoldResult> offsets(sizes.size(), e.getIndexAttr(0)),
      ones(sizes.size(), e.getIndexAttr(1));
  for (auto [offset, first] : llvm::zip(offsets, origin))
    offset = Value(e.toIndex(first));
  return memref::SubViewOp::create(e, memref, offsets, sizes, ones);
}

Value sliceOf(Emitter &e, Value memref, ArrayRef<Expr> indices) {
  SmallVector<OpFoldResult> sizes = e.shape(memref);
  std::fill_n(sizes.begin(), indices.size(), e.getIndexAttr(1));
  return rowsOf(e, memref, indices, sizes);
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
