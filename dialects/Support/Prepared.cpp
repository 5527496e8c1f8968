#include "dialects/Support/Prepared.h"

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Signature.h"

namespace mlir::loom {

// Every kernel asks, so an unbounded search would take quadratic time. Real
// chains, such as a table of positions, have a fraction of this.
static constexpr size_t kMaxSearchedValues = 256;

static void addInputs(Operation *op, SetVector<Value> &values) {
  values.insert_range(op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), values);
}

std::optional<int64_t> constantBytes(ValueRange values) {
  SetVector<Value> needed(values.begin(), values.end());
  for (size_t i = 0; i < needed.size(); ++i) {
    Operation *op = needed[i].getDefiningOp();
    if (!op || needed.size() > kMaxSearchedValues ||
        isa<ArgumentOp, SizeOp, InPlaceOp, PatternOp, ArrayOp>(op))
      return std::nullopt;
    addInputs(op, needed);
  }
  int64_t bytes = 0;
  for (Value value : needed) {
    Operation *op = value.getDefiningOp();
    if (!isMemoryEffectFree(op) || op->walk([](BoundOp) {
                                       return WalkResult::interrupt();
                                     }).wasInterrupted())
      return std::nullopt;
    // A computed offset or size has a check, which only a call runs.
    if (value.getType().isIndex() &&
        !isa<arith::ConstantOp, memref::ExtractAlignedPointerAsIndexOp>(op))
      return std::nullopt;
    auto type = dyn_cast<ShapedType>(value.getType());
    if (type && !type.hasStaticShape())
      return std::nullopt;
    if (type && isa<arith::ConstantOp, ConstantOp>(op))
      bytes += type.getNumElements() * bytesOf(type.getElementType());
  }
  return bytes;
}

bool isInPrepare(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  return function ? function.getName() == attr::kPrepare
                  : isInPrepare(op->getParentOp());
}

int64_t reservePrepared(Operation *within, int64_t bytes) {
  auto module = within->getParentOfType<ModuleOp>();
  auto used = module->getAttrOfType<IntegerAttr>(attr::kPreparedBytes);
  int64_t offset = used ? used.getInt() : 0;
  module->setAttr(attr::kPreparedBytes, Builder(module).getI64IntegerAttr(
                                            offset + std::max(bytes, 1L)));
  return offset;
}

static Operation *endOfPrepare(ModuleOp module) {
  if (auto function = module.lookupSymbol<func::FuncOp>(attr::kPrepare))
    return function.front().getTerminator();
  Emitter e(module.getLoc(), OpBuilder::atBlockEnd(module.getBody()));
  auto function =
      func::FuncOp::create(e, attr::kPrepare, e.getFunctionType({}, {}));
  e.setInsertionPointToStart(function.addEntryBlock());
  return func::ReturnOp::create(e);
}

static Operation *cloneWithInputs(OpBuilder &b, Operation *op,
                                  IRMapping &copies) {
  SetVector<Value> inputs;
  addInputs(op, inputs);
  for (Value input : inputs)
    if (!copies.contains(input))
      cloneWithInputs(b, input.getDefiningOp(), copies);
  return b.clone(*op, copies);
}

Operation *cloneIntoPrepare(Operation *op, IRMapping &copies) {
  OpBuilder b(endOfPrepare(op->getParentOfType<ModuleOp>()));
  return cloneWithInputs(b, op, copies);
}

} // namespace mlir::loom
