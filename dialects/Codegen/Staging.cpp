#include "dialects/Codegen/Staging.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Support/Copies.h"

namespace mlir::loom {

// With more terms, their arithmetic hides the stores.
// A plan that streams an operand hides them sooner, unless tasks share lines.
static constexpr int64_t kMaxDepth = 128, kMaxStreamedDepth = 8;

// Fewer results do not repay a second kernel, and fewer columns fill no square.
static constexpr int64_t kMinResults = 4096, kMinColumns = 16;

// What a call may take beside its result.
static constexpr int64_t kMaxBytes = 16 << 20;

Expr isWorthStaging(const Space &space) {
  Emitter &e = space.e;
  const Nest &nest = space.nest;
  const Plan &plan = space.plan;
  if (!llvm::is_contained({Method::Direct, Method::Packed}, plan.method) ||
      nest.outputs.size() != 1 || nest.isStep())
    return e.boolean(false);
  const Access &output = nest.outputs[0];
  Walk walk(nest, output, plan.axes[kColumn]);
  if (walk.stride() == 1)
    return e.boolean(false);
  Expr results = nest.extentOf(nest.parallel).emit(e);
  // Lanes that share a line with those of their own task's other rows are
  // cheap.
  bool isBatchInside = llvm::any_of(plan.axes[kBatch], [&](unsigned loop) {
    return output.strides[loop].estimate() < walk.stride().estimate();
  });
  int64_t apart = isBatchInside ? 2 : kLineBytes / bytesOf(output.element);
  int64_t deepest =
      plan.streamsEachRow() && !isBatchInside ? kMaxStreamedDepth : kMaxDepth;
  return (walk.findActualRun(e).stride >= apart) &
         (space.extent(kDepth) <= deepest) &
         (space.extent(kColumn) >= kMinColumns) & (results >= kMinResults) &
         (results <= kMaxBytes / bytesOf(output.element));
}

void emitStaged(const Space &space, ValueRange sizes,
                function_ref<void(const Nest &)> compute,
                function_ref<void(KernelOp)> copy) {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  const Access &output = space.nest.outputs[0];
  Loops order = without(llvm::to_vector(llvm::seq<unsigned>(sizes.size())),
                        setOf(space.nest.parallel));
  for (Axis axis : {kBatch, kRow, kColumn})
    llvm::append_range(order, plan.axes[axis]);

  auto shape = llvm::map_to_vector(
      order, [&](unsigned loop) { return getAsOpFoldResult(sizes[loop]); });
  Value temporary = memref::AllocOp::create(e, shape, output.element);
  compute(space.nest.writingTo(e, temporary, order));
  copy(assignPermuted(e, temporary, order, output.memref, sizes));
  memref::DeallocOp::create(e, temporary);
}

} // namespace mlir::loom
