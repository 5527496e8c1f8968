// Rewrites every op that computes an array as linalg.generic and slices, so
// that later passes see structure and never a name.
//
//   tensor.splat %x  =>  linalg.generic outs(%empty) { linalg.yield %x }

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/MendMath.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::loom {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Replaces `op` by a tensor of `shape` with `element` of the indices in it.
void tabulate(Emitter &e, Operation *op, ArrayRef<OpFoldResult> shape,
              function_ref<Value(ArrayRef<Value>)> element) {
  Value old = op->getResult(0);
  Value empty = tensor::EmptyOp::create(e, shape, getElementTypeOrSelf(old));
  SmallVector iterators(shape.size(), utils::IteratorType::parallel);
  auto generic = linalg::GenericOp::create(
      e, empty.getType(), ValueRange(), empty,
      e.getMultiDimIdentityMap(shape.size()), iterators,
      [&](OpBuilder &b, Location, ValueRange) {
        // Where `b` is `e`, upstream has moved it into the body already.
        Values indices;
        for (size_t d = 0; d < shape.size(); ++d)
          indices.push_back(linalg::IndexOp::create(e, d));
        linalg::YieldOp::create(e, element(indices));
      });
  replaceWithCast(e, old, generic.getResult(0));
  op->erase();
}

SmallVector<OpFoldResult> shapeOf(Emitter &e, Operation *op, ValueRange sizes) {
  return getMixedValues(cast<ShapedType>(op->getResult(0).getType()).getShape(),
                        sizes, e);
}

Value extract(Emitter &e, Value tensor, ValueRange subscripts) {
  return tensor::ExtractOp::create(e, tensor, subscripts);
}

void decompose(Emitter &e, tensor::GenerateOp op) {
  tabulate(e, op, shapeOf(e, op, op.getDynamicExtents()), [&](auto indices) {
    Block &body = op.getBody().front();
    IRMapping mapping;
    mapping.map(body.getArguments(), indices);
    for (Operation &nested : body.without_terminator())
      e.clone(nested, mapping);
    return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
  });
}

void decompose(Emitter &e, tensor::SplatOp op) {
  tabulate(e, op, shapeOf(e, op, op.getDynamicSizes()),
           [&](auto) -> Value { return op.getInput(); });
}

void decompose(Emitter &e, tensor::BitcastOp op) {
  tabulate(e, op, e.shape(op.getSource()), [&](auto indices) -> Value {
    return e.bitcast(extract(e, op.getSource(), indices),
                     op.getType().getElementType());
  });
}

void decompose(Emitter &e, linalg::PackOp op) {
  SmallVector<OpFoldResult> limits = e.shape(op.getSource());
  tabulate(e, op, e.shape(op.getDest()), [&](ArrayRef<Value> indices) -> Value {
    Values at(indices.take_front(limits.size()));
    for (auto [i, d] : llvm::enumerate(op.getOuterDimsPerm()))
      at[d] = indices[i];
    Expr isInside = e.boolean(true);
    for (auto [i, d, tile] :
         llvm::enumerate(op.getInnerDimsPos(), op.getMixedTiles())) {
      Expr subscript = e(at[d]) * e.index(tile) + e(indices[limits.size() + i]);
      Expr limit = e.index(limits[d]);
      bool isPadded = op.getPaddingValue() && !(limit % e.index(tile)).is(0);
      if (isPadded)
        isInside = isInside & (subscript < limit);
      at[d] = isPadded ? min(subscript, limit - 1) : subscript;
    }
    Value element = extract(e, op.getSource(), at);
    return isInside.constant()
               ? element
               : select(isInside, e(element), e(op.getPaddingValue()));
  });
}

void decompose(Emitter &e, linalg::UnPackOp op) {
  tabulate(e, op, e.shape(op.getDest()), [&](ArrayRef<Value> indices) {
    Values outer(indices), inner;
    for (auto [d, tile] : llvm::zip(op.getInnerDimsPos(), op.getMixedTiles())) {
      outer[d] = e(indices[d]) / e.index(tile);
      inner.push_back(e(indices[d]) % e.index(tile));
    }
    Values at = outer;
    for (auto [i, d] : llvm::enumerate(op.getOuterDimsPerm()))
      at[i] = outer[d];
    at.append(inner);
    return extract(e, op.getSource(), at);
  });
}

// The subscripts into `whole` of one element of a gather's result or a
// scatter's source, which has `indices`.
Values locate(Emitter &e, Operation *op, ArrayRef<OpFoldResult> whole,
              Value coordinates, ArrayRef<int64_t> dimensions,
              ArrayRef<Value> indices) {
  size_t leading = cast<ShapedType>(coordinates.getType()).getRank() - 1;
  bool keepsUnits = indices.size() == leading + whole.size();
  Values at;
  size_t next = leading;
  for (auto [d, size] : llvm::enumerate(whole)) {
    const int64_t *position = llvm::find(dimensions, d);
    if (position == dimensions.end()) {
      at.push_back(indices[next++]);
      continue;
    }
    next += keepsUnits;
    Values row(indices.take_front(leading));
    row.push_back(e.index(position - dimensions.begin()));
    at.push_back(BoundOp::create(
        e, e.toIndex(extract(e, coordinates, row)), e.index(size),
        withPosition(op->getName().getStringRef() +
                         ": the index {} is out of range for dimension " +
                         Twine(d) + " of size {}",
                     op->getLoc())));
  }
  return at;
}

void decompose(Emitter &e, tensor::GatherOp op) {
  SmallVector<OpFoldResult> whole = e.shape(op.getSource());
  SmallVector<OpFoldResult> shape = e.shape(op.getIndices());
  shape.pop_back();
  bool keepsUnits =
      op.getType().getRank() == std::ssize(shape) + std::ssize(whole);
  for (auto [d, size] : llvm::enumerate(whole))
    if (!llvm::is_contained(op.getGatherDims(), d))
      shape.push_back(size);
    else if (keepsUnits)
      shape.push_back(e.getIndexAttr(1));
  tabulate(e, op, shape, [&](auto indices) {
    return extract(
        e, op.getSource(),
        locate(e, op, whole, op.getIndices(), op.getGatherDims(), indices));
  });
}

void decompose(Emitter &e, tensor::ScatterOp op) {
  SmallVector<OpFoldResult> whole = e.shape(op.getDest());
  Values ends =
      getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(op.getSource()));
  scf::LoopNest nest = scf::buildLoopNest(
      e, e.getLoc(), Values(ends.size(), e.index(0)), ends,
      Values(ends.size(), e.index(1)), op.getDest(),
      [&](OpBuilder &, Location, ValueRange indices, ValueRange dest) {
        Values at = locate(e, op, whole, op.getIndices(), op.getScatterDims(),
                           Values(indices));
        return scf::ValueVector{tensor::InsertOp::create(
            e, extract(e, op.getSource(), indices), dest[0], at)};
      });
  replace(op, nest.results);
}

void decompose(Emitter &e, linalg::SoftmaxOp op) {
  FailureOr<Values> results = op.decomposeOperation(e);
  replaceWithCast(e, op->getResult(0), results->front());
  op.erase();
}

// Lifting branches to scf leaves poison where a value is never used.
void decompose(Emitter &e, ub::PoisonOp op) {
  replace(op, placeholder(e, op.getType()));
}

// A loop that some result does not have would race if it ran in parallel,
// whatever its iterator type says.
void markReductions(linalg::GenericOp op) {
  SmallVector<Attribute> iterators(op.getIteratorTypes().getValue());
  for (OpOperand &init : op.getDpsInitsMutable())
    for (auto [loop, iterator] : llvm::enumerate(iterators))
      if (!op.getMatchingIndexingMap(&init).getResultPosition(
              getAffineDimExpr(loop, op.getContext())))
        iterator = linalg::IteratorTypeAttr::get(
            op.getContext(), utils::IteratorType::reduction);
  op.setIteratorTypesAttr(ArrayAttr::get(op.getContext(), iterators));
}

// Spells `acc - x` and `fma(x, y, acc)` as sums, which can be reordered.
void exposeSums(linalg::GenericOp op) {
  for (Value accumulator : op.getRegionOutputArgs()) {
    if (op.getNumReductionLoops() == 0 || !accumulator.hasOneUse())
      continue;
    Operation *step = *accumulator.user_begin();
    Emitter e(step);
    auto operand = [&](unsigned i) { return e(step->getOperand(i)); };
    unsigned position = accumulator.use_begin()->getOperandNumber();
    Expr term;
    if (isa<arith::SubIOp>(step) && position == 0)
      term = 0 - operand(1);
    else if (isa<arith::SubFOp>(step) && position == 0)
      term = e.fold<arith::NegFOp>(operand(1));
    else if (isa<math::FmaOp>(step) && position == 2)
      term = operand(0) * operand(1);
    if (term)
      replace(step, {e(accumulator) + term});
  }
}

struct DecomposePass : impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    mendMath(module);
    RewritePatternSet patterns(&getContext());
    linalg::populateDecomposePadPatterns(patterns);
    tensor::populateDecomposeTensorConcatPatterns(patterns);
    (void)applyPatternsGreedily(module, std::move(patterns));

    for (Operation *op : collect(module)) {
      Emitter e(op);
      TypeSwitch<Operation *>(op)
          .Case<tensor::GenerateOp, tensor::SplatOp, tensor::BitcastOp,
                tensor::GatherOp, tensor::ScatterOp, linalg::PackOp,
                linalg::UnPackOp, linalg::SoftmaxOp, ub::PoisonOp>(
              [&](auto known) { decompose(e, known); });
    }

    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collect<linalg::LinalgOp>(module)) {
      rewriter.setInsertionPoint(op);
      (void)linalg::generalizeNamedOp(rewriter, op);
    }
    for (linalg::GenericOp op : collect<linalg::GenericOp>(module)) {
      markReductions(op);
      exposeSums(op);
    }
  }
};

} // namespace
} // namespace mlir::loom
