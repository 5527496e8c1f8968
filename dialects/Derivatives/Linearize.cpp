// Forward differentiation. The function gets its own results as arguments, so
// that what a tangent needs of them is not computed again.
//
//   f(%x) { %y = exp(%x) }  =>  f(%x, %y, %dx) { %dx * %y }

#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Linearizer.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_LINEARIZEPASS
#include "dialects/Derivatives/Passes.h.inc"

Value Linearizer::lookup(Value value) const {
  Value tangent = tangents.lookup(value);
  return tangent || !outer ? tangent : outer->lookup(value);
}

Value Linearizer::orZeros(Emitter &e, Value value) const {
  if (Value tangent = lookup(value))
    return tangent;
  if (value.getDefiningOp<tensor::EmptyOp>() && !isSparse(value))
    return emptyLike(e, value, widened(getElementTypeOrSelf(value)));
  return zerosLike(e, value);
}

LogicalResult Linearizer::run(Block::iterator begin, Block::iterator end) {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end))))
    if (llvm::any_of(op->getResultTypes(), isInexact) && failed(visit(op)))
      return failure();
  return success();
}

LogicalResult Linearizer::visit(Operation *op) {
  auto tangentOf = [&](Value value) { return lookup(value); };
  if (llvm::none_of(inputsOf(op), tangentOf) && !isa<arith::BitcastOp>(op))
    return success();
  Emitter e(op);
  e.setInsertionPointAfter(op);
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return visit(e, generic);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return visit(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return visit(branch);
  if (auto sparse = dyn_cast<WithValuesOp>(op)) {
    if (Value values = lookup(sparse.getValues()))
      set(sparse, withValues(e, sparse, values));
    return success();
  }
  if (isConversion(op)) {
    Value source = lookup(op->getOperand(0));
    GenericBuilder builder(e, e.shape(source));
    Subscripts all = identityOn(source);
    set(op->getResult(0),
        builder.sum(op->getResult(0), all, builder.read(source, all)));
    return success();
  }
  bool givesTensor = isa<TensorType>(op->getResult(0).getType());
  if (isa<tensor::CastOp, tensor::ExtractOp, tensor::InsertOp,
          tensor::ExtractSliceOp, tensor::InsertSliceOp,
          tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp,
          tensor::FromElementsOp, ValuesOp>(op) ||
      (givesTensor && isa<arith::SelectOp>(op))) {
    visitRearrangement(e, op);
    return success();
  }
  if (givesTensor || op->getNumRegions() > 0 || isa<func::CallOp>(op))
    return refuse(op);
  for (OpResult result : op->getResults()) {
    FailureOr<Value> tangent = linearizeScalar(e, result, tangentOf);
    if (failed(tangent))
      return refuse(op);
    set(result, *tangent);
  }
  return success();
}

// An op that only moves elements moves their tangents in the same way.
void Linearizer::visitRearrangement(Emitter &e, Operation *op) {
  IRMapping mapping;
  for (Value operand : op->getOperands())
    if (isInexact(operand.getType()))
      mapping.map(operand, orZeros(e, operand));
  Value tangent = e.clone(*op, mapping)->getResult(0);
  tangent.setType(widened(tangent.getType()));
  set(op->getResult(0), tangent);
}

// The loop carries the tangents as well.
LogicalResult Linearizer::visit(scf::ForOp loop) {
  if (std::optional<LogicalResult> outcome = linearizeScatteredExtreme(loop))
    return *outcome;
  SetVector<Value> varying = smoothDependents(llvm::filter_to_vector(
      inputsOf(loop), [&](Value value) { return lookup(value); }));
  Emitter e(loop);
  SmallVector<unsigned> positions;
  Values starts;
  for (auto [i, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    if (isInexact(carried.getType()) && varying.contains(carried)) {
      positions.push_back(i);
      starts.push_back(orZeros(e, loop.getInitArgs()[i]));
    }

  unsigned count = loop.getNumResults();
  IRRewriter rewriter(e);
  loop = cast<scf::ForOp>(
      **loop.replaceWithAdditionalIterOperands(rewriter, starts, false));
  for (auto [added, i] : llvm::enumerate(positions)) {
    set(loop.getRegionIterArg(i), loop.getRegionIterArg(count + added));
    set(loop.getResult(i), loop.getResult(count + added));
  }
  if (failed(run(*loop.getBody())))
    return failure();
  Operation *yield = loop.getBody()->getTerminator();
  e.setInsertionPoint(yield);
  for (auto [added, i] : llvm::enumerate(positions))
    yield->setOperand(count + added, orZeros(e, yield->getOperand(i)));
  return success();
}

LogicalResult Linearizer::visit(scf::IfOp branch) {
  if (failed(run(*branch.thenBlock())) || failed(run(*branch.elseBlock())))
    return failure();
  std::array yields{branch.thenYield(), branch.elseYield()};
  unsigned count = branch.getNumResults();
  SmallVector<unsigned> positions;
  for (unsigned i = 0; i < count; ++i) {
    if (!lookup(yields[0].getOperand(i)) && !lookup(yields[1].getOperand(i)))
      continue;
    positions.push_back(i);
    for (scf::YieldOp yield : yields) {
      Emitter e(yield);
      yield.getResultsMutable().append(orZeros(e, yield.getOperand(i)));
    }
  }
  Emitter e(branch);
  auto both = scf::IfOp::create(e, yields[0].getOperandTypes(),
                                branch.getCondition(), false, false);
  both.getThenRegion().takeBody(branch.getThenRegion());
  both.getElseRegion().takeBody(branch.getElseRegion());
  replace(branch, both.getResults().take_front(count));
  for (auto [added, i] : llvm::enumerate(positions))
    set(both.getResult(i), both.getResult(count + added));
  return success();
}

// Where it saves work, reads a result from the caller instead.
static void reuse(Value computed, Value given) {
  Operation *op = computed.getDefiningOp();
  if (op && op->getNumOperands() > 0 && !isSparse(computed))
    computed.replaceUsesWithIf(given, [](OpOperand &use) {
      return !isa<tensor::DimOp>(use.getOwner());
    });
}

LogicalResult linearize(func::FuncOp function, ArrayRef<unsigned> wrt) {
  for (unsigned i = 0; i < function.getNumArguments(); ++i)
    function.removeArgAttr(i, kTangentOf);
  Values given;
  for (Result result : resultsOf(function))
    given.push_back(
        addArgument(function, result.value.getType(), result.attributes));

  Linearizer linearizer;
  Emitter e(&function.front().front());
  for (unsigned position : wrt) {
    Value argument = function.getArgument(position);
    if (!isInexact(argument.getType()) || isSparse(argument))
      return emitError(function.getLoc())
             << "argument " << position << " has the type "
             << argument.getType() << ", but only dense floats can vary";
    Value tangent = addArgument(
        function, argument.getType(),
        e.getDictionaryAttr({{kTangentOf, e.getI64IntegerAttr(position)}}));
    tangent = convertAll(e, tangent, widened(getElementTypeOrSelf(tangent)));
    linearizer.set(argument, add(e, linearizer.lookup(argument), tangent));
  }
  if (failed(linearizer.run(function.front())))
    return failure();

  e.setInsertionPoint(returnOf(function));
  SmallVector<Result> results = resultsOf(function), tangents;
  for (auto [value, attributes] : results) {
    if (!isInexact(value.getType()) || isSparse(value))
      continue;
    Value tangent = linearizer.lookup(value);
    tangents.push_back({convertAll(e, tangent ? tangent : zerosLike(e, value),
                                   getElementTypeOrSelf(value))});
  }
  setResults(function, tangents);
  for (auto [result, argument] : llvm::zip(results, given))
    reuse(result.value, argument);
  return success();
}

namespace {

struct LinearizePass : impl::LinearizePassBase<LinearizePass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation(), wrt);
    if (!function || failed(linearize(function, wrt)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::loom::derivatives
