#include "dialects/Loom/Loom.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::loom;

#include "dialects/Loom/LoomDialect.cpp.inc"
#include "dialects/Loom/LoomEnums.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/Loom/LoomOps.cpp.inc"

namespace {
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void LoomDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/Loom/LoomOps.cpp.inc"
      >();
  addInterfaces<Inliner>();
}

LogicalResult KernelOp::verify() {
  if (static_cast<bool>(getInto()) == static_cast<bool>(getResult()))
    return emitOpError("needs either a result or a memref to write into");
  auto type = cast<ShapedType>(getInto() ? Type(getInto().getType())
                                         : Type(getResult().getType()));
  if (type.getRank() != std::ssize(getSizes()))
    return emitOpError("needs a size for each dimension");
  Block *body = getBody();
  if (body->getNumArguments() != getSizes().size() + getDepths().size() ||
      !llvm::all_of(body->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError("needs an index argument for each size and depth");
  auto yield = body->empty() ? nullptr : dyn_cast<YieldOp>(body->back());
  if (!yield || !yield.getValue() ||
      yield.getValue().getType() != type.getElementType())
    return emitOpError("must yield an element of ") << type;
  return success();
}

void KernelOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &into : getIntoMutable())
    effects.emplace_back(MemoryEffects::Write::get(), &into);
}

LogicalResult KernelOp::reifyResultShapes(OpBuilder &b,
                                          ReifiedRankedShapedTypeDims &shapes) {
  if (!getResult())
    return failure();
  auto &shape = shapes.emplace_back();
  for (auto [size, value] :
       llvm::zip(getResult().getType().getShape(), getSizes()))
    shape.push_back(ShapedType::isDynamic(size)
                        ? OpFoldResult(value)
                        : OpFoldResult(b.getIndexAttr(size)));
  return success();
}

LogicalResult
ArgumentOp::reifyResultShapes(OpBuilder &b,
                              ReifiedRankedShapedTypeDims &shapes) {
  shapes.push_back(getMixedValues(getType().getShape(), getDynamicSizes(), b));
  return success();
}

void DeriveOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &input : getInputsMutable())
    if (isa<MemRefType>(input.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &input);
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

// The end of the range from 0 that `index` counts through, or null.
static OpFoldResult extentOf(Value index) {
  auto counter = dyn_cast<BlockArgument>(index);
  Operation *owner = counter ? counter.getOwner()->getParentOp() : nullptr;
  if (isa_and_nonnull<KernelOp>(owner))
    return owner->getOperand(counter.getArgNumber());
  auto loop = dyn_cast_or_null<LoopLikeOpInterface>(owner);
  if (!loop || loop.getSingleInductionVar() != index)
    return {};
  std::optional<OpFoldResult> start = loop.getSingleLowerBound();
  if (!start || !isConstantIntValue(*start, 0))
    return {};
  return loop.getSingleUpperBound().value_or(nullptr);
}

OpFoldResult BoundOp::fold(FoldAdaptor) {
  if (OpFoldResult extent = extentOf(getIndex());
      extent && isEqualConstantIntOrValue(extent, getSize()))
    return getIndex();
  std::optional<int64_t> index = getConstantIntValue(getIndex());
  std::optional<int64_t> size = getConstantIntValue(getSize());
  if (index && size && *index >= 0 && *index < *size)
    return getIndex();
  return {};
}
