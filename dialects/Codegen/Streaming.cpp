#include "dialects/Codegen/Streaming.h"

namespace mlir::loom {
namespace {

// A line that is streamed only in part is slow. In a row of this length, those
// at its ends do not matter.
constexpr int64_t kLongRowBytes = 1024;

// No target streams a narrower vector.
constexpr int64_t kMinVectorBytes = 16;

// A step of fused rows writes a slice of its result.
Value wholeOf(const Access &output) {
  auto slice = output.memref.getDefiningOp<memref::SubViewOp>();
  return slice && slice->getParentOfType<ParallelOp>() ? slice.getSource()
                                                       : output.memref;
}

// Whether the kernel reads its result, or a step on the same rows reads or
// fetches it.
bool isWantedInCache(const Nest &nest) {
  Value whole = wholeOf(nest.outputs[0]), own = nest.outputs[0].memref;
  if (whole == own)
    return llvm::any_of(
        nest.inputs, [&](const Access &input) { return input.memref == own; });
  auto steps = own.getParentRegion()->getParentOfType<ParallelOp>();
  return llvm::any_of(whole.getUsers(), [&](Operation *user) {
    return !isa<memref::SubViewOp, memref::DimOp>(user) &&
           steps->isAncestor(user);
  });
}

// Whether the last cache takes the result beside the operands. Gathered ones
// need all of it. A step's temporary stands for an operand of the result's
// size, which an earlier kernel of the step reads.
Expr fitsCache(const Space &space) {
  Emitter &e = space.e;
  const Nest &nest = space.nest;
  if (space.target.keptBytes == 0 || !nest.reductions.empty())
    return e.boolean(false);
  Expr result = bytesOf(e, wholeOf(nest.outputs[0])), total = result;
  DenseSet<Value> seen;
  for (const Access &input : nest.inputs)
    if (input.memref && input.loops & setOf(space.plan.axes[kColumn]) &&
        seen.insert(input.memref).second)
      total = total + (input.isLocal() ? result : bytesOf(e, input.memref));
  return total <= space.target.keptBytes;
}

Expr mayStream(const Space &space, const Span &span) {
  Emitter &e = space.e;
  const Access &output = space.nest.outputs[0];
  const int64_t bytes = bytesOf(output.element);
  Walk walk(space.nest, output, space.plan.axes[kColumn]);
  if (space.nest.outputs.size() != 1 || !walk.isLinear() ||
      walk.stride() != 1 || !span.count.is(span.width) ||
      span.width * bytes < kMinVectorBytes || output.isLocal() ||
      isWantedInCache(space.nest))
    return e.boolean(false);
  Expr row = space.extent(kColumn) * bytes;
  return (bytesOf(e, wholeOf(output)) >= kMinUncachedBytes) &
         (fitsCache(space) ^ -1) &
         ((row >= kLongRowBytes) | equal(row % kLineBytes, 0));
}

} // namespace

void writeStreaming(const Space &space, Evaluator &evaluator,
                    ArrayRef<Point> chunk) {
  Emitter &e = space.e;
  auto writeCached = [&](Evaluator branch) {
    for (const Point &point : chunk)
      branch.write(point);
  };
  Expr isWorthIt = chunk[0].along == kColumn
                       ? mayStream(space, chunk.back().span)
                       : e.boolean(false);
  if (isWorthIt.is(0))
    return writeCached(evaluator);

  const Access &output = space.nest.outputs[0];
  const int64_t bytes = chunk[0].span.width * bytesOf(output.element);
  Values vectors;
  for (const Point &point : chunk)
    vectors.push_back(toStorage(e, evaluator.getVector(output.value, point)));
  Value first = evaluator.addressOf(output, chunk[0]);
  Expr address = e(LLVM::PtrToIntOp::create(e, e.getI64Type(), first));
  // One test serves both conditions, since no address is zero.
  e.when(
      equal(address & select(isWorthIt, e.i64(bytes - 1), -1), 0),
      [&] {
        // Volatile, or LLVM merges them with the plain stores below.
        for (auto [i, vector] : llvm::enumerate(vectors))
          LLVM::StoreOp::create(e, vector,
                                advance(e, first, e.getI8Type(), i * bytes),
                                bytes, /*isVolatile=*/true,
                                /*isNonTemporal=*/true);
      },
      [&] { writeCached(evaluator); });
}

} // namespace mlir::loom
