#include "dialects/Codegen/Staging.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Support/Copies.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {

// With more terms, their arithmetic hides the stores.
// A plan that streams an operand hides them sooner, unless tasks share lines.
static constexpr int64_t kMaxDepth = 128, kMaxStreamedDepth = 8;

// Lanes a multiple of this apart crowd into few sets of the first cache. Each
// store then misses, which no depth hides.
static constexpr int64_t kCrowdedBytes = 1024;

// Fewer results do not repay a second kernel, and fewer columns fill no square.
static constexpr int64_t kMinResults = 4096, kMinColumns = 16;

// An operand that is read this often repays a pass of its own.
static constexpr int64_t kMinRepeats = 4;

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
  Expr stride = walk.findActualRun(e).stride;
  Expr isCrowded = e.boolean(plan.method == Method::Packed) &
                   equal(stride * bytesOf(output.element) % kCrowdedBytes, 0);
  return (stride >= apart) & ((space.extent(kDepth) <= deepest) | isCrowded) &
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

// Whether `read` is a plain load of a static array that the kernel repeats.
static bool isRepeated(const Nest &nest, const Access &read) {
  auto load = read.value.getDefiningOp<memref::LoadOp>();
  if (!load || !load.getMemRefType().hasStaticShape() ||
      !llvm::all_of(load.getIndices(), [&](Value subscript) {
        return getConstantIntValue(subscript) == 0 ||
               (isa<BlockArgument>(subscript) && nest.contains(subscript));
      }))
    return false;
  int64_t elements = load.getMemRefType().getNumElements();
  return nest.footprintOf(read) == elements &&
         elements * bytesOf(read.element) <=
             kMaxBytes / std::ssize(nest.inputs) &&
         nest.extentOf(nest.parallel).constant() >=
             std::max(kMinRepeats * elements, kMinResults);
}

Values stageOperands(Emitter &e, const Nest &nest,
                     function_ref<void(KernelOp)> copy) {
  Loops loops = ordered(nest.parallel, nest.outputs[0]);
  if (!nest.reductions.empty() || nest.isStep() || loops.empty() ||
      nest.extents[loops.back()].constant() < kMinColumns)
    return {};
  auto strided = llvm::filter_to_vector(
      nest.readsOf(nest.results()), [&](const Access *read) {
        return read->memref &&
               !llvm::is_contained({0, 1}, read->strides[loops.back()]);
      });
  if (!llvm::all_of(
          strided, [&](const Access *read) { return isRepeated(nest, *read); }))
    return {};
  return llvm::map_to_vector(strided, [&](const Access *read) -> Value {
    auto load = read->value.getDefiningOp<memref::LoadOp>();
    Values old(load.getIndices()), subscripts, sizes;
    // The dimensions in the order of the result's loops.
    Loops dimensions = llvm::to_vector(llvm::seq<unsigned>(old.size()));
    llvm::stable_sort(dimensions, [&](unsigned a, unsigned b) {
      auto depthOf = [&](unsigned d) -> int64_t {
        auto index = dyn_cast<BlockArgument>(old[d]);
        return index && llvm::is_contained(loops, index.getArgNumber())
                   ? llvm::find(loops, index.getArgNumber()) - loops.begin()
                   : -1;
      };
      return depthOf(a) < depthOf(b);
    });
    SmallVector<int64_t> shape;
    Loops order(old.size());
    for (auto [place, d] : llvm::enumerate(dimensions)) {
      shape.push_back(load.getMemRefType().getDimSize(d));
      sizes.push_back(e.index(shape.back()));
      subscripts.push_back(old[d]);
      order[d] = place;
    }
    Value temporary =
        memref::AllocOp::create(e, MemRefType::get(shape, load.getType()));
    copy(assignPermuted(e, load.getMemref(), order, temporary, sizes));
    load.getMemrefMutable().set(temporary);
    load.getIndicesMutable().assign(subscripts);
    return temporary;
  });
}

} // namespace mlir::loom
