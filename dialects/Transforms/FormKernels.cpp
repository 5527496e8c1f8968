// Rewrites as loom.kernel each linalg.generic whose body can be vectorised and
// whose reductions can be reordered. The others stay, and become plain loops.
//
//   linalg.generic ins(%a : (i, k), %x : (k)) outs(%y : (i)) { y + a * x }
//   =>
//   loom.kernel [%m] over [%n] { loom.reduce addf %y[i], %a[i, k] * %x[k] }

#include "dialects/Support/Combiners.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// The generator keeps sets of loops in a word, and fusion may add to them.
constexpr unsigned kMaxDepths = 32;

bool isVectorizable(Operation &op) {
  auto isComplex = llvm::IsaPred<ComplexType>;
  if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<ShapedType>))
    return false;
  if (isa<linalg::IndexOp, tensor::ExtractOp, BoundOp, arith::SelectOp,
          complex::CreateOp, complex::ReOp, complex::ImOp>(op) ||
      op.hasTrait<OpTrait::ConstantLike>())
    return true;
  return OpTrait::hasElementwiseMappableTraits(&op) &&
         llvm::none_of(op.getOperandTypes(), isComplex) &&
         llvm::none_of(op.getResultTypes(), isComplex);
}

// Whether each element of a result is written by one parallel iteration.
bool coversResult(linalg::GenericOp op, OpOperand &init) {
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  AffineMap map = op.getMatchingIndexingMap(&init);
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::all_of(llvm::zip(map.getResults(), op.getShape(&init)),
                      [&](auto subscript) {
                        auto [expr, size] = subscript;
                        auto loop = dyn_cast<AffineDimExpr>(expr);
                        return loop ? iterators[loop.getPosition()] ==
                                          utils::IteratorType::parallel
                                    : size == 1;
                      });
}

bool canForm(linalg::GenericOp op) {
  return op.hasPureTensorSemantics() &&
         op.getNumReductionLoops() <= kMaxDepths &&
         llvm::all_of(op.getBody()->without_terminator(), isVectorizable) &&
         llvm::all_of(
             op.getDpsInitsMutable(),
             [&](OpOperand &init) { return coversResult(op, init); }) &&
         (op.getNumReductionLoops() == 0 || !matchAccumulation(op, 0).empty());
}

// Upstream's quotient allows for a negative dividend, which hides what it is.
Value subscriptOf(Emitter &e, AffineExpr subscript, ValueRange indices) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(subscript);
  if (binary && subscript.getKind() == AffineExprKind::FloorDiv) {
    auto loop = dyn_cast<AffineDimExpr>(binary.getLHS());
    auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    if (loop && divisor && divisor.getValue() > 0)
      return e(indices[loop.getPosition()]) / divisor.getValue();
  }
  return affine::expandAffineExpr(e, e.getLoc(), subscript, indices, {});
}

Value form(linalg::GenericOp op, unsigned result) {
  Emitter e(op);
  SmallVector<Range, 4> ranges =
      cast<linalg::LinalgOp>(*op).createLoopRanges(e, e.getLoc());
  ArrayRef<AffineExpr> subscripts =
      op.getMatchingIndexingMap(op.getDpsInitOperand(result)).getResults();
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  // With a single term it is a map, which can transpose and fuse freely.
  if (llvm::all_of(reduced, [&](unsigned loop) {
        return isOneInteger(ranges[loop].size);
      }))
    reduced.clear();

  Values sizes, depths;
  for (AffineExpr expr : subscripts) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    sizes.push_back(loop ? e.index(ranges[loop.getPosition()].size)
                         : e.index(1));
  }
  for (unsigned loop : reduced)
    depths.push_back(e.index(ranges[loop].size));
  auto kernel = KernelOp::create(e, op.getResult(result).getType(), sizes,
                                 depths, Value());

  size_t count = sizes.size() + depths.size();
  Block *body = e.createBlock(&kernel.getRegion(), {},
                              SmallVector<Type>(count, e.getIndexType()),
                              SmallVector<Location>(count, e.getLoc()));
  Values indices(op.getNumLoops(), e.index(0));
  for (auto [d, expr] : llvm::enumerate(subscripts))
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      indices[loop.getPosition()] = body->getArgument(d);
  for (auto [d, loop] : llvm::enumerate(reduced))
    indices[loop] = body->getArgument(sizes.size() + d);

  IRMapping mapping;
  for (OpOperand &operand : op->getOpOperands()) {
    Value element = operand.get();
    if (isa<TensorType>(element.getType()))
      element = tensor::ExtractOp::create(
          e, element,
          llvm::map_to_vector(
              op.getMatchingIndexingMap(&operand).getResults(),
              [&](AffineExpr each) { return subscriptOf(e, each, indices); }));
    mapping.map(op.getMatchingBlockArgument(&operand), element);
  }
  SmallVector<Accumulation, 2> steps;
  if (!reduced.empty())
    steps = matchAccumulation(op, result);
  for (Operation &nested : op.getBody()->without_terminator()) {
    const auto *step = llvm::find_if(
        steps, [&](const Accumulation &step) { return step.op == &nested; });
    if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
      mapping.map(index.getResult(), indices[index.getDim()]);
    } else if (step != steps.end()) {
      Value init =
          nested.getOperand(nested.getOperand(0) == step->term ? 1 : 0);
      mapping.map(nested.getResult(0),
                  ReduceOp::create(e, step->combiner, mapping.lookup(init),
                                   mapping.lookupOrDefault(step->term),
                                   ValueRange()));
    } else {
      e.clone(nested, mapping);
    }
  }
  YieldOp::create(e, mapping.lookupOrDefault(
                         op.getBody()->getTerminator()->getOperand(result)));
  return kernel.getResult();
}

struct FormKernelsPass : impl::FormKernelsPassBase<FormKernelsPass> {
  void runOnOperation() override {
    for (linalg::GenericOp op : collect<linalg::GenericOp>(getOperation())) {
      if (!canForm(op))
        continue;
      Values kernels;
      for (unsigned result = 0; result < op.getNumResults(); ++result)
        kernels.push_back(form(op, result));
      replace(op, kernels);
    }
  }
};

} // namespace
} // namespace mlir::loom
