// Upstream's canonicalization and CSE, with these differences: the size of an
// array is traced to where it was decided, so that equal sizes are one value,
// two casts that each round are never merged into one, code behind a check
// that always fails is dropped, an empty array is made anew instead of
// reshaped, a slice keeps the dimensions that it had, and atan2(0, 0) is not
// NaN.

#include "dialects/Support/CommonOps.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/MendMath.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"

namespace mlir::loom {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Upstream rewrites truncf(sitofp(x)) as sitofp(x), and the same for uitofp.
constexpr StringLiteral kMergesRoundings = "TruncF";

// What follows a check that always fails never runs. It may be nonsense, such
// as a slice far outside a constant, which no later pass should have to
// survive.
LogicalResult eraseUnreachable(CheckOp check, PatternRewriter &rewriter) {
  Block *block = check->getBlock();
  auto rest = llvm::make_range(std::next(check->getIterator()),
                               std::prev(block->end()));
  if (!matchPattern(check.getCondition(), m_Zero()) || rest.empty() ||
      llvm::any_of(rest, [](Operation &op) {
        return llvm::any_of(op.getResultTypes(), llvm::IsaPred<MemRefType>);
      }))
    return failure();
  if (auto inserts = dyn_cast<scf::InParallelOp>(block->getTerminator()))
    for (Operation &insert :
         llvm::make_early_inc_range(inserts.getYieldingOps()))
      rewriter.eraseOp(&insert);
  Emitter e(check.getLoc(), rewriter);
  e.setInsertionPoint(check);
  while (check->getNextNode() != block->getTerminator()) {
    Operation *op = block->getTerminator()->getPrevNode();
    for (Value result : op->getResults())
      if (!result.use_empty())
        rewriter.replaceAllUsesWith(result, placeholder(e, result.getType()));
    rewriter.eraseOp(op);
  }
  return success();
}

// Upstream's bufferization gives such a result a static size, and then rejects
// its own op because the source has dynamic ones.
LogicalResult foldEmptyCollapse(tensor::CollapseShapeOp op,
                                PatternRewriter &rewriter) {
  if (!llvm::is_contained(op.getSrcType().getShape(), 0))
    return failure();
  Emitter e(op.getLoc(), rewriter);
  e.setInsertionPoint(op);
  Values shape;
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    Expr size = e.index(1);
    for (int64_t d : group)
      size = size * e.dim(op.getSrc(), d);
    shape.push_back(size);
  }
  rewriter.replaceOpWithNewOp<tensor::EmptyOp>(
      op, op.getType(), dynamicSizes(op.getType(), shape));
  return success();
}

// Makes the constant operands of a slice static. Upstream's pattern for that
// drops the leading sizes of 1, whichever ones the slice dropped.
template <typename Op>
LogicalResult foldReducingSlice(Op op, PatternRewriter &rewriter) {
  constexpr bool kExtracts = std::is_same_v<Op, tensor::ExtractSliceOp>;
  Value whole = op->getOperand(kExtracts ? 0 : 1);
  auto type = cast<RankedTensorType>(whole.getType());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets(),
                            sizes = op.getMixedSizes(),
                            strides = op.getMixedStrides();
  if (dropped.none() ||
      (failed(foldDynamicOffsetSizeList(offsets)) &&
       failed(foldDynamicOffsetSizeList(sizes)) &&
       failed(foldDynamicStrideList(strides))) ||
      !verifyInBoundsSlice(type.getShape(), offsets, sizes, strides).isValid)
    return failure();
  SmallVector<int64_t> shape;
  for (auto [d, size] : llvm::enumerate(decomposeMixedValues(sizes).first))
    if (!dropped[d])
      shape.push_back(size);
  if constexpr (kExtracts) {
    Value part = Op::create(rewriter, op.getLoc(), type.clone(shape), whole,
                            offsets, sizes, strides);
    rewriter.replaceOpWithNewOp<tensor::CastOp>(op, op.getType(), part);
  } else {
    Value part = tensor::CastOp::create(rewriter, op.getLoc(),
                                        type.clone(shape), op.getSource());
    rewriter.replaceOpWithNewOp<Op>(op, part, whole, offsets, sizes, strides);
  }
  return success();
}

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    mendMath(module);
    MLIRContext *context = &getContext();
    RewritePatternSet patterns(context);
    for (Dialect *dialect : context->getLoadedDialects())
      dialect->getCanonicalizationPatterns(patterns);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      name.getCanonicalizationPatterns(patterns, context);
    memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
    patterns.add(eraseUnreachable);
    patterns.add(foldEmptyCollapse);
    patterns.add(foldReducingSlice<tensor::ExtractSliceOp>, /*benefit=*/2);
    patterns.add(foldReducingSlice<tensor::InsertSliceOp>, /*benefit=*/2);
    llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
      return pattern->getDebugName().contains(kMergesRoundings);
    });
    FrozenRewritePatternSet frozen(std::move(patterns));

    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Normal);
    // Merging two sizes can decide a check; a third round finds little.
    bool changed = true;
    for (int round = 0; changed && round < 2; ++round) {
      (void)applyPatternsGreedily(module, frozen, config);
      changed = mergeCommonOps(module);
    }
  }
};

} // namespace
} // namespace mlir::loom
