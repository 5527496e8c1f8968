// The tangent of a linalg.generic is a generic over the same loops, whose body
// is the tangent of the old one.
//
//   y[i] += a[i, k] * x[k]
//   =>
//   dy[i] += da[i, k] * x[k];  dy[i] += a[i, k] * dx[k]

#include "dialects/Derivatives/Linearizer.h"
#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Support/Rewriting.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom::derivatives {
namespace {

// Spells out, in the order of its loops, an op that reduces in any other way,
// such as a product, or has branches in its body.
Values expandToLoops(Emitter &e, linalg::GenericOp op) {
  Sizes extents = extentsOf(e, op);
  Values counts = getValueOrCreateConstantIndexOp(e, e.getLoc(), extents);
  return nestLoops(
      e, counts, op.getOutputs(), [&](ArrayRef<Value> at, ValueRange carried) {
        auto place = [&](OpOperand &operand) {
          return *affine::expandAffineMap(
              e, e.getLoc(), op.getMatchingIndexingMap(&operand), at);
        };
        IRMapping mapping;
        for (auto [operand, array] :
             llvm::zip(op->getOpOperands(),
                       llvm::to_vector(llvm::concat<Value>(
                           Values(op.getInputs()), Values(carried)))))
          mapping.map(op.getMatchingBlockArgument(&operand),
                      isa<TensorType>(array.getType())
                          ? tensor::ExtractOp::create(e, array, place(operand))
                          : array);
        for (Operation &nested : op.getBody()->without_terminator())
          e.clone(nested, mapping);
        op.walk([&](linalg::IndexOp index) {
          if (index->getParentOfType<linalg::LinalgOp>() != op)
            return;
          Value copy = mapping.lookup(index.getResult());
          mapping.map(index.getResult(), at[index.getDim()]);
          replace(copy.getDefiningOp(), at[index.getDim()]);
        });
        Values next;
        for (auto [init, array, element] :
             llvm::zip(op.getDpsInitsMutable(), carried,
                       op.getBody()->getTerminator()->getOperands()))
          next.push_back(tensor::InsertOp::create(
              e, mapping.lookupOrDefault(element), array, place(init)));
        return next;
      });
}

} // namespace

LogicalResult Linearizer::visit(Emitter &e, linalg::GenericOp op) {
  SetVector<Value> varying = smoothDependents(llvm::filter_to_vector(
      inputsOf(op), [&](Value value) { return lookup(value); }));
  auto results = llvm::filter_to_vector(op->getResults(), [&](Value result) {
    return isInexact(result.getType()) && varying.contains(result);
  });

  if (llvm::any_of(results, [&](OpResult result) {
        return !matchUpdate(op, result.getResultNumber());
      })) {
    if (llvm::any_of(op->getOperands(), isSparse))
      return refuse(op, "for sparse operands, unless it reduces by a sum, a "
                        "maximum or a minimum");
    Operation *end = &*e.getInsertionPoint();
    Values expanded = expandToLoops(e, op);
    Block::iterator begin = std::next(op->getIterator());
    replace(op, expanded);
    return run(begin, end->getIterator());
  }

  for (OpResult result : results) {
    OpOperand &init = *op.getDpsInitOperand(result.getResultNumber());
    Update update = *matchUpdate(op, result.getResultNumber());
    FailureOr<Value> tangent =
        update.step && !update.isSum()
            ? linearizeExtreme(e, op, init, update)
            : sumTangents(e, op, init, update.term,
                          update.step ? lookup(init.get()) : nullptr);
    if (failed(tangent))
      return failure();
    set(result, *tangent);
  }
  return success();
}

FailureOr<Value> Linearizer::sumTangents(Emitter &e, linalg::GenericOp op,
                                         OpOperand &init, Value term,
                                         Value start, Formula filter) {
  // Null stands for all that the body uses from outside.
  SmallVector<OpOperand *> sources{nullptr};
  for (OpOperand &operand : op->getOpOperands())
    if (isa<TensorType>(operand.get().getType()) && lookup(operand.get()) &&
        op.payloadUsesValueFromOperand(&operand))
      sources.push_back(&operand);
  // One at a time, the factors of a contraction give contractions.
  size_t together = op.getNumReductionLoops() > 0 ? 1 : sources.size();

  Sizes extents = extentsOf(e, op);
  for (size_t first = 0; first < sources.size(); first += together) {
    GenericBuilder builder(e, extents);
    IRMapping copy = builder.replay(op);
    Linearizer inner(first == 0 ? this : nullptr);
    for (OpOperand *source : ArrayRef(sources).slice(first, together))
      if (source)
        inner.set(
            copy.lookup(op.getMatchingBlockArgument(source)),
            builder.read(lookup(source->get()), subscriptsOf(op, *source)));
    if (failed(inner.run(builder.block())))
      return failure();
    Number tangent(builder.body(), inner.lookup(copy.lookupOrDefault(term)));
    if (tangent)
      start = builder.sum(
          op.getTiedOpResult(&init), subscriptsOf(op, init),
          filter ? tangent.where(filter(builder, copy)) : tangent, start);
  }
  return start;
}

} // namespace mlir::loom::derivatives
