// A task evaluates the body along the rows of its block. An operand that lies
// the other way is first transposed, a block at a time, into scratch.

#include "dialects/Codegen/Map.h"

#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Shuffles.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

class Mapper {
public:
  explicit Mapper(const Space &space)
      : space(space), e(space.e), plan(space.plan) {}

  void run() {
    Partition partition(space);
    parallelFor(e, partition.count(), partition.cost(),
                e.i64(offsetOf(plan.transposed.size())),
                [&](Expr number, Value scratch) {
                  Task task = partition.taskAt(number);
                  for (size_t i = 0; i < plan.transposed.size(); ++i)
                    transposeBlock(task, scratch, i);
                  forPoints(space, task, task.rows, [&](const Point &point) {
                    evaluate(task, scratch, point);
                  });
                });
  }

private:
  Type storage(size_t i) const {
    return storageOf(plan.transposed[i]->element);
  }

  // Where the block of transposed operand `last` starts in scratch.
  int64_t offsetOf(size_t last) const {
    int64_t bytes = 0;
    for (size_t i = 0; i < last; ++i)
      bytes += plan.rowBlock * plan.columnBlock * bytesOf(storage(i));
    return bytes;
  }

  Value addressOf(const Task &task, Value scratch, size_t i, Expr row,
                  Expr column) const {
    return advance(e, advance(e, scratch, e.getI8Type(), offsetOf(i)),
                   storage(i),
                   (row - task.rows.begin) * plan.columnBlock +
                       (column - task.columns.begin));
  }

  void transposeBlock(const Task &task, Value scratch, size_t i) {
    const Access &source = *plan.transposed[i];
    bool isBrief = plan.lanes <= 8 &&
                   Walk(space.nest, source, plan.axes[kColumn]).isLinear();
    e.loop(task.columns.begin, task.columns.end, plan.lanes, [&](Expr column) {
      Span columns =
          space.spanAt(kColumn, column, task.columns.end, plan.lanes);
      forSpans(task.rows.begin, task.rows.end, plan.lanes,
               space.divides(plan.lanes, kRow), [&](const Span &rows) {
                 Point point = task.point.with(kRow, rows);
                 transposeSquares(
                     e, plan.lanes, columns.count,
                     isBrief && rows.count.is(plan.lanes),
                     [&](Expr line) {
                       Evaluator evaluator(space);
                       Point at = point.with(kColumn, column + line);
                       if (!hasWholeRows())
                         evaluator.prefetch(
                             source,
                             at.with(kColumn, column + line + 2 * plan.lanes),
                             0, Cache::L2);
                       return Values{
                           toStorage(e, evaluator.getVector(source.value, at))};
                     },
                     [&](size_t) {
                       return addressOf(task, scratch, i, rows.start, column);
                     },
                     plan.columnBlock);
               });
    });
  }

  // Whether a block has all columns, so that the processor sees the next
  // coming.
  bool hasWholeRows() const {
    return space.extent(kColumn).constant().value_or(INT64_MAX) <=
           plan.columnBlock;
  }

  void evaluate(const Task &task, Value scratch, const Point &point) {
    Evaluator evaluator(space);
    for (auto [i, source] : llvm::enumerate(plan.transposed)) {
      Value address =
          addressOf(task, scratch, i, point.at[kRow], point.at[kColumn]);
      evaluator.bind(
          source->value, point,
          fromStorage(e, load(e, point.span.typeOf(storage(i)), address),
                      source->element));
    }
    evaluator.write(point);

    if (!plan.transposed.empty() && !hasWholeRows())
      evaluator.prefetch(
          space.nest.outputs[0],
          point.with(kColumn, point.at[kColumn] + plan.columnBlock), 0,
          Cache::L2);
    for (const Access &hint : space.nest.hints)
      for (int64_t line = 0; line < plan.lanes * bytesOf(hint.element);
           line += kLineBytes)
        evaluator.prefetch(hint, point, line, Cache::L2);
  }

  const Space &space;
  Emitter &e;
  const Plan &plan;
};

} // namespace

void emitMap(const Space &space) { Mapper(space).run(); }

} // namespace mlir::loom
