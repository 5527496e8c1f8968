// Refuses, with its location, what is valid MLIR but not a program that the
// later passes can compile. They then need no error paths of their own.

#include "dialects/Builders/ElementTypes.h"
#include "dialects/Sparse/Format.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::loom {
#define GEN_PASS_DEF_VALIDATEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

namespace abi = einloom::abi;

// A sparse constant is written out in full.
constexpr int64_t kMaxSparseElements = int64_t{1} << 26;

bool isSupported(Operation *op) {
  return isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp,
             CheckOp, BoundOp, StoredOp, KeepOp, ValuesOp, WithValuesOp>(op) ||
         isa<sparse_tensor::AssembleOp, sparse_tensor::BinaryOp,
             sparse_tensor::ConvertOp, sparse_tensor::LoadOp,
             sparse_tensor::NumberOfEntriesOp, sparse_tensor::ReduceOp,
             sparse_tensor::SelectOp, sparse_tensor::UnaryOp,
             sparse_tensor::YieldOp>(op) ||
         llvm::is_contained({"arith", "cf", "complex", "func", "linalg", "math",
                             "scf", "tensor"},
                            op->getName().getDialectNamespace());
}

class Validator {
public:
  LogicalResult visit(Operation *op) {
    if (!isSupported(op) &&
        isa_and_nonnull<sparse_tensor::SparseTensorDialect>(op->getDialect()))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' is not supported: compute with "
             << "linalg on sparse tensors, and change formats with "
                "sparse_tensor.convert";
    if (isa<StoredOp, KeepOp, sparse_tensor::BinaryOp, sparse_tensor::ReduceOp,
            sparse_tensor::SelectOp, sparse_tensor::UnaryOp>(op) &&
        !isa<linalg::GenericOp>(op->getParentOp()))
      return emitError(op->getLoc())
             << "'" << op->getName()
             << "' belongs in the body of a linalg.generic";
    if (!isSupported(op))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' is not supported: a program is made "
             << "of func, linalg, tensor, arith, math, complex, scf and cf";
    SmallVector<Type> types(op->getResultTypes());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(types, block.getArgumentTypes());
    for (Type type : types)
      if (seen.insert(type).second && failed(checkType(op->getLoc(), type)))
        return failure();
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<func::FuncOp, arith::ConstantOp, arith::TruncFOp>(
            [&](auto known) { return check(known); })
        .Default(success());
  }

private:
  static LogicalResult checkType(Location loc, Type type) {
    auto refuse = [&] { return emitError(loc) << "the type " << type; };
    if (isa<BaseMemRefType, VectorType, UnrankedTensorType>(type))
      return refuse() << " is not supported: arrays are ranked tensors";
    if (isa<FunctionType>(type))
      return success();
    Type element = getElementTypeOrSelf(type);
    if (isa<IntegerType>(element) && !element.isSignlessInteger())
      return refuse() << " is not supported: integers are signless, and "
                      << "loom.dtype gives an argument or result its sign";
    auto tensor = dyn_cast<RankedTensorType>(type);
    bool isScalarInteger = !tensor && element.isInteger() &&
                           element.getIntOrFloatBitWidth() - 1 < 64;
    if (!isScalarInteger && !einloom::toDType(element))
      return refuse() << " has an unsupported element type";
    if (!tensor)
      return success();
    if (tensor.getEncoding() && !Format::of(tensor))
      return refuse()
             << " has an encoding that is not supported: the levels of "
             << "a sparse tensor are dense, compressed, or those of COO, "
             << "and blocks are dense";
    if (tensor.getRank() > abi::kMaxRank)
      return refuse() << " has more than " << abi::kMaxRank << " dimensions";
    int64_t count = 1;
    for (int64_t size : tensor.getShape())
      if (size > 0 && !tensor.getEncoding() &&
          llvm::MulOverflow(count, size, count))
        return refuse() << " has more elements than 63 bits can count";
    return success();
  }

  static LogicalResult checkOperand(func::FuncOp op, const Twine &what,
                                    Type type, Attribute dtype) {
    Type element = getElementTypeOrSelf(type);
    if (!einloom::toDType(element))
      return emitError(op.getLoc())
             << what << " has the unsupported element type " << element;
    if (!dtype)
      return success();
    auto name = dyn_cast<StringAttr>(dtype);
    const abi::ElementType *known =
        name ? abi::findElementType(name.getValue()) : nullptr;
    if (!known || known->mlir != einloom::toDType(element)->mlir)
      return emitError(op.getLoc())
             << what << " has loom.dtype = " << dtype
             << ", which does not name a type that is stored as " << element;
    return success();
  }

  static LogicalResult check(func::FuncOp op) {
    if (op.isDeclaration()) {
      if (op.symbolKnownUseEmpty(op->getParentOp()))
        return success();
      return emitError(op.getLoc()) << "@" << op.getName() << " has no body";
    }
    if (!op.isPublic())
      return success();
    if (op.getName().contains('\0'))
      return emitError(op.getLoc()) << "a function's name cannot hold a NUL";
    for (auto [i, type] : llvm::enumerate(op.getArgumentTypes())) {
      if (failed(checkOperand(op, "argument " + Twine(i), type,
                              op.getArgAttr(i, attr::kDType))))
        return failure();
      Attribute attribute = op.getArgAttr(i, attr::kStrides);
      auto strides = dyn_cast_or_null<DenseI64ArrayAttr>(attribute);
      auto tensor = dyn_cast<RankedTensorType>(type);
      if (attribute &&
          (!strides || !tensor || strides.size() != tensor.getRank()))
        return emitError(op.getLoc())
               << "argument " << i << " needs one stride for each dimension";
    }
    for (auto [i, type] : llvm::enumerate(op.getResultTypes()))
      if (failed(checkOperand(op, "result " + Twine(i), type,
                              op.getResultAttr(i, attr::kDType))))
        return failure();
    return success();
  }

  static LogicalResult check(arith::ConstantOp op) {
    auto type = dyn_cast<ShapedType>(op.getType());
    if (!type || isa<DenseIntOrFPElementsAttr>(op.getValue()))
      return success();
    if (isa<SparseElementsAttr>(op.getValue())) {
      if (staysSparse(op) || type.getNumElements() <= kMaxSparseElements)
        return success();
      return emitError(op.getLoc())
             << "a sparse<...> constant may have at most " << kMaxSparseElements
             << " elements, unless its type has a sparse encoding";
    }
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    if (!resource)
      return emitError(op.getLoc()) << "a constant must be dense<...>, "
                                       "sparse<...> or dense_resource<...>";
    uint64_t bytes = llvm::SaturatingMultiply<uint64_t>(
        type.getNumElements(), bytesOf(type.getElementType()));
    if (resource.getData().size() != bytes)
      return emitError(op.getLoc())
             << "the resource '" << resource.getRawHandle().getKey()
             << "' holds " << resource.getData().size() << " bytes, but "
             << type << " needs " << bytes;
    return success();
  }

  static LogicalResult check(arith::TruncFOp op) {
    if (op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return emitError(op.getLoc())
             << "the only supported rounding is to_nearest_even";
    op.removeRoundingmodeAttr();
    return success();
  }

  DenseSet<Type> seen;
};

struct ValidatePass : impl::ValidatePassBase<ValidatePass> {
  void runOnOperation() override {
    Validator validator;
    for (Operation &op : getOperation().getOps()) {
      if (!isa<func::FuncOp>(op)) {
        emitError(op.getLoc())
            << "a module may hold only func.func, but holds '" << op.getName()
            << "'";
        return signalPassFailure();
      }
      auto visit = [&](Operation *nested) -> WalkResult {
        return validator.visit(nested);
      };
      if (op.walk<WalkOrder::PreOrder>(visit).wasInterrupted())
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace mlir::loom
