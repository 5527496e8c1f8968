// Vectors run through the result in order, across its rows. It is cut into
// segments that all have the same offsets from their first element, so one
// table serves each operand that lies another way:
//
//   [1000, 50, 3] => 1000 segments of 50 x 3
//   [100000, 2]   => segments of 256 x 2, and a shorter one
//
// The rows and the columns are the same loops: a segment's start, and a
// position in it.

#include "dialects/Codegen/Gather.h"

#include "dialects/Codegen/Partition.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

void emitGather(const Space &space) {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  const Nest &nest = space.nest;

  // A segment has the inner loops whole, and several steps of one that is cut.
  Expr inner = e.i64(1), cut = e.i64(1), isCut = e.boolean(false);
  for (unsigned loop : llvm::reverse(plan.axes[kColumn])) {
    Expr extent = nest.extents[loop].emit(e);
    Expr overflows = inner * extent > plan.columnBlock;
    cut = select(isCut, cut, select(overflows, extent, 1));
    isCut = isCut | overflows;
    inner = select(isCut, inner, inner * extent);
  }
  Expr period = inner * cut;
  Expr length = min(plan.columnBlock / inner * inner, period);
  Expr perPeriod = ceilDiv(period, length);

  Tables tables;
  tables.fill(space, kColumn, nest.accessesOf(nest.results()),
              {e.i64(0), length}, plan.columnBlock);
  Expr elements = space.extent(kColumn);
  parallelFor(e, elements / period * perPeriod,
              estimateCycles(space) + elements, e.i64(0),
              [&](Expr segment, Value) {
                Expr within = segment % perPeriod * length;
                Point point = Point{.tables = &tables}.with(
                    kRow, segment / perPeriod * period + within);
                forSpans(e.i64(0), min(period - within, length), plan.lanes,
                         /*isWhole=*/false, [&](const Span &span) {
                           Evaluator(space).write(point.with(kColumn, span));
                         });
              });
  tables.release(e);
}

} // namespace mlir::loom
