// Upstream's conversions to LLVM's dialect, in one pass, with four changes.
// bf16 becomes i16, since LLVM calls a library even to move one between blocks.
// Memory is accessed in whole bytes and at any alignment. No flag survives that
// would let LLVM assume away a NaN or an overflow. No size goes by the stack.

#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"

namespace mlir::loom {
#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// A constant of a float type that becomes an integer.
struct ConvertStorageConstant : ConvertOpToLLVMPattern<arith::ConstantOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(arith::ConstantOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Type type = getTypeConverter()->convertType(op.getType());
    if (!isa<FloatType>(getElementTypeOrSelf(op.getType())) ||
        type == op.getType())
      return failure();
    Attribute bits;
    if (auto elements = dyn_cast<DenseElementsAttr>(op.getValue()))
      bits = elements.bitcast(getElementTypeOrSelf(type));
    else
      bits = IntegerAttr::get(
          type, cast<FloatAttr>(op.getValue()).getValue().bitcastToAPInt());
    rewriter.replaceOpWithNewOp<LLVM::ConstantOp>(op, type, bits);
    return success();
  }
};

// Upstream copies the sizes to a new place on the stack each time it reads one,
// so a long loop would overflow that.
struct ConvertDim : ConvertOpToLLVMPattern<memref::DimOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::DimOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    MemRefDescriptor descriptor(adaptor.getSource());
    int64_t rank = cast<MemRefType>(op.getSource().getType()).getRank();
    std::optional<int64_t> known = getConstantIntValue(adaptor.getIndex());
    Value size = createIndexAttrConstant(rewriter, loc, getIndexType(), 0);
    for (int64_t d = 0; d < rank; ++d) {
      if (known == d) {
        size = descriptor.size(rewriter, loc, d);
      } else if (!known) {
        Value isAsked = LLVM::ICmpOp::create(
            rewriter, loc, LLVM::ICmpPredicate::eq, adaptor.getIndex(),
            createIndexAttrConstant(rewriter, loc, getIndexType(), d));
        size = LLVM::SelectOp::create(rewriter, loc, isAsked,
                                      descriptor.size(rewriter, loc, d), size);
      }
    }
    rewriter.replaceOp(op, size);
    return success();
  }
};

bool isSubByte(Type type) {
  return type.isInteger() && type.getIntOrFloatBitWidth() < 8;
}

void accessBytes(LLVM::LoadOp op) {
  op.setAlignment(1);
  Type type = op.getType();
  if (!isSubByte(type))
    return;
  Emitter e(op);
  Value byte = load(e, e.getI8Type(), op.getAddr());
  if (type.isInteger(1))
    replace(op,
            {LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::ne, byte,
                                  LLVM::ZeroOp::create(e, byte.getType()))});
  else
    replace(op, {LLVM::TruncOp::create(e, type, byte)});
}

void accessBytes(LLVM::StoreOp op) {
  // A streaming store needs its alignment, which the generated code checks.
  if (!op.getNontemporal())
    op.setAlignment(1);
  Emitter e(op);
  if (isSubByte(op.getValue().getType()))
    op.getValueMutable().set(
        LLVM::ZExtOp::create(e, e.getI8Type(), op.getValue()));
}

void dropAssumptions(Operation *op) {
  if (auto flagged = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    op->setAttr(flagged.getFastmathAttrName(),
                LLVM::FastmathFlagsAttr::get(
                    op->getContext(), flagged.getFastmathAttr().getValue() &
                                          LLVM::FastmathFlags::contract));
  if (auto flagged = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
    flagged.setOverflowFlags(LLVM::IntegerOverflowFlags::none);
  if (auto flagged = dyn_cast<LLVM::ExactFlagInterface>(op))
    flagged.setIsExact(false);
}

struct ConvertToLLVMPass : impl::ConvertToLLVMPassBase<ConvertToLLVMPass> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    ModuleOp module = getOperation();
    LLVMTypeConverter types(context);
    types.addConversion([](Type type) -> std::optional<Type> {
      if (isa<BaseMemRefType>(type) || !getElementTypeOrSelf(type).isBF16())
        return std::nullopt;
      return withElement(type, IntegerType::get(type.getContext(), 16));
    });

    RewritePatternSet patterns(context);
    patterns.add<ConvertStorageConstant, ConvertDim>(types, /*benefit=*/2);
    arith::populateArithToLLVMConversionPatterns(types, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    ub::populateUBToLLVMConversionPatterns(types, patterns);
    populateComplexToLLVMConversionPatterns(types, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
    populateFuncToLLVMConversionPatterns(types, patterns);
    populateMathToLLVMConversionPatterns(types, patterns);
    populateVectorToLLVMConversionPatterns(types, patterns);

    LLVMConversionTarget target(*context);
    target.addLegalOp<ModuleOp, ParallelOp, YieldOp, ContextOp, RequireOp>();
    ConversionConfig config;
    config.allowPatternRollback = false;
    if (failed(
            applyFullConversion(module, target, std::move(patterns), config)))
      return signalPassFailure();
    reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(module));

    for (Operation *op : collect(module)) {
      dropAssumptions(op);
      TypeSwitch<Operation *>(op).Case<LLVM::LoadOp, LLVM::StoreOp>(
          [](auto access) { accessBytes(access); });
    }
  }
};

} // namespace
} // namespace mlir::loom
