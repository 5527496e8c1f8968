// Picks the way in which each result of a generic is computed, and whether an
// intermediate with a dense type stays sparse.

#include "dialects/Sparse/Results.h"
#include "dialects/Sparse/SplitTensors.h"
#include "dialects/Support/Combiners.h"

namespace mlir::loom {
namespace {

// The term that leaves a result as it is, or null if that is zero.
Attribute ignoredBy(Emitter &e, const Step &step) {
  Attribute ignored;
  if (step.combiner && *step.combiner != Combiner::addf)
    matchPattern(neutral(e, *step.combiner, step.term.getType()),
                 m_Constant(&ignored));
  return ignored;
}

bool isSum(const Step &step) {
  return !step.combiner ||
         llvm::is_contained({Combiner::addf, Combiner::addi, Combiner::ori},
                            *step.combiner);
}

// Whether every user of a tensor with a dense type can take a sparse one.
bool takesSparse(Value tensor) {
  return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto generic = dyn_cast<linalg::GenericOp>(user))
      return generic.isDpsInput(&use) &&
             !user->getParentOfType<linalg::GenericOp>();
    if (isa<tensor::CastOp>(user))
      return takesSparse(user->getResult(0));
    return isa<tensor::DimOp, tensor::ExtractOp, sparse_tensor::ConvertOp>(
        user);
  });
}

bool isFilledWithZeros(Value tensor) {
  auto fill = tensor.getDefiningOp<linalg::GenericOp>();
  return fill && fill.getNumReductionLoops() == 0 &&
         einloom::Zeros(fill, {}).isZero(
             fill.getBody()->getTerminator()->getOperand(
                 cast<OpResult>(tensor).getResultNumber()));
}

bool staysSparse(const SplitTensors &split, const Goal &goal, Value result,
                 Value init) {
  if (goal.support.isEverywhere())
    return false;
  LoopList kept = among(goal.kept, goal.sparseLoops());
  if (isSparse(result.getType()))
    return (goal.support.empty() || !kept.empty()) &&
           (isSum(goal.step) || split.tensors.at(init).isEmpty);
  if (!takesSparse(result))
    return false;
  return !goal.step.combiner ||
         (isSum(goal.step) && kept.size() >= 2 && isFilledWithZeros(init));
}

bool lowerResult(Emitter &e, SplitTensors &split, linalg::GenericOp op,
                 OpResult result);

// Combines the sparse tensor that a reduction starts from with its `sum`.
void addInit(Emitter &e, SplitTensors &split, Combiner combiner, Value init,
             const Stored &sum, Value result) {
  auto type = cast<RankedTensorType>(result.getType());
  auto stand = UnrealizedConversionCastOp::create(e, type, ValueRange());
  split.tensors[stand.getResult(0)] = sum;
  AffineMap identity = e.getMultiDimIdentityMap(type.getRank());
  auto both = linalg::GenericOp::create(
      e, TypeRange(type), stand.getResults(), init,
      ArrayRef{identity, identity},
      SmallVector(type.getRank(), utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange terms) {
        linalg::YieldOp::create(e, combine(e, combiner, terms[1], terms[0]));
      });
  split.replaced.append({stand, both});
  lowerResult(e, split, both, both->getResult(0));
  split.define(result, split.tensors.at(both.getResult(0)));
}

// Fails if the result needs a visit to every point.
bool lowerResult(Emitter &e, SplitTensors &split, linalg::GenericOp op,
                 OpResult result) {
  Formula formula(e, op, split.tensors);
  unsigned position = result.getResultNumber();
  std::optional<Step> step = formula.stepOf(position);
  if (!step)
    return false;
  Goal goal{formula, *step, formula.keptBy(position),
            formula.supportOf(step->term, ignoredBy(e, *step))};
  Value init = op.getDpsInits()[position];
  std::optional<Format> format = Format::of(result.getType());
  // A zero changes nothing, by any combiner, in a result that starts at zero.
  bool ignoresZeros = step->combiner && format &&
                      split.tensors.at(init).isEmpty &&
                      formula.background().isZero(step->term);
  if (ignoresZeros)
    goal.support = formula.supportOf(step->term);

  if (staysSparse(split, goal, result, init)) {
    Stored sum = goal.support.empty() ? emptyLike(e, result.getType(),
                                                  formula.extentsOf(goal.kept))
                                      : computeSparse(e, goal, format);
    // A bare tensor.empty has no zeros for sparse_tensor.reduce to start at.
    bool hasZeros = ignoresZeros || !init.getDefiningOp<tensor::EmptyOp>();
    if (step->combiner && split.isStored(init) &&
        (!split.tensors.at(init).isEmpty || (hasZeros && !isSum(*step))))
      addInit(e, split, *step->combiner, init, sum, result);
    else
      split.define(result, sum);
    return true;
  }
  Value dense;
  if (step->combiner && (!formula.inputs.empty() || goal.support.empty()))
    dense = reduceToDense(e, goal, split.denseOf(e, init));
  if (dense)
    split.defineDense(e, result, dense);
  return static_cast<bool>(dense);
}

} // namespace

LogicalResult lowerGeneric(Emitter &e, SplitTensors &split,
                           linalg::GenericOp op) {
  Formula formula(e, op, split.tensors);
  if (formula.inputs.size() > Formula::kMaxInputs)
    return emitError(op.getLoc())
           << "one op may read at most " << Formula::kMaxInputs
           << " sparse operands: compute it in several steps";
  split.replaced.push_back(op);
  Values everywhere;
  for (OpResult result : op->getResults()) {
    if (lowerResult(e, split, op, result))
      continue;
    if (everywhere.empty())
      everywhere = visitEverywhere(
          e, formula, llvm::map_to_vector(op.getDpsInits(), [&](Value init) {
            return split.denseOf(e, init);
          }));
    unsigned position = result.getResultNumber();
    Value mask;
    if (isSparse(result.getType()))
      mask = findStored(e, formula, result,
                        split.tensors.at(op.getDpsInits()[position]));
    split.defineDense(e, result, everywhere[position], mask);
  }
  return success();
}

} // namespace mlir::loom
