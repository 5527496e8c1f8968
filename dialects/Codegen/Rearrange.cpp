#include "dialects/Codegen/Rearrange.h"

#include "dialects/Codegen/Locality.h"

namespace mlir::loom {

// The code grows with the square of the loops.
static constexpr size_t kMaxLoops = 8;

// Fewer columns do not repay finding a task.
static constexpr int64_t kFewColumns = 16;

static auto accessesOf(Nest &nest) {
  return llvm::concat<Access>(nest.inputs, nest.outputs, nest.hints);
}

static Size choose(Expr condition, const Size &a, const Size &b) {
  Emitter &e = condition.builder();
  return a == b ? a : Size(Value(select(condition, a.emit(e), b.emit(e))));
}

static void exchange(Expr condition, MutableArrayRef<Size> sizes, unsigned a,
                     unsigned b) {
  std::tie(sizes[a], sizes[b]) =
      std::pair(choose(condition, sizes[b], sizes[a]),
                choose(condition, sizes[a], sizes[b]));
}

static void exchange(Expr condition, Nest &nest, unsigned a, unsigned b) {
  exchange(condition, nest.extents, a, b);
  for (Access &access : accessesOf(nest))
    exchange(condition, access.strides, a, b);
}

// Sorts `loops` from the greatest of `distances` to the least. `swap` follows
// each exchange.
static void sortBy(Emitter &e, SmallVector<Size> distances,
                   ArrayRef<unsigned> loops,
                   function_ref<void(Expr, unsigned, unsigned)> swap) {
  for (size_t end = loops.size(); end > 1 && end <= kMaxLoops; --end)
    for (size_t i = 1; i < end; ++i) {
      unsigned outer = loops[i - 1], inner = loops[i];
      Expr swaps = distances[outer].emit(e) < distances[inner].emit(e);
      exchange(swaps, distances, outer, inner);
      swap(swaps, outer, inner);
    }
}

// How far a step of each loop moves in the largest of `accesses`. A loop that
// it lacks counts as the farthest.
static SmallVector<Size> distancesOf(Emitter &e, const Nest &nest,
                                     ArrayRef<const Access *> accesses,
                                     ArrayRef<unsigned> loops) {
  SmallVector<Size> distances(nest.extents.size());
  Expr most = e.i64(0);
  for (const Access &access : llvm::make_pointee_range(accesses)) {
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

// Puts `loops` in the order of the memory of the call's largest array. They
// must be all of an axis, since what depends on one may now depend on any.
static void sortLoops(Emitter &e, Nest &nest, ArrayRef<unsigned> loops) {
  SmallVector<const Access *> all;
  for (const Access &access : accessesOf(nest))
    all.push_back(&access);
  sortBy(
      e, distancesOf(e, nest, all, loops), loops,
      [&](Expr swaps, unsigned a, unsigned b) { exchange(swaps, nest, a, b); });
}

void sortSteps(Emitter &e, const Nest &nest, ArrayRef<const Access *> accesses,
               ArrayRef<unsigned> loops, MutableArrayRef<Size> counts,
               MutableArrayRef<Size> steps) {
  sortBy(e, distancesOf(e, nest, accesses, loops), loops,
         [&](Expr swaps, unsigned a, unsigned b) {
           exchange(swaps, counts, a, b);
           exchange(swaps, steps, a, b);
         });
}

// Lets another loop take the place of `last` if that turns out short, and the
// operands are no more contiguous along it.
static void lengthenColumns(Emitter &e, Nest &nest, unsigned last) {
  SmallVector<const Access *> reads = nest.readsOf(nest.terms());
  if (nest.isStep() || llvm::any_of(nest.inputs, [](const Access &read) {
        return !read.indirect.empty();
      }))
    return;
  // Loops that the same accesses have can take each other's place. Those with
  // a static stride or extent are better planned as they are.
  Loops peers = llvm::filter_to_vector(nest.parallel, [&](unsigned loop) {
    auto isAlike = [&](const Access &access) {
      return !(access.loops & setOf(loop)) == !(access.loops & setOf(last));
    };
    auto isDynamic = [&](const Access *read) {
      return read->strides[loop].constant().value_or(0) == 0;
    };
    return !nest.extents[loop].constant() && llvm::all_of(reads, isDynamic) &&
           llvm::all_of(accessesOf(nest), isAlike);
  });
  if (!llvm::is_contained(peers, last) ||
      grow(nest, {last}, peers, reads).size() > 1)
    return;
  llvm::erase(peers, last);
  for (unsigned loop : llvm::reverse(peers))
    exchange(nest.extents[last].emit(e) <
                 min(nest.extents[loop].emit(e), kFewColumns),
             nest, loop, last);
}

Nest arrangedFor(Emitter &e, Nest nest, const Plan &plan) {
  const Loops &columns = plan.axes[kColumn];
  // Without a reduction, nothing is larger than the result.
  if (nest.reductions.empty())
    return nest;
  if (plan.method == Method::Gather)
    sortLoops(e, nest, columns);
  else if (plan.method != Method::Packed && columns.size() == 1)
    lengthenColumns(e, nest, columns[0]);
  return nest;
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
