#include "dialects/Support/Padding.h"

#include "dialects/Support/Copies.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

// A slice repays a step of a loop, and stays in the second cache.
static constexpr int64_t kMinSliceBytes = 2 << 10, kMaxSliceBytes = 256 << 10;

// Fewer slices would leave threads idle.
static constexpr int64_t kMinSlices = 8;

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

static void fillBorders(Emitter &e, memref::SubViewOp middle, Value value) {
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
      SmallVector<OpFoldResult> corner(zeros),
          shape = e.shape(middle.getSource());
      corner[d] = e.getIndexAttr(begin);
      shape[d] = e.getIndexAttr(end - begin);
      assign(e, value,
             memref::SubViewOp::create(e, middle.getSource(), corner, shape,
                                       ones));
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

// How many leading dimensions number the slices of a padded array, or 0.
static size_t slicedRank(memref::SubViewOp middle) {
  MemRefType type = middle.getSourceType();
  if (!middle.hasUnitStride() || !middle.getOffsets().empty() ||
      middle.getType().getRank() != type.getRank() ||
      middle->getParentOfType<ParallelOp>() ||
      llvm::is_contained(middle.getStaticSizes(), 0))
    return 0;
  size_t rank = type.getRank();
  int64_t bytes = bytesOf(type.getElementType());
  for (; rank > 0 && bytes < kMinSliceBytes; --rank) {
    if (type.isDynamicDim(rank - 1) || middle.isDynamicSize(rank - 1))
      return 0;
    bytes *= type.getDimSize(rank - 1);
  }
  int64_t slices = 1;
  for (int64_t size : type.getShape().take_front(rank))
    slices *= ShapedType::isStatic(size) ? size : 1;
  return bytes <= kMaxSliceBytes && slices >= kMinSlices ? rank : 0;
}

std::optional<SlicedPadding> SlicedPadding::match(memref::CopyOp copy) {
  auto middle = copy.getTarget().getDefiningOp<memref::SubViewOp>();
  KernelOp fill = middle ? fillBefore(copy, middle.getSource()) : nullptr;
  size_t rank = fill ? slicedRank(middle) : 0;
  return rank == 0 ? std::nullopt
                   : std::optional(SlicedPadding{copy, middle, fill, rank});
}

void SlicedPadding::write(Emitter &e, SmallVector<Expr> indices, Value slice,
                          bool isInPlace) {
  Value value = fill.getYielded();
  SmallVector<OpFoldResult> offsets = middle.getMixedOffsets(),
                            sizes = middle.getMixedSizes();
  Expr isInside = e.boolean(true);
  for (auto [d, index] : llvm::enumerate(indices)) {
    index = index - middle.getStaticOffset(d);
    isInside = isInside & below(index, e.toI64(e.index(sizes[d])));
    offsets[d] = e.getIndexAttr(0);
    sizes[d] = e.getIndexAttr(1);
  }
  auto own = memref::SubViewOp::create(e, slice, offsets, sizes,
                                       middle.getMixedStrides());
  e.when(
      isInside,
      [&] {
        Value source = sliceOf(e, copy.getSource(), indices);
        if (hasPlainBorders(own)) {
          fillBorders(e, own, value);
          return assign(e, source,
                        isInPlace ? sliceOf(e, middle, indices) : own);
        }
        // Slices of a slice are never streamed past the caches.
        assign(e, value, sliceOf(e, slice, {}));
        assign(e, source, own);
      },
      [&] { assign(e, value, slice); });
}

bool padInSlices(memref::CopyOp copy) {
  std::optional<SlicedPadding> padding = SlicedPadding::match(copy);
  if (!padding)
    return false;
  Emitter e(copy);
  Value whole = padding->middle.getSource();
  SmallVector<Expr> extents;
  Expr count = e.i64(1);
  for (size_t d = 0; d < padding->rank; ++d) {
    extents.push_back(e.toI64(e.index(e.shape(whole)[d])));
    count = count * extents.back();
  }
  createParallel(e, count, 2 * bytesOf(e, whole) / kBytesPerCycle, e.i64(0),
                 [&](Expr number, Value) {
                   SmallVector<Expr> indices = delinearize(number, extents);
                   padding->write(e, indices, sliceOf(e, whole, indices),
                                  /*isInPlace=*/true);
                 });
  padding->fill.erase();
  copy.erase();
  return true;
}

void placePadding(memref::CopyOp copy) {
  auto middle = copy.getTarget().getDefiningOp<memref::SubViewOp>();
  KernelOp fill = middle ? fillBefore(copy, middle.getSource()) : nullptr;
  if (!fill || !hasPlainBorders(middle))
    return;
  KernelOp writer = prepareWriter(copy, middle, fill);
  if (!writer && slicedRank(middle) != 0)
    return;
  Emitter e(writer ? writer : fill);
  fillBorders(e, middle, fill.getYielded());
  fill.erase();
  if (!writer)
    return;
  middle->moveBefore(writer);
  Operation *unpadded = copy.getSource().getDefiningOp();
  copy.erase();
  replace(unpadded, middle.getResult());
}

} // namespace mlir::loom
