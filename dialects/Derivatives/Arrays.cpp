#include "dialects/Derivatives/Arrays.h"

#include "dialects/Derivatives/Dependence.h"
#include "dialects/Loom/Loom.h"

namespace mlir::loom::derivatives {

bool isSparse(Value value) {
  return static_cast<bool>(
      sparse_tensor::getSparseTensorEncoding(value.getType()));
}

bool isConversion(Operation *op) {
  auto format = sparse_tensor::getSparseTensorEncoding;
  return isa<sparse_tensor::ConvertOp>(op) ||
         (isa<tensor::CastOp>(op) && format(op->getOperand(0).getType()) !=
                                         format(op->getResult(0).getType()));
}

Subscripts identityOn(Value array) {
  return AffineMap::getMultiDimIdentityMap(
             cast<ShapedType>(array.getType()).getRank(), array.getContext())
      .getResults();
}

// The operand on whose pattern GenericBuilder::sum() has put a result, or null.
static Value maskOf(linalg::GenericOp op) {
  std::optional<Update> update = matchUpdate(op, 0);
  if (!update || op.getNumResults() != 1)
    return nullptr;
  auto start = op.getOutputs()[0].getDefiningOp<linalg::GenericOp>();
  auto choice = update->term.getDefiningOp<arith::SelectOp>();
  if (!choice || (update->step && (!start || !start.getInputs().empty())) ||
      !choice.getTrueValue().getDefiningOp<KeepOp>() ||
      !matchPattern(choice.getFalseValue(), m_AnyZeroFloat()))
    return nullptr;
  auto stored = choice.getCondition().getDefiningOp<StoredOp>();
  auto element =
      stored ? dyn_cast<BlockArgument>(stored.getElement()) : nullptr;
  if (!element || element.getOwner() != op.getBody())
    return nullptr;
  OpOperand *mask = op.getMatchingOpOperand(element);
  bool fits = op.getMatchingIndexingMap(mask) ==
                  op.getMatchingIndexingMap(op.getDpsInitOperand(0)) &&
              withElement(mask->get().getType(), choice.getType()) ==
                  op.getResult(0).getType();
  return fits ? mask->get() : nullptr;
}

Value patternOf(Value sparse) {
  if (auto op = sparse.getDefiningOp<WithValuesOp>())
    return patternOf(op.getTensor());
  auto op = sparse.getDefiningOp<linalg::GenericOp>();
  Value mask = op ? maskOf(op) : nullptr;
  return mask ? patternOf(mask) : sparse;
}

Value valuesOf(Emitter &e, Value sparse) {
  return ValuesOp::create(e,
                          RankedTensorType::get({ShapedType::kDynamic},
                                                getElementTypeOrSelf(sparse)),
                          sparse);
}

Value withValues(Emitter &e, Value sparse, Value values) {
  return WithValuesOp::create(
      e, withElement(sparse.getType(), getElementTypeOrSelf(values)),
      patternOf(sparse), values);
}

Value emptyLike(Emitter &e, Value like, Type element) {
  return tensor::EmptyOp::create(
      e, e.shape(like), element,
      cast<RankedTensorType>(like.getType()).getEncoding());
}

Value fill(Emitter &e, Value init, Value scalar) {
  return GenericBuilder(e, e.shape(init))
      .finish(init, identityOn(init), [&](Value) { return scalar; });
}

Value zerosLike(Emitter &e, Value like) {
  if (isSparse(like))
    return withValues(e, like, zerosLike(e, valuesOf(e, patternOf(like))));
  Value zero = e.zero(widened(getElementTypeOrSelf(like)));
  if (!isa<TensorType>(like.getType()))
    return zero;
  return fill(e, emptyLike(e, like, zero.getType()), zero);
}

Value mapElements(Emitter &e, ArrayRef<Value> arrays,
                  function_ref<Value(Emitter &, ArrayRef<Value>)> formula) {
  if (!isa<TensorType>(arrays[0].getType()))
    return formula(e, arrays);
  GenericBuilder builder(e, e.shape(arrays[0]));
  Subscripts all = identityOn(arrays[0]);
  Values elements = llvm::map_to_vector(
      arrays, [&](Value array) { return builder.read(array, all); });
  return builder.sum(arrays[0], all, formula(builder.body(), elements));
}

Value add(Emitter &e, Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  if (isSparse(a))
    return withValues(e, a, add(e, valuesOf(e, a), valuesOf(e, b)));
  return mapElements(e, {a, b}, [](Emitter &body, ArrayRef<Value> x) -> Value {
    return Number(body, x[0]) + Number(body, x[1]);
  });
}

Value convertAll(Emitter &e, Value array, Type element, bool conjugates) {
  conjugates &= isa<ComplexType>(element);
  if (getElementTypeOrSelf(array) == element && !conjugates)
    return array;
  return mapElements(e, array, [&](Emitter &body, ArrayRef<Value> x) -> Value {
    return conjugates ? Number(body, x[0]).conj()
                      : convert(body, x[0], element);
  });
}

Slice Slice::whole(Emitter &e, Value array) {
  Sizes sizes = e.shape(array);
  return {Sizes(sizes.size(), e.getIndexAttr(0)), sizes,
          Sizes(sizes.size(), e.getIndexAttr(1)), std::nullopt};
}

Slice Slice::from(OffsetSizeAndStrideOpInterface op, Value part) {
  return {op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides(),
          cast<ShapedType>(part.getType()).getShape()};
}

Value Slice::of(Emitter &e, Value array) const {
  RankedTensorType type;
  if (shape)
    type = cast<RankedTensorType>(array.getType()).clone(*shape);
  return tensor::ExtractSliceOp::create(e, type, array, offsets, sizes,
                                        strides);
}

Value Slice::put(Emitter &e, Value part, Value array) const {
  return tensor::InsertSliceOp::create(e, part, array, offsets, sizes, strides);
}

Values nestLoops(Emitter &e, ArrayRef<Value> counts, ValueRange initial,
                 function_ref<Values(ArrayRef<Value>, ValueRange)> body) {
  Expr zero = e.index(0), one = e.index(1);
  Values indices;
  auto open = [&](auto &open, ValueRange carried) -> Values {
    if (indices.size() == counts.size())
      return body(indices, carried);
    return e.loop(zero, e(counts[indices.size()]), one, carried,
                  [&](Expr index, ValueRange inner) {
                    indices.push_back(index);
                    return open(open, inner);
                  });
  };
  return open(open, initial);
}

} // namespace mlir::loom::derivatives
