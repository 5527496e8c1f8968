#include "dialects/Support/Parallel.h"

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {

// The runtime would not share a shorter loop. Within another it then only costs
// a call, and a fence if it streams.
static constexpr int64_t kMaxInlinedCycles = 50'000;

// Such a loop has its scratch on the stack.
static constexpr int64_t kMaxInlinedScratch = 1024;

Operation *createParallel(Emitter &e, Expr count, Expr cost, Expr scratchBytes,
                          function_ref<void(Expr, Value)> step) {
  auto op = ParallelOp::create(e, count, cost, scratchBytes);
  OpBuilder::InsertionGuard guard(e);
  Block *body = e.createBlock(&op.getRegion(), {},
                              {e.getI64Type(), e.getI64Type(), pointerType(e)},
                              SmallVector<Location>(3, e.getLoc()));
  Value scratch = body->getArgument(2);
  if (count.is(1))
    step(e.i64(0), scratch);
  else
    e.loop(e(body->getArgument(0)), e(body->getArgument(1)), 1,
           [&](Expr i) { step(i, scratch); });
  YieldOp::create(e, Value());
  return op;
}

void parallelFor(Emitter &e, Expr count, Expr cost, Expr scratchBytes,
                 function_ref<void(Expr, Value)> step) {
  if (count.is(0))
    return;
  Operation *parent = e.getInsertionBlock()->getParentOp();
  int64_t bytes = scratchBytes.constant().value_or(INT64_MAX);
  if (bytes <= kMaxInlinedScratch &&
      cost.constant().value_or(INT64_MAX) < kMaxInlinedCycles &&
      (isa<ParallelOp>(parent) || parent->getParentOfType<ParallelOp>())) {
    Value scratch = bytes == 0 ? nullptr : stackMemory(e, bytes);
    return e.loop(0, count, 1, [&](Expr i) { step(i, scratch); });
  }
  createParallel(e, count, cost, scratchBytes, step);
}

// Taking a part and finding its ends is some hundred cycles, and more if a line
// comes from a far core. Parts are many so that a long row, which cannot be
// cut, leaves the other threads something to do.
static constexpr int64_t kPartCycles = 120'000, kShortPartCycles = 40'000,
                         kPartsPerThread = 32;

BalancedCut::BalancedCut(Expr count, Expr cost,
                         std::function<Expr(Expr)> costBefore, Expr isRough)
    : cost(cost), count(count), costBefore(std::move(costBefore)) {
  Emitter &e = count.builder();
  Expr threads = max(min(e.fold<ThreadsOp>(), cost / kMinTaskCycles), 1);
  Expr cycles = select(isRough ? isRough : e.boolean(false),
                       e.i64(kShortPartCycles), kPartCycles);
  Expr each = min(ceilDiv(cost, threads * cycles), kPartsPerThread);
  parts = count.is(1) ? count : max(min(threads * each, count), 1);
}

Expr BalancedCut::start(Expr part) const {
  Emitter &e = part.builder();
  return e(e.choose(
      equal(part, 0) | equal(part, parts),
      [&] { return Values{select(equal(part, 0), e.i64(0), count)}; },
      [&] {
        Expr wanted = cost / parts * part;
        return Values{partitionPoint(e.i64(0), count, [&](Expr step) {
          return costBefore(step) < wanted;
        })};
      })[0]);
}

Expr partitionPoint(Expr begin, Expr end, function_ref<Expr(Expr)> isBefore) {
  Emitter &e = begin.builder();
  return e(e.loopWhile(
      {begin, end}, [&](ValueRange ends) { return e(ends[0]) < e(ends[1]); },
      [&](ValueRange ends) -> Values {
        Expr middle = (e(ends[0]) + e(ends[1])) >> 1, isLow = isBefore(middle);
        return {select(isLow, middle + 1, e(ends[0])),
                select(isLow, e(ends[1]), middle)};
      })[0]);
}

SmallVector<Expr> delinearize(Expr number, ArrayRef<Expr> extents) {
  SmallVector<Expr> digits(extents.size());
  for (int64_t d = std::ssize(extents) - 1; d >= 0; --d) {
    Expr rest = d == 0 ? number * 0 : number / extents[d];
    digits[d] = number - rest * extents[d];
    number = rest;
  }
  return digits;
}

static std::optional<int64_t> staticCost(Operation &op) {
  if (auto parallel = dyn_cast<ParallelOp>(op))
    return getConstantIntValue(parallel.getCost());
  if (isa<func::CallOp>(op))
    return std::nullopt;
  int64_t trips = 1, cost = 1;
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
    std::optional<APInt> count = loop.getStaticTripCount();
    if (!count)
      return std::nullopt;
    trips = static_cast<int64_t>(count->getLimitedValue(INT64_MAX));
  }
  for (Region &region : op.getRegions())
    for (Block &block : region) {
      std::optional<int64_t> nested = staticCost(block);
      if (!nested || llvm::AddOverflow(cost, *nested, cost))
        return std::nullopt;
    }
  if (llvm::MulOverflow(cost, trips, cost))
    return std::nullopt;
  return cost;
}

std::optional<int64_t> staticCost(Block &block) {
  int64_t total = 0;
  for (Operation &op : block) {
    std::optional<int64_t> cost = staticCost(op);
    if (!cost || llvm::AddOverflow(total, *cost, total))
      return std::nullopt;
  }
  return total;
}

} // namespace mlir::loom
