// Upstream's one-shot bufferization, taught the loom ops. Arguments and
// constants are read-only, so an op that would overwrite one gets a copy.

#include "dialects/Support/Copies.h"
#include "dialects/Support/Padding.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"

namespace mlir::loom {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

using namespace bufferization;

MemRefType rowMajor(Type tensor) {
  auto type = cast<ShapedType>(tensor);
  return MemRefType::get(type.getShape(), type.getElementType());
}

MemRefType bufferOf(Operation *op) {
  return rowMajor(op->getResult(0).getType());
}

MemRefType bufferOf(ArgumentOp op) {
  MemRefType type = rowMajor(op.getType());
  if (!op.getStrides())
    return type;
  // A slice of a reversed axis has a negative offset, which cannot be static.
  bool isReversed = llvm::any_of(*op.getStrides(), [](int64_t stride) {
    return stride < 0 && ShapedType::isStatic(stride);
  });
  return MemRefType::Builder(type).setLayout(StridedLayoutAttr::get(
      op.getContext(), isReversed ? ShapedType::kDynamic : 0,
      *op.getStrides()));
}

MemRefType bufferOf(ArrayOp op) {
  MemRefType type = rowMajor(op.getType());
  if (!op.getStrided())
    return type;
  return MemRefType::Builder(type).setLayout(
      StridedLayoutAttr::get(op.getContext(), 0, ShapedType::kDynamic));
}

// The layout that fits both the argument and a row-major copy of it.
MemRefType bufferOf(UpdateOp op) {
  MemRefType type = rowMajor(op.getType());
  std::optional<ArrayRef<int64_t>> actual;
  Operation *source = op.getArgument().getDefiningOp();
  if (isa<ToTensorOp>(source))
    source = source->getOperand(0).getDefiningOp();
  actual = cast<ArgumentOp>(source).getStrides();
  if (!actual)
    return type;
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  for (auto [stride, other] : llvm::zip(strides, *actual))
    if (stride != other)
      stride = ShapedType::kDynamic;
  return MemRefType::Builder(type).setLayout(
      StridedLayoutAttr::get(op.getContext(), 0, strides));
}

// Each of these ops reads its operands and aliases none of them.
template <typename Op>
struct Model : BufferizableOpInterface::ExternalModel<Model<Op>, Op> {
  static constexpr bool kAllocates = llvm::is_one_of<Op, KernelOp, UpdateOp>();

  bool bufferizesToAllocation(Operation *, Value) const { return kAllocates; }
  bool isWritable(Operation *, Value, const AnalysisState &) const {
    return kAllocates;
  }
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }
  AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                      const AnalysisState &) const {
    return {};
  }
  FailureOr<BufferLikeType> getBufferType(Operation *op, Value,
                                          const BufferizationOptions &,
                                          const BufferizationState &,
                                          SmallVector<Value> &) const {
    return cast<BufferLikeType>(bufferOf(cast<Op>(op)));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      MemRefType type = bufferOf(op);
      Value into = memref::AllocOp::create(
          rewriter, op->getLoc(), type, dynamicSizes(type, kernel.getSizes()));
      auto writer =
          KernelOp::create(rewriter, op->getLoc(), Type(), kernel.getSizes(),
                           kernel.getDepths(), into);
      writer.getRegion().takeBody(kernel.getRegion());
      replaceOpWithBufferizedValues(rewriter, op, into);
      return success();
    }
    Values operands(op->getOperands());
    for (Value &operand : operands)
      if (isa<TensorType>(operand.getType()))
        operand = *getBuffer(rewriter, operand, options, state);
    SmallVector<Type> types(op->getResultTypes());
    if (!types.empty() && isa<TensorType>(types[0]))
      types[0] = bufferOf(cast<Op>(op));
    replaceOpWithBufferizedValues(
        rewriter, op, clone(rewriter, op, types, operands)->getResults());
    return success();
  }
};

// Gives each use of a tensor.empty memory of its own. Sharing is for a later
// pass to decide, and would hide which buffer is a result.
void allocateEmpties(ModuleOp module) {
  for (tensor::EmptyOp op : collect<tensor::EmptyOp>(module)) {
    Emitter e(op);
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      e.setInsertionPoint(
          op->getBlock()->findAncestorOpInBlock(*use.getOwner()));
      use.set(AllocTensorOp::create(e, op.getType(), op.getDynamicSizes()));
    }
    op.erase();
  }
}

// Upstream does not know that a linalg body repeats, and would let one run of
// it overwrite a tensor from outside that the next run reads.
void protectCaptures(linalg::GenericOp op) {
  visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
    Value tensor = use->get();
    if (!isa<TensorType>(tensor.getType()) ||
        isa<tensor::ExtractOp, tensor::DimOp>(use->getOwner()))
      return;
    Emitter e(op.getBody()->findAncestorOpInBlock(*use->getOwner()));
    Value buffer = ToBufferOp::create(
        e,
        getMemRefTypeWithFullyDynamicLayout(cast<TensorType>(tensor.getType())),
        tensor, /*read_only=*/true);
    use->set(ToTensorOp::create(e, tensor.getType(), buffer, /*restrict=*/true,
                                /*writable=*/false));
  });
}

struct BufferizePass : impl::BufferizePassBase<BufferizePass> {
  void runOnOperation() override {
    allocateEmpties(getOperation());
    llvm::for_each(collect<KernelOp>(getOperation()), repeatFill);
    llvm::for_each(collect<linalg::GenericOp>(getOperation()), protectCaptures);
    OneShotBufferizationOptions options;
    options.allowReturnAllocsFromLoops = true;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);
    BufferizationState state;
    if (failed(runOneShotModuleBufferize(getOperation(), options, state)))
      return signalPassFailure();
    llvm::for_each(collect<memref::CopyOp>(getOperation()), placePadding);
    llvm::for_each(collect<memref::SubViewOp>(getOperation()), spellOutDrops);
  }
};

template <typename... Ops>
void attachModels(MLIRContext &context) {
  (Ops::template attachInterface<Model<Ops>>(context), ...);
}

} // namespace

void registerBufferizationModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, LoomDialect *) {
    attachModels<KernelOp, ArgumentOp, ConstantOp, PublishOp, UpdateOp, ArrayOp,
                 DeriveOp>(*context);
  });
}

} // namespace mlir::loom
