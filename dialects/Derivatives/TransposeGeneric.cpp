// The transpose of a linalg.generic adds, for each linear element that it
// reads, a term to the cotangent at the same place. Where subscripts overlap,
// as in a convolution or a gather, the loops that make them do so run in order,
// around a generic on a slice.
//
//   y[n, o] += x[n, 2 * o + k, c] * w[k, c]
//   =>
//   for k: gx[:, k::2, :][n, o, c] += gy[n, o] * w[k, c]

#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Derivatives/Transposer.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom::derivatives {
namespace {

// Builds the term for one element that is read, in a copy of the loops.
using Contribution = function_ref<Value(GenericBuilder &)>;

// How far a subscript moves for a step of a loop, if that is a constant.
using Slope = std::optional<int64_t>;

SmallVector<Slope> slopesOf(linalg::GenericOp op, ValueRange subscripts,
                            unsigned loop) {
  DenseMap<Value, Slope> known;
  auto slope = [&](Value value) { return known.lookup_or(value, Slope(0)); };
  for (OpOperand &operand : op->getOpOperands())
    if (op.getMatchingIndexingMap(&operand).isFunctionOfDim(loop))
      known[op.getMatchingBlockArgument(&operand)] = std::nullopt;
  for (Operation &nested : op.getBody()->without_terminator()) {
    auto in = llvm::map_to_vector(nested.getOperands(), slope);
    Slope out;
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      out = index.getDim() == loop;
    else if (llvm::all_of(in, [](Slope each) { return each == 0; }))
      out = 0;
    else if (llvm::is_contained(in, std::nullopt) ||
             !nested.getResult(0).getType().isIndex())
      out = std::nullopt;
    else if (isa<arith::AddIOp, arith::SubIOp>(nested))
      out = *in[0] + (isa<arith::AddIOp>(nested) ? *in[1] : -*in[1]);
    else if (isa<arith::MulIOp>(nested))
      if (Slope scale = getConstantIntValue(nested.getOperand(1)))
        out = *in[0] * *scale;
    for (Value result : nested.getResults())
      known[result] = out;
  }
  return llvm::map_to_vector(subscripts, slope);
}

// A loop that alone moves along one axis of a slice.
struct Run {
  unsigned loop;
  int64_t step;
};

struct Placement {
  SmallVector<std::optional<Run>> runs; // for each axis
  SmallVector<unsigned> ordered;        // the other loops that move the place
};

// Each axis takes its longest loop, which leaves the fewest steps in order.
Placement place(linalg::GenericOp op, ValueRange subscripts,
                const Sizes &extents) {
  auto length = [&](unsigned loop) {
    return std::pair(getConstantIntValue(extents[loop]).value_or(INT64_MAX),
                     op.getIteratorTypesArray()[loop] ==
                         utils::IteratorType::parallel);
  };
  Placement placement;
  placement.runs.resize(subscripts.size());
  for (unsigned loop = 0; loop < extents.size(); ++loop) {
    SmallVector<Slope> slopes = slopesOf(op, subscripts, loop);
    auto moves = [](Slope slope) { return slope != 0; };
    const Slope *slope = llvm::find_if(slopes, moves);
    if (slope == slopes.end())
      continue;
    std::optional<Run> &run = placement.runs[slope - slopes.begin()];
    if (!*slope || llvm::count_if(slopes, moves) > 1 ||
        (run && length(run->loop) >= length(loop))) {
      placement.ordered.push_back(loop);
      continue;
    }
    if (run)
      placement.ordered.push_back(run->loop);
    run = Run{loop, **slope};
  }
  llvm::sort(placement.ordered);
  return placement;
}

// `part` plus `terms`, whose axes are reversed where their runs go backwards.
Value addReversed(Emitter &e, Value part, Value terms,
                  const Placement &placement) {
  Sizes sizes = e.shape(part);
  GenericBuilder builder(e, sizes);
  Emitter &body = builder.body();
  Values at;
  for (auto [axis, run] : llvm::enumerate(placement.runs)) {
    Expr index = body(builder.index(axis));
    at.push_back(run && run->step < 0 ? body.index(sizes[axis]) - 1 - index
                                      : index);
  }
  return builder.sum(part, identityOn(part),
                     tensor::ExtractOp::create(body, terms, at), part);
}

// Adds to `target` at the subscripts of `read`.
Value scatter(Emitter &e, linalg::GenericOp op, tensor::ExtractOp read,
              Value target, Contribution contribution) {
  Sizes extents = extentsOf(e, op);
  if (llvm::any_of(extents, isZeroInteger))
    return target;
  Placement placement = place(op, read.getIndices(), extents);
  Values counts;
  for (unsigned loop : placement.ordered)
    counts.push_back(e.index(extents[loop]));

  auto step = [&](ArrayRef<Value> indices, ValueRange carried) -> Values {
    Value whole = carried[0];
    Values fixed(extents.size()), corner(extents.size(), e.index(0));
    for (auto [loop, index] : llvm::zip(placement.ordered, indices))
      fixed[loop] = corner[loop] = index;
    GenericBuilder point(e, extents, corner);
    IRMapping first;
    if (!extents.empty())
      first = point.replay(op);
    Values at = llvm::map_to_vector(read.getIndices(), [&](Value subscript) {
      return first.lookupOrDefault(subscript);
    });
    if (indices.size() == extents.size()) {
      Value old = tensor::ExtractOp::create(e, whole, at);
      return {tensor::InsertOp::create(e, add(e, old, contribution(point)),
                                       whole, at)};
    }

    Slice slice;
    SmallVector<AffineExpr> subscripts;
    bool goesBack = false;
    for (auto [offset, run] : llvm::zip(at, placement.runs)) {
      OpFoldResult size = run ? extents[run->loop] : e.getIndexAttr(1);
      int64_t stride = run ? run->step : 1;
      goesBack |= stride < 0;
      slice.offsets.push_back(Value(
          e(offset) + (e.index(size) - 1) * std::min<int64_t>(stride, 0)));
      slice.sizes.push_back(size);
      slice.strides.push_back(e.getIndexAttr(std::abs(stride)));
      subscripts.push_back(run ? e.getAffineDimExpr(run->loop)
                               : e.getAffineConstantExpr(0));
    }
    Value part = slice.of(e, whole);
    GenericBuilder builder(e, extents, fixed);
    Value sum = builder.sum(part, subscripts, contribution(builder),
                            goesBack ? nullptr : part);
    return {slice.put(e, goesBack ? addReversed(e, part, sum, placement) : sum,
                      whole)};
  };
  return nestLoops(e, counts, target, step)[0];
}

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
    if (isRead(operand) && !isCovered(op, *operand))
      linear.insert(readExplicitly(op, *operand));
  update = matchUpdate(op, 0);

  bool isTransposable = true;
  auto termFor = [&](GenericBuilder &builder, Value element) -> Value {
    Emitter &body = builder.body();
    IRMapping copy = builder.replay(op);
    DenseMap<Value, Value> inner;
    inner[update->term] = Number(
        body,
        builder.read(cotangent, op.getMatchingIndexingMap(init).getResults()));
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
    Value total =
        sumInto(array, op.getMatchingIndexingMap(operand).getResults(),
                op.getMatchingBlockArgument(operand), cotangents.lookup(array));
    cotangents[array] = total;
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
    if (llvm::any_of(inputsOf(op), isSparse))
      return refuse(op, "for sparse operands together with subscripts that are "
                        "not distinct indices");
    Value total =
        scatter(e, op, read, get(array), [&](GenericBuilder &builder) {
          return termFor(builder, read);
        });
    cotangents[array] = total;
  }
  return isTransposable ? success() : refuse(op, "in reverse");
}

} // namespace mlir::loom::derivatives
