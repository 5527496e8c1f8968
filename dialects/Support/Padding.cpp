#include "dialects/Support/Padding.h"

#include "dialects/Support/Copies.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

static bool isFill(KernelOp kernel) {
  return llvm::hasSingleElement(*kernel.getBody()) &&
         kernel.getYielded().getParentBlock() != kernel.getBody();
}

void repeatFill(KernelOp kernel) {
  if (!kernel.getResult() || !isFill(kernel))
    return;
  for (OpOperand &use : llvm::make_early_inc_range(kernel->getUses()))
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(use.getOwner());
        insert && &use == &insert.getDestMutable())
      use.set(Emitter(insert).clone(*kernel)->getResult(0));
  if (kernel->use_empty())
    kernel.erase();
}

// The kernel that fills all of `memref` just before `copy`.
static KernelOp fillBefore(memref::CopyOp copy, Value memref) {
  Operation *op = copy->getPrevNode();
  while (op && isMemoryEffectFree(op))
    op = op->getPrevNode();
  auto fill = dyn_cast_or_null<KernelOp>(op);
  return fill && fill.getInto() == memref && isFill(fill) ? fill : nullptr;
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

// Whether `middle` has all of dimension `d` of an allocation.
static bool spans(memref::SubViewOp middle, size_t d) {
  auto whole = middle.getSource().getDefiningOp<memref::AllocOp>();
  return whole && middle.getStaticOffsets()[d] == 0 &&
         isEqualConstantIntOrValue(middle.getMixedSizes()[d],
                                   whole.getMixedSizes()[d]);
}

// Whether `middle` leaves borders of whole rows, at static places.
static bool hasPlainBorders(memref::SubViewOp middle) {
  ArrayRef<int64_t> whole = middle.getSourceType().getShape(),
                    sizes = middle.getStaticSizes();
  return !whole.empty() && middle.hasUnitStride() &&
         middle.getOffsets().empty() && sizes.back() == whole.back() &&
         llvm::all_of(llvm::seq(whole.size()), [&](size_t d) {
           return ShapedType::isStaticShape({whole[d], sizes[d]}) ||
                  spans(middle, d);
         });
}

static void fillBorders(Emitter &e, memref::SubViewOp middle, KernelOp fill) {
  ArrayRef<int64_t> whole = middle.getSourceType().getShape(),
                    offsets = middle.getStaticOffsets(),
                    sizes = middle.getStaticSizes();
  SmallVector<OpFoldResult> zeros(whole.size(), e.getIndexAttr(0)),
      ones(whole.size(), e.getIndexAttr(1));
  for (auto [d, extent] : llvm::enumerate(whole))
    for (auto [begin, end] : {std::pair<int64_t, int64_t>(0, offsets[d]),
                              {offsets[d] + sizes[d], extent}}) {
      if (begin == end || spans(middle, d))
        continue;
      SmallVector<OpFoldResult> corner(zeros), shape = e.shape(fill.getInto());
      corner[d] = e.getIndexAttr(begin);
      shape[d] = e.getIndexAttr(end - begin);
      assign(e, fill.getYielded(),
             memref::SubViewOp::create(e, fill.getInto(), corner, shape, ones));
    }
}

// The kernel that could write the source of `copy` into `middle` instead, with
// what that needs moved in front of it; or null.
static KernelOp prepareWriter(memref::CopyOp copy, memref::SubViewOp middle,
                              KernelOp fill) {
  KernelOp writer = soleWriter(copy.getSource(), copy);
  if (!writer || writer->getBlock() != copy->getBlock() ||
      !soleWriter(fill.getInto(), middle) || !middle->hasOneUse() ||
      fill.getInto().getParentBlock() != copy->getBlock() ||
      middle.getType().getRank() != middle.getSourceType().getRank() ||
      !hoistBefore(fill.getYielded(), writer) ||
      !hoistBefore(fill.getInto().getDefiningOp()->getOperands(), writer))
    return nullptr;
  fill.getInto().getDefiningOp()->moveBefore(writer);
  return writer;
}

void placePadding(memref::CopyOp copy) {
  auto middle = copy.getTarget().getDefiningOp<memref::SubViewOp>();
  KernelOp fill = middle ? fillBefore(copy, middle.getSource()) : nullptr;
  if (!fill || !hasPlainBorders(middle))
    return;
  KernelOp writer = prepareWriter(copy, middle, fill);
  Emitter e(writer ? writer : fill);
  fillBorders(e, middle, fill);
  fill.erase();
  if (!writer)
    return;
  middle->moveBefore(writer);
  Operation *unpadded = copy.getSource().getDefiningOp();
  copy.erase();
  replace(unpadded, middle.getResult());
}

} // namespace mlir::loom
