// The transpose of a linalg.generic adds, for each linear element that it
// reads, a term to the cotangent at the same place.
//
//   dy[i] += a[i, k] * dx[k]  =>  gx[k] += a[i, k] * gy[i]

#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Derivatives/Scatter.h"
#include "dialects/Derivatives/Transposer.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom::derivatives {
namespace {

constexpr StringLiteral kIrregular =
    "for a sparse operand that is gathered from, or read at an offset";

// Has the body read `operand` with tensor.extract, whose subscripts are values.
Value readExplicitly(linalg::GenericOp op, OpOperand &operand) {
  Emitter e(&op.getBody()->front());
  Values indices;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    indices.push_back(linalg::IndexOp::create(e, loop));
  Value element = tensor::ExtractOp::create(
      e, operand.get(),
      *affine::expandAffineMap(e, e.getLoc(),
                               op.getMatchingIndexingMap(&operand), indices));
  op.getMatchingBlockArgument(&operand).replaceAllUsesWith(element);
  return element;
}

} // namespace

LogicalResult Transposer::visit(linalg::GenericOp op, Value cotangent) {
  std::optional<Update> update = matchUpdate(op, 0);
  if (!update || op.getNumResults() != 1 || (update->step && !update->isSum()))
    return refuse(op, "in reverse");
  OpOperand *init = op.getDpsInitOperand(0);
  if (update->step)
    accumulate(init->get(), cotangent);

  auto isRead = [&](OpOperand *operand) {
    return linear.contains(operand->get()) &&
           op.payloadUsesValueFromOperand(operand);
  };
  for (OpOperand *operand : op.getDpsInputOperands())
    if (isRead(operand) && !isCovered(op, *operand) &&
        !isSparse(operand->get()))
      linear.insert(readExplicitly(op, *operand));
  update = matchUpdate(op, 0);

  bool isTransposable = true;
  auto termFor = [&](GenericBuilder &builder, Value element) -> Value {
    Emitter &body = builder.body();
    IRMapping copy = builder.replay(op);
    DenseMap<Value, Value> inner;
    inner[update->term] =
        Number(body, builder.read(cotangent, subscriptsOf(op, *init)));
    for (Operation &nested : llvm::reverse(op.getBody()->without_terminator()))
      for (OpOperand &operand : nested.getOpOperands()) {
        Value ofResult = inner.lookup(nested.getResult(0));
        if (!ofResult || !linear.contains(operand.get()) ||
            isa<tensor::ExtractOp>(nested))
          continue;
        FailureOr<Value> part = transposeScalar(body, operand, ofResult, copy);
        isTransposable &= succeeded(part);
        inner[operand.get()] =
            add(body, inner.lookup(operand.get()), part.value_or(nullptr));
      }
    return Number(body, inner.lookup(element))
        .orZero(widened(element.getType()));
  };

  auto sumInto = [&](Value like, Subscripts subscripts, Value element,
                     Value start) {
    GenericBuilder builder(e, extentsOf(e, op));
    Value term = termFor(builder, element);
    // A contraction that widens this operand keeps its width until it is done.
    auto narrowing = term.getDefiningOp<arith::TruncFOp>();
    if (!narrowing)
      return builder.sum(like, subscripts, term, start);
    Type type = term.getType();
    return add(
        e, start,
        convertAll(e, builder.sum(like, subscripts, narrowing.getIn()), type));
  };
  for (OpOperand *operand : op.getDpsInputOperands()) {
    if (!isRead(operand))
      continue;
    Value array = operand->get();
    Value element = op.getMatchingBlockArgument(operand);
    if (isCovered(op, *operand)) {
      Value start = cotangents.lookup(array);
      cotangents[array] =
          sumInto(array, subscriptsOf(op, *operand), element, start);
      continue;
    }
    Value part =
        scatterOnDiagonal(e, op, *operand, [&](GenericBuilder &builder) {
          return termFor(builder, element);
        });
    if (!part)
      return refuse(op, kIrregular);
    accumulate(array, part);
  }
  for (Value scalar : linearCaptures(op)) {
    if (isa<TensorType>(scalar.getType()))
      continue;
    Value like = tensor::EmptyOp::create(e, Sizes(), scalar.getType());
    accumulate(scalar,
               tensor::ExtractOp::create(e, sumInto(like, {}, scalar, nullptr),
                                         ValueRange()));
  }
  for (auto read : op.getBody()->getOps<tensor::ExtractOp>()) {
    Value array = read.getTensor();
    if (!linear.contains(array))
      continue;
    if (isSparse(array))
      return refuse(op, kIrregular);
    Value total =
        scatter(e, op, read, get(array), [&](GenericBuilder &builder) {
          return termFor(builder, read);
        });
    cotangents[array] = total;
  }
  return isTransposable ? success() : refuse(op, "in reverse");
}

} // namespace mlir::loom::derivatives
