#include "dialects/Support/Rewriting.h"

#include "dialects/Loom/Loom.h"

namespace mlir::loom {

void replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

void replaceWithCast(Emitter &e, Value old, Value value) {
  old.replaceAllUsesWith(isa<TensorType>(old.getType())
                             ? e.fold<tensor::CastOp>(old.getType(), value)
                             : e.fold<memref::CastOp>(old.getType(), value));
}

Value placeholder(Emitter &e, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return e.zero(type);
  return tensor::EmptyOp::create(
      e, tensor, Values(tensor.getNumDynamicDims(), e.index(0)));
}

// Arithmetic on scalars, and reading a scalar argument.
static bool isHoistable(Operation *op) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return extract.getIndices().empty();
  if (auto argument = dyn_cast<ArgumentOp>(op))
    return argument.getType().getRank() == 0;
  return isa<SizeOp, PatternOp>(op) ||
         (isa<arith::ArithDialect>(op->getDialect()) &&
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>));
}

bool hoistBefore(ValueRange values, Operation *point) {
  SetVector<Operation *> needed;
  auto need = [&](ValueRange operands) {
    for (Value value : operands) {
      Operation *op = value.getDefiningOp();
      if (op && op->getBlock() == point->getBlock() &&
          !op->isBeforeInBlock(point))
        needed.insert(op);
    }
  };
  need(values);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i] == point || !isHoistable(needed[i]))
      return false;
    need(needed[i]->getOperands());
  }
  SmallVector<Operation *> ops = llvm::to_vector(needed);
  llvm::sort(ops,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : ops)
    op->moveBefore(point);
  return true;
}

Values dynamicSizes(ShapedType type, ValueRange shape) {
  Values sizes;
  for (auto [size, value] : llvm::zip(type.getShape(), shape))
    if (ShapedType::isDynamic(size))
      sizes.push_back(value);
  return sizes;
}

std::string withPosition(const Twine &message, Location loc) {
  auto position = loc->findInstanceOf<FileLineColLoc>();
  if (!position)
    return message.str();
  return llvm::formatv("{0} (at {1}:{2}:{3})", message.str(),
                       position.getFilename().getValue(), position.getLine(),
                       position.getColumn());
}

} // namespace mlir::loom
