// Where subscripts overlap, as in a convolution or a gather, the loops that
// make them do so run in order, around a generic on a slice.
//
//   gx[n, 2 * o + k, c] += gy[n, o] * w[k, c]
//   =>
//   for k: gx[:, k::2, :][n, o, c] += gy[n, o] * w[k, c]

#include "dialects/Derivatives/Scatter.h"

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Dependence.h"

namespace mlir::loom::derivatives {
namespace {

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

Value scatterOver(Emitter &e, linalg::GenericOp op, const Sizes &extents,
                  tensor::ExtractOp read, Value target,
                  Contribution contribution) {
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

// An array along `loops`, of the terms summed over the other loops.
Value gatherTerms(Emitter &e, const Sizes &extents, Subscripts loops,
                  Contribution contribution) {
  GenericBuilder builder(e, extents);
  Value term = contribution(builder);
  Sizes shape = llvm::map_to_vector(loops, [&](AffineExpr loop) {
    return extents[cast<AffineDimExpr>(loop).getPosition()];
  });
  return builder.sum(tensor::EmptyOp::create(e, shape, term.getType()), loops,
                     term);
}

} // namespace

Value scatter(Emitter &e, linalg::GenericOp op, tensor::ExtractOp read,
              Value target, Contribution contribution) {
  Sizes extents = extentsOf(e, op);
  if (llvm::none_of(inputsOf(op), isSparse))
    return scatterOver(e, op, extents, read, target, contribution);

  // A sparse tensor cannot be sliced, so its terms are computed beforehand.
  SmallVector<AffineExpr> moving;
  Sizes rest(extents.size(), e.getIndexAttr(1));
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (llvm::any_of(slopesOf(op, read.getIndices(), loop),
                     [](Slope slope) { return slope != 0; })) {
      moving.push_back(e.getAffineDimExpr(loop));
      rest[loop] = extent;
    }
  Value terms = gatherTerms(e, extents, moving, contribution);
  return scatterOver(e, op, rest, read, target, [&](GenericBuilder &builder) {
    return builder.read(terms, moving);
  });
}

Value scatterOnDiagonal(Emitter &e, linalg::GenericOp op, OpOperand &operand,
                        Contribution contribution) {
  Subscripts subscripts = subscriptsOf(op, operand);
  if (llvm::any_of(subscripts, llvm::IsaPred<AffineBinaryOpExpr>))
    return nullptr;
  GenericBuilder builder(e, e.shape(operand.get()));
  Emitter &body = builder.body();
  SmallVector<AffineExpr> loops, axes;
  Expr isRead = body.boolean(true);
  for (auto [axis, expr] : llvm::enumerate(subscripts)) {
    Expr index = body(builder.index(axis));
    size_t first = llvm::find(subscripts, expr) - subscripts.begin();
    if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
      isRead = isRead & equal(index, constant.getValue());
    } else if (first < axis) {
      isRead = isRead & equal(index, body(builder.index(first)));
    } else {
      loops.push_back(expr);
      axes.push_back(e.getAffineDimExpr(axis));
    }
  }
  Value terms = gatherTerms(e, extentsOf(e, op), loops, contribution);
  return builder.sum(operand.get(), identityOn(operand.get()),
                     Number(body, builder.read(terms, axes)).where(isRead));
}

} // namespace mlir::loom::derivatives
