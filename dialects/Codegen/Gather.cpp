// Vectors run through the results in order, across their rows. They are cut
// into segments that all have the same offsets from their first element, so one
// table serves each operand that lies another way:
//
//   [1000, 50, 3] => 1000 segments of 50 x 3
//   [100000, 2]   => segments of 256 x 2, and a shorter one
//
// The rows and the columns are the same loops: a segment's start, and a
// position in it. No loop need be long, so this also serves the reductions
// whose dynamic sizes turn out too small for any other method.

#include "dialects/Codegen/Gather.h"

#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Rearrange.h"
#include "dialects/Codegen/Sums.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// Steps of the depth that a vector takes in a register. Each may be a stream of
// its own, and more of those overflow a set of the first cache.
constexpr int64_t kSteps = 8;

// The segments of a reduction are shorter where that gives this many tasks, but
// still a few lines of each stream.
constexpr int64_t kWantedSegments = 4, kMinSegment = 128;

class Gatherer {
public:
  explicit Gatherer(const Space &space)
      : space(space), e(space.e), nest(space.nest), plan(space.plan),
        reduces(!nest.reductions.empty()),
        accesses(nest.readsOf(nest.terms())) {
    accesses.append(nest.accessesOf(nest.results()));
  }

  void run(Expr cost) {
    Expr results = space.extent(kColumn), limit = e.i64(plan.columnBlock);
    if (reduces)
      limit =
          min(limit, roundUp(ceilDiv(results, kWantedSegments), kMinSegment));
    // A segment has the inner loops whole, and several steps of one that is
    // cut.
    Expr inner = e.i64(1), cut = e.i64(1), isCut = e.boolean(false);
    for (unsigned loop : llvm::reverse(plan.axes[kColumn])) {
      Expr extent = nest.extents[loop].emit(e);
      Expr overflows = inner * extent > limit;
      cut = select(isCut, cut, select(overflows, extent, 1));
      isCut = isCut | overflows;
      inner = select(isCut, inner, inner * extent);
    }
    Expr period = inner * cut;
    Expr length = min(limit / inner * inner, period);
    Grid grid = gridOf(inner, length);

    Tables shared(/*isComplete=*/true);
    shared.fill(space, kColumn, accesses, {e.i64(0), length}, plan.columnBlock);
    parallelFor(e, results / period * ceilDiv(period, length), cost,
                reduces ? Sums::rowBytes(space, pitch()) : e.i64(0),
                [&](Expr segment, Value scratch) {
                  Expr start = e.i64(0);
                  for (auto [digit, step] :
                       llvm::zip(delinearize(segment, grid.counts), grid.steps))
                    start = start + digit * step;
                  runSegment(shared, start,
                             min(period - start % period, length), scratch);
                });
    shared.release(e);
  }

private:
  // How many segments each loop has, and how many positions apart they start.
  struct Grid {
    SmallVector<Expr> counts, steps;
  };

  // A segment follows the memory of one side. The segments take their turns in
  // the order of the other, so that a thread finishes the lines it has begun.
  Grid gridOf(Expr inner, Expr length) const {
    const Loops &loops = plan.axes[kColumn];
    SmallVector<Size> counts(nest.extents.size()), steps(counts);
    Expr inside = e.i64(1);
    for (unsigned loop : llvm::reverse(loops)) {
      Expr whole = inside * nest.extents[loop].emit(e);
      Expr step = select(inside <= inner, length, inside);
      counts[loop] = Size(Value(ceilDiv(whole, step)));
      steps[loop] = Size(Value(step));
      inside = whole;
    }
    sortSteps(e, nest,
              reduces ? SmallVector<const Access *>{nest.outputs.data()}
                      : nest.readsOf(nest.results()),
              loops, counts, steps);
    Grid grid;
    for (unsigned loop : loops) {
      grid.counts.push_back(counts[loop].emit(e));
      grid.steps.push_back(steps[loop].emit(e));
    }
    return grid;
  }

  Expr pitch() const { return e.i64(plan.columnBlock + plan.lanes); }

  void runSegment(Tables tables, Expr start, Expr length, Value scratch) {
    tables.fill(space, kRow, accesses, {start, start + 1}, 1);
    Point point = Point{.tables = &tables}.with(kRow, start);
    if (!reduces)
      return forSpans(e.i64(0), length, plan.lanes, /*isWhole=*/false,
                      [&](const Span &span) {
                        if (span.count.is(span.width))
                          fetchNextLines(point, span);
                        Evaluator(space).write(point.with(kColumn, span));
                      });
    Sums sums{space, scratch, pitch(), start, e.i64(0)};
    Expr depth = space.extent(kDepth);
    // An empty depth still gives its results their initial values.
    e.loop(0, max(depth, 1), kSteps, [&](Expr first) {
      Stretch steps{first, min(first + kSteps, depth)};
      tables.fill(space, kDepth, accesses, steps, kSteps);
      e.loop(0, length, plan.lanes, [&](Expr column) {
        Span span{column, plan.lanes, min(length - column, plan.lanes)};
        addSteps(point.with(kColumn, span), steps, sums);
      });
    });
  }

  // The processor does not follow hundreds of streams. Where the lanes lie
  // pages apart, later segments read on from each.
  void fetchNextLines(const Point &point, const Span &span) {
    for (const Access *read : nest.readsOf(nest.results())) {
      Size stride = Walk(nest, *read, plan.axes[kColumn]).stride();
      auto spans = [&](const Size &elements, int64_t bytes) {
        return (elements * bytesOf(read->element)).constant() >= bytes;
      };
      if (!spans(stride, kWayBytes) ||
          llvm::none_of(nest.parallel, [&](unsigned loop) {
            return spans(read->strides[loop] * nest.extents[loop],
                         kMinUncachedBytes);
          }))
        continue;
      for (int lane = 0; lane < span.width; ++lane)
        Evaluator(space).prefetch(*read, point.with(kColumn, span.start + lane),
                                  kLineBytes, Cache::L2);
    }
  }

  void addSteps(const Point &point, Stretch steps, const Sums &sums) {
    Values terms = nest.terms(), neutrals;
    for (ReduceOp op : nest.reductions)
      neutrals.push_back(
          neutral(e, op.getCombiner(), point.span.typeOf(op.getType())));
    auto plus = [&](ValueRange some, function_ref<Value(size_t)> more) {
      Values totals;
      for (auto [i, sum] : llvm::enumerate(some))
        totals.push_back(sums.combine(i, sum, more(i)));
      return totals;
    };
    Values fresh = e.loop(steps.begin, steps.end, 1, neutrals,
                          [&](Expr step, ValueRange carried) {
                            Evaluator evaluator(space);
                            return plus(carried, [&](size_t i) -> Value {
                              return evaluator.getVector(
                                  terms[i], point.with(kDepth, step));
                            });
                          });
    Values totals = e.choose(
        equal(steps.begin, 0), [&] { return fresh; },
        [&] {
          return plus(fresh, [&](size_t i) { return sums.get(i, point); });
        });
    e.when(
        equal(steps.end, space.extent(kDepth)),
        [&] {
          Evaluator evaluator(space);
          Sums::finish(space, evaluator, point,
                       [&](size_t i) { return totals[i]; });
        },
        [&] {
          for (auto [i, total] : llvm::enumerate(totals))
            sums.set(i, point, total);
        });
  }

  const Space &space;
  Emitter &e;
  const Nest &nest;
  const Plan &plan;
  bool reduces;
  SmallVector<const Access *> accesses;
};

} // namespace

void emitGather(const Space &space) {
  // A gathered element takes a cycle.
  Gatherer(space).run(estimateCycles(space) +
                      space.extent(kColumn) * space.extent(kDepth));
}

} // namespace mlir::loom
