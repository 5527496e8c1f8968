#include "dialects/Codegen/Rearrange.h"

#include "dialects/Codegen/Locality.h"

namespace mlir::loom {

// The code grows with the square of the loops.
static constexpr size_t kMaxLoops = 8;

static auto accessesOf(Nest &nest) {
  return llvm::concat<Access>(nest.inputs, nest.outputs, nest.hints);
}

static Size choose(Expr condition, const Size &a, const Size &b) {
  Emitter &e = condition.builder();
  return a == b ? a : Size(Value(select(condition, a.emit(e), b.emit(e))));
}

// How far a step of each loop moves in the largest array. A loop that it lacks
// counts as the farthest.
static SmallVector<Size> distancesOf(Emitter &e, Nest &nest,
                                     ArrayRef<unsigned> loops) {
  SmallVector<Size> distances(nest.extents.size());
  Expr most = e.i64(0);
  for (const Access &access : accessesOf(nest)) {
    if (!access.memref || !(access.loops & setOf(loops)))
      continue;
    Expr size = nest.footprintOf(access).emit(e);
    for (unsigned loop : loops) {
      Expr stride = access.strides[loop].emit(e);
      Expr distance =
          select(equal(stride, 0), INT64_MAX, max(stride, 0 - stride));
      distances[loop] =
          choose(size >= most, Size(Value(distance)), distances[loop]);
    }
    most = max(most, size);
  }
  return distances;
}

void sortLoops(Emitter &e, Nest &nest, ArrayRef<unsigned> loops) {
  if (loops.size() > kMaxLoops)
    return;
  SmallVector<Size> distances = distancesOf(e, nest, loops);
  for (size_t end = loops.size(); end > 1; --end)
    for (size_t i = 1; i < end; ++i) {
      unsigned outer = loops[i - 1], inner = loops[i];
      Expr swaps = distances[outer].emit(e) < distances[inner].emit(e);
      auto exchange = [&](MutableArrayRef<Size> sizes) {
        std::tie(sizes[outer], sizes[inner]) =
            std::pair(choose(swaps, sizes[inner], sizes[outer]),
                      choose(swaps, sizes[outer], sizes[inner]));
      };
      exchange(distances);
      exchange(nest.extents);
      for (Access &access : accessesOf(nest))
        exchange(access.strides);
    }
}

void joinDepths(Emitter &e, Nest &nest) {
  auto reads = llvm::filter_to_vector(
      nest.readsOf(nest.terms()),
      [&](const Access *read) { return read->loops & setOf(nest.depth); });
  if (reads.empty() || nest.depth.size() > kMaxLoops)
    return;
  Loops others = ordered(nest.depth, *reads[0]);
  if (llvm::any_of(reads, [&](const Access *read) {
        return !read->memref || Walk(nest, *read, others).isLinear();
      }))
    return;
  unsigned inner = others.pop_back_val();
  Size &length = nest.extents[inner];
  if (length.constant())
    return;
  // Their order is unknown, so a round may find only one.
  for (size_t round = 0; round < others.size(); ++round)
    for (unsigned loop : llvm::reverse(others)) {
      Expr continues = e.boolean(true);
      for (const Access *read : reads)
        continues = continues & equal(read->strides[loop].emit(e),
                                      (read->strides[inner] * length).emit(e));
      length = choose(continues, length * nest.extents[loop], length);
      nest.extents[loop] = choose(continues, 1, nest.extents[loop]);
    }
}

} // namespace mlir::loom
