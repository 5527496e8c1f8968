#include "dialects/Derivatives/GenericBuilder.h"

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Loom/Loom.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom::derivatives {

static Value evaluate(Emitter &e, AffineExpr expr, ValueRange indices) {
  return affine::expandAffineExpr(e, e.getLoc(), expr, indices, {});
}

// Whether it is a constant plus loops times positive constants.
static bool isRising(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return true;
  if (expr.getKind() == AffineExprKind::Add)
    return isRising(binary.getLHS()) && isRising(binary.getRHS());
  auto scale = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return expr.getKind() == AffineExprKind::Mul && scale &&
         scale.getValue() > 0 && isRising(binary.getLHS());
}

Subscripts subscriptsOf(linalg::GenericOp op, OpOperand &operand) {
  return op.getMatchingIndexingMap(&operand).getResults();
}

Sizes extentsOf(Emitter &e, linalg::GenericOp op) {
  Sizes extents(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [axis, expr] : llvm::enumerate(subscriptsOf(op, operand))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      OpFoldResult &extent = extents[loop.getPosition()];
      if (int64_t size = op.getShape(&operand)[axis];
          ShapedType::isStatic(size))
        extent = e.getIndexAttr(size);
      else if (!extent)
        extent = Value(e.dim(operand.get(), axis));
    }
  return extents;
}

GenericBuilder::GenericBuilder(Emitter &outer, ArrayRef<OpFoldResult> extents,
                               ArrayRef<Value> fixed)
    : outer(outer), extents(extents), fixed(fixed),
      isPoint(!fixed.empty() && !llvm::is_contained(fixed, Value())),
      ownBlock(std::make_unique<Block>()), inner(outer) {
  this->fixed.resize(extents.size());
  inner.setInsertionPointToEnd(ownBlock.get());
}

unsigned GenericBuilder::positionOf(unsigned loop) const {
  return llvm::count(ArrayRef(fixed).take_front(loop), Value());
}

Value GenericBuilder::index(unsigned loop) {
  if (isFixed(loop))
    return fixed[loop];
  return linalg::IndexOp::create(inner, positionOf(loop));
}

Value GenericBuilder::addInput(Value array, Subscripts subscripts) {
  inputs.push_back({array, SmallVector<AffineExpr>(subscripts)});
  return ownBlock->addArgument(getElementTypeOrSelf(array), outer.getLoc());
}

Value GenericBuilder::read(Value array, Subscripts subscripts) {
  if (!isa<TensorType>(array.getType()))
    return array;
  if (!isPoint)
    if (Value element = readSlice(array, subscripts))
      return element;
  Values indices = llvm::map_to_vector(llvm::seq<unsigned>(extents.size()),
                                       [&](unsigned i) { return index(i); });
  return tensor::ExtractOp::create(
      body(), array, llvm::map_to_vector(subscripts, [&](AffineExpr expr) {
        return evaluate(body(), expr, indices);
      }));
}

// Moves the fixed loops of the subscripts into the offsets of a slice. Gives
// null if no slice can hold them.
Value GenericBuilder::readSlice(Value array, Subscripts subscripts) {
  auto moves = [&](AffineExpr expr) {
    return llvm::any_of(llvm::seq<unsigned>(extents.size()), [&](unsigned i) {
      return isFixed(i) && expr.isFunctionOfDim(i);
    });
  };
  if (llvm::none_of(subscripts, moves))
    return addInput(array, subscripts);

  AffineExpr zero = outer.getAffineConstantExpr(0);
  SmallVector<AffineExpr> free, origin(extents.size(), zero);
  Values first, last;
  for (auto [loop, extent] : llvm::enumerate(extents)) {
    free.push_back(isFixed(loop) ? zero : outer.getAffineDimExpr(loop));
    first.push_back(isFixed(loop) ? fixed[loop] : outer.index(0));
    last.push_back(max(outer.index(extent) - 1, 0));
  }
  Slice slice = Slice::whole(outer, array);
  SmallVector<AffineExpr> rest(subscripts);
  for (auto [axis, expr] : llvm::enumerate(rest)) {
    if (!moves(expr))
      continue;
    if (!isRising(expr))
      return nullptr;
    slice.offsets[axis] = evaluate(outer, expr, first);
    expr = expr.replaceDims(free) - expr.replaceDims(origin);
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      slice.sizes[axis] = extents[loop.getPosition()];
    else
      slice.sizes[axis] =
          getAsOpFoldResult(outer(evaluate(outer, expr, last)) + 1);
  }
  return addInput(slice.of(outer, array), rest);
}

IRMapping GenericBuilder::replay(linalg::GenericOp op) {
  IRMapping mapping;
  for (OpOperand &operand : op->getOpOperands())
    if (Value element = op.getMatchingBlockArgument(&operand);
        !element.use_empty())
      mapping.map(element, read(operand.get(), subscriptsOf(op, operand)));
  for (Operation &nested : op.getBody()->without_terminator()) {
    if (auto loop = dyn_cast<linalg::IndexOp>(nested))
      mapping.map(loop.getResult(), index(loop.getDim()));
    else if (auto keep = dyn_cast<KeepOp>(nested))
      mapping.map(keep.getResult(), mapping.lookupOrDefault(keep.getValue()));
    else
      body().clone(nested, mapping);
  }
  return mapping;
}

Value GenericBuilder::sum(Value like, Subscripts subscripts, Value term,
                          Value start) {
  Type element = term.getType();
  if (isSparse(like)) {
    if (start)
      return add(outer, sum(like, subscripts, term), start);
    like = patternOf(like);
    term = select(inner(StoredOp::create(inner, addInput(like, subscripts))),
                  inner(KeepOp::create(inner, term)), inner.zero(element));
  }
  bool reduces = llvm::count_if(subscripts, llvm::IsaPred<AffineDimExpr>) <
                 positionOf(extents.size());
  // Only a slice is worth updating in place, and an input may stay sparse.
  if (!reduces && !(start && start.getDefiningOp<tensor::ExtractSliceOp>())) {
    if (start)
      term = add(inner, addInput(start, subscripts), term);
    return finish(emptyLike(outer, like, element), subscripts,
                  [&](Value) { return term; });
  }
  if (!start)
    start = fill(outer, emptyLike(outer, like, element), outer.zero(element));
  Value total = finish(start, subscripts,
                       [&](Value old) { return add(inner, old, term); });
  // An empty loop of another sparse operand would leave it without entries.
  bool mayBeEmpty = llvm::any_of(llvm::enumerate(extents), [&](auto extent) {
    return getConstantIntValue(extent.value()).value_or(0) == 0 &&
           !llvm::is_contained(subscripts,
                               outer.getAffineDimExpr(extent.index()));
  });
  if (!isSparse(like) || !mayBeEmpty)
    return total;
  return mapElements(outer, {like, total},
                     [](Emitter &, ArrayRef<Value> x) { return x[1]; });
}

void GenericBuilder::dropUnused() {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*ownBlock)))
    if (isOpTriviallyDead(&op))
      op.erase();
  for (unsigned i : llvm::reverse(llvm::seq<unsigned>(inputs.size())))
    if (ownBlock->getArgument(i).use_empty()) {
      ownBlock->eraseArgument(i);
      inputs.erase(inputs.begin() + i);
    }
}

Value GenericBuilder::finish(Value init, Subscripts subscripts,
                             function_ref<Value(Value)> update) {
  Value old = ownBlock->addArgument(getElementTypeOrSelf(init), outer.getLoc());
  linalg::YieldOp::create(inner, update(old));
  dropUnused();

  SmallVector<AffineExpr> renamed;
  SmallVector<utils::IteratorType> iterators;
  for (auto [loop, extent] : llvm::enumerate(extents)) {
    renamed.push_back(outer.getAffineDimExpr(positionOf(loop)));
    if (isFixed(loop))
      continue;
    AffineExpr alone = outer.getAffineDimExpr(loop);
    bool isParallel = llvm::is_contained(subscripts, alone);
    iterators.push_back(isParallel ? utils::IteratorType::parallel
                                   : utils::IteratorType::reduction);
    if (isParallel || llvm::any_of(inputs, [&](const Input &input) {
          return llvm::is_contained(input.subscripts, alone);
        }))
      continue;
    // A generic takes its extents from its operands alone.
    ownBlock->insertArgument(inputs.size(), outer.getI1Type(), outer.getLoc());
    inputs.push_back(
        {tensor::EmptyOp::create(outer, extent, outer.getI1Type()), {alone}});
  }

  auto mapOf = [&](Subscripts exprs) {
    return AffineMap::get(extents.size(), 0, exprs, outer.getContext())
        .replaceDimsAndSymbols(renamed, {}, iterators.size(), 0);
  };
  Values arrays;
  SmallVector<AffineMap> maps;
  for (const Input &input : inputs) {
    arrays.push_back(input.array);
    maps.push_back(mapOf(input.subscripts));
  }
  maps.push_back(mapOf(subscripts));
  auto op = linalg::GenericOp::create(outer, init.getType(), arrays, init, maps,
                                      iterators);
  op.getRegion().push_back(ownBlock.release());
  return op.getResult(0);
}

} // namespace mlir::loom::derivatives
