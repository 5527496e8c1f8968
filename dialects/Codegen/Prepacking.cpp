#include "dialects/Codegen/Prepacking.h"

#include "dialects/Support/Parallel.h"
#include "dialects/Support/Prepared.h"

namespace mlir::loom {

// The bytes of the packed columns over those of the constants that they come
// from, or infinity if they cannot be packed once.
static double growthOf(const Space &space) {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  const Nest &nest = space.nest;
  // What the compiler runs is run once already.
  if (plan.rhs.empty() || isInPrepare(e.getInsertionBlock()->getParentOp()) ||
      !space.extent(kColumn).constant() || space.extent(kDepth).constant() < 1)
    return HUGE_VAL;
  Values inputs;
  for (Value value : nest.needs(plan.rhs)) {
    const Access *read = nest.sourceOf(value);
    if ((nest.loopsOf(value) & setOf(plan.axes[kBatch])) ||
        value.getDefiningOp<BoundOp>())
      return HUGE_VAL;
    if (read && read->memref)
      inputs.push_back(read->pointer);
    if (read)
      for (const Size &stride : llvm::concat<const Size>(
               read->strides, llvm::make_second_range(read->indirect)))
        inputs.push_back(stride.emit(e));
    else
      llvm::copy_if(value.getDefiningOp()->getOperands(),
                    std::back_inserter(inputs),
                    [&](Value operand) { return !nest.contains(operand); });
  }
  int64_t elements = *(space.extent(kColumn) * space.extent(kDepth)).constant();
  int64_t packed = elements * bytesOf(plan.rhs[0].getType()) / plan.group();
  std::optional<int64_t> bytes = constantBytes(inputs);
  return bytes > 0 ? static_cast<double>(packed) / static_cast<double>(*bytes)
                   : HUGE_VAL;
}

bool canPackOnce(const Space &space) { return growthOf(space) <= 2; }

bool packsOnceAtNoCost(const Space &space) { return growthOf(space) <= 1; }

Value packOnce(const Space &space, const Panels &rhs) {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  Expr blocks = ceilDiv(space.extent(kDepth), plan.depthBlock);
  int64_t bytes = *blocks.constant() * rhs.bytes();
  Value memory = addressOf(
      e, ConstantOp::create(
             e, MemRefType::get(bytes, e.getI8Type()),
             reservePrepared(e.getInsertionBlock()->getParentOp(), bytes),
             /*prepared=*/true));
  auto pack = [&](Expr block, Value) {
    Expr begin = block * plan.depthBlock;
    rhs.at(advance(e, memory, e.getI8Type(), block * rhs.bytes()), e.i64(0))
        .pack(Point(), {e.i64(0), space.extent(kColumn)},
              {begin, min(begin + plan.depthBlock, space.extent(kDepth))});
  };
  Operation *loop = createParallel(e, blocks, e.i64(bytes), e.i64(0), pack);
  IRMapping copies;
  cloneIntoPrepare(loop, copies);
  loop->erase();
  return memory;
}

} // namespace mlir::loom
