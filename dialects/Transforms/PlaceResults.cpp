// Computes each result in the memory that the runtime has for it. Only a result
// that has no buffer of its own, such as a returned argument, is copied there.
//
//   %r = memref.alloc; ...; loom.publish 0, %r  =>  %r = loom.result 0; ...

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_PLACERESULTSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

bool isReshape(Operation *op) {
  return isa_and_nonnull<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(op);
}

// The shape of `memref`, in terms of its source where it is a reshape.
Values shapeOf(Emitter &e, Value memref) {
  Operation *op = memref.getDefiningOp();
  if (isa_and_nonnull<memref::CastOp>(op))
    return shapeOf(e, op->getOperand(0));
  if (auto collapse = dyn_cast_or_null<memref::CollapseShapeOp>(op)) {
    Values source = shapeOf(e, collapse.getSrc()), shape;
    for (const ReassociationIndices &group :
         collapse.getReassociationIndices()) {
      Expr size = e.index(1);
      for (int64_t d : group)
        size = size * e(source[d]);
      shape.push_back(size);
    }
    return shape;
  }
  auto expand = dyn_cast_or_null<memref::ExpandShapeOp>(op);
  return getValueOrCreateConstantIndexOp(
      e, e.getLoc(), expand ? expand.getMixedOutputShape() : e.shape(memref));
}

Value resultLike(Emitter &e, uint64_t position, Value memref,
                 ValueRange shape) {
  auto like = cast<MemRefType>(memref.getType());
  auto type = MemRefType::get(like.getShape(), like.getElementType());
  return ResultOp::create(e, type, position, dynamicSizes(type, shape));
}

Value copyToResult(Emitter &e, uint64_t position, Value memref) {
  Value result = resultLike(e, position, memref, shapeOf(e, memref));
  memref::CopyOp::create(e, memref, result);
  return result;
}

// `memory`, which is row-major, in the shape of `alloc`.
Value viewAs(Emitter &e, Value memory, memref::AllocOp alloc) {
  SmallVector<OpFoldResult> sizes = alloc.getMixedSizes();
  SmallVector<OpFoldResult> strides(sizes.size());
  Expr stride = e.index(1);
  for (int64_t d = std::ssize(sizes) - 1; d >= 0; --d) {
    strides[d] = getAsOpFoldResult(Value(stride));
    stride = stride * e.index(sizes[d]);
  }
  return memref::ReinterpretCastOp::create(e, alloc.getType(), memory,
                                           e.getIndexAttr(0), sizes, strides);
}

void place(PublishOp publish) {
  Emitter e(publish);
  Value value = publish.getValue(), root = value;
  while (isReshape(root.getDefiningOp()))
    root = root.getDefiningOp()->getOperand(0);
  auto update = root.getDefiningOp<UpdateOp>();
  if (update && update.getPosition() == publish.getPosition())
    return;

  auto alloc = root.getDefiningOp<memref::AllocOp>();
  Values shape = shapeOf(e, value);
  if (!alloc || !hoistBefore(shape, alloc)) {
    copyToResult(e, publish.getPosition(), value);
    return;
  }
  e.setInsertionPoint(alloc);
  Value result = resultLike(e, publish.getPosition(), value, shape);
  replace(alloc, value == root ? result : viewAs(e, result, alloc));
}

void lower(UpdateOp update) {
  Emitter e(update);
  auto view = [&](Value memref) {
    return Values{e.fold<memref::CastOp>(update.getType(), memref)};
  };
  replace(update, e.choose(
                      e.fold<InPlaceOp>(update.getPosition()),
                      [&] { return view(update.getArgument()); },
                      [&] {
                        return view(copyToResult(e, update.getPosition(),
                                                 update.getArgument()));
                      }));
}

struct PlaceResultsPass : impl::PlaceResultsPassBase<PlaceResultsPass> {
  void runOnOperation() override {
    for (PublishOp publish : collect<PublishOp>(getOperation())) {
      place(publish);
      publish.erase();
    }
    for (UpdateOp update : collect<UpdateOp>(getOperation()))
      lower(update);
  }
};

} // namespace
} // namespace mlir::loom
