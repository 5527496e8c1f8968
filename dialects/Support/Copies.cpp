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

// The kernel that fills all of `memref` with one value just before `copy`.
static KernelOp fillBefore(memref::CopyOp copy, Value memref) {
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

// The kernel that writes an allocation, if all else but `other` only loads.
static KernelOp soleWriter(Value memory, Operation *other) {
  auto rest = llvm::filter_to_vector(memory.getUsers(), [&](Operation *user) {
    return user != other && !isa<memref::LoadOp>(user);
  });
  return memory.getDefiningOp<memref::AllocOp>() && rest.size() == 1
             ? dyn_cast<KernelOp>(rest[0])
             : nullptr;
}

void placePadding(memref::CopyOp copy) {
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
  KernelOp writer = soleWriter(copy.getSource(), copy);
  bool isInPlace = writer && writer->getBlock() == copy->getBlock() &&
                   soleWriter(fill.getInto(), middle) && middle->hasOneUse() &&
                   fill.getInto().getParentBlock() == copy->getBlock() &&
                   middle.getType().getRank() == whole.getRank() &&
                   hoistBefore(fill.getYielded(), writer);
  Emitter e(isInPlace ? writer : fill);
  if (isInPlace)
    fill.getInto().getDefiningOp()->moveBefore(writer);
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
  if (!isInPlace)
    return;
  middle->moveBefore(writer);
  Operation *unpadded = copy.getSource().getDefiningOp();
  copy.erase();
  replace(unpadded, middle.getResult());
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
