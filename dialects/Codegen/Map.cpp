// A task evaluates the body along the rows of its block. What lies the other
// way is first transposed, a block at a time, into scratch. That is either some
// operands, or the whole body. The latter needs no scratch if its rows are
// short, or if it stays in the caches.

#include "dialects/Codegen/Map.h"

#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Shuffles.h"
#include "dialects/Codegen/Streaming.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// A longer body is not repeated for each line of a square.
constexpr int64_t kMaxBriefOperations = 4;

// Up to this many columns are read side by side, as streams.
constexpr int64_t kMaxStreams = 16;

// More columns take fewer shuffles as a square.
constexpr int64_t kMaxInterleaved = 4;

// A larger result gains more from the prefetches beside a pass through scratch.
constexpr int64_t kMaxDirectBytes = 8 << 20;

class Mapper {
public:
  explicit Mapper(const Space &space)
      : space(space), e(space.e), nest(space.nest), plan(space.plan) {}

  void run() {
    Partition partition(space);
    bool isNarrow = hasFewColumns();
    Expr isDirect = isNarrow ? e.boolean(true) : suitsWholeSquares();
    int64_t bytes = isDirect.constant().value_or(0) != 0
                        ? 0
                        : offsetOf(plan.transposed.size());
    parallelFor(e, partition.count(), partition.cost(), e.i64(bytes),
                [&](Expr number, Value scratch) {
                  Task task = partition.taskAt(number);
                  if (isNarrow)
                    return storeFewColumns(task);
                  e.when(
                      isDirect, [&] { storeWholeSquares(task); },
                      [&] { runRows(task, scratch); });
                });
  }

private:
  void runRows(const Task &task, Value scratch) {
    auto finish = [&](const Task &block) {
      forPoints(space, block, block.rows,
                [&](const Point &point) { evaluate(block, scratch, point); });
    };
    if (plan.transposed.empty())
      return finish(task);
    Tables tables(/*isComplete=*/true);
    tables.fill(space, kColumn, nest.readsOf(plan.transposed), task.columns,
                plan.columnBlock);
    e.loop(
        task.rows.begin, task.rows.end, plan.transposedRows, [&](Expr first) {
          Task block = task;
          block.rows = {first, min(first + plan.transposedRows, task.rows.end)};
          for (size_t i = 0; i < plan.transposed.size(); ++i)
            transposeBlock(block, tables, scratch, i);
          finish(block);
        });
    tables.release(e);
  }

  Type storage(size_t i) const {
    return storageOf(plan.transposed[i].getType());
  }

  // Whether a square stays in the registers while it is computed.
  bool fitsRegisters() const {
    return 2 * plan.lanes <= space.target.vectorRegisters;
  }

  // Whether the lines of a square of `value` each get code of their own.
  bool isBrief(Value value, const Span &rows, const Span &columns) const {
    bool isShort =
        fitsRegisters() && nest.countOperations(value) <= kMaxBriefOperations;
    return rows.count.is(plan.lanes) &&
           (isShort ||
            columns.count.constant().value_or(plan.lanes) < plan.lanes);
  }

  bool transposesResult() const {
    return plan.transposed == nest.results() && nest.hints.empty();
  }

  // Whether the lines of a square all fall in one set of the first cache.
  Expr sharesSet(const Access &access, Axis across) const {
    Size stride = Walk(nest, access, plan.axes[across]).stride();
    return equal((stride * bytesOf(access.element)).emit(e) % kWayBytes, 0);
  }

  Expr readsShareSet() const {
    Expr shares = e.boolean(false);
    for (const Access *read : nest.readsOf(nest.results()))
      if (read->loops & setOf(plan.axes[kRow]) &&
          read->loops & setOf(plan.axes[kColumn].back()))
        shares = shares | sharesSet(*read, kColumn);
    return shares;
  }

  // A line that shares its set must be finished by the next square. And stores
  // that each straddle two lines are slow if the next goes on where they end.
  Axis innerAxisOfSquares() const {
    const Access &output = nest.outputs[0];
    int64_t bytes = bytesOf(output.element);
    int64_t pitch =
        Walk(nest, output, plan.axes[kRow]).stride().constant().value_or(0);
    bool straddles =
        plan.lanes * bytes == kLineBytes && pitch * bytes % kLineBytes != 0;
    return straddles || readsShareSet().constant().value_or(0) != 0 ? kRow
                                                                    : kColumn;
  }

  Expr suitsWholeSquares() const {
    if (!transposesResult() || !fitsRegisters())
      return e.boolean(false);
    const Access &output = nest.outputs[0];
    Expr thrashes = sharesSet(output, kRow);
    if (innerAxisOfSquares() == kColumn)
      thrashes = thrashes | readsShareSet();
    return (space.extent(kRow) >= plan.lanes) &
           (space.extent(kColumn) >= plan.lanes) &
           (bytesOf(e, output.memref) <= kMaxDirectBytes) & (thrashes ^ -1);
  }

  bool hasFewColumns() const {
    return transposesResult() &&
           space.extent(kColumn).constant().value_or(INT64_MAX) <=
               kMaxStreams &&
           Walk(nest, nest.outputs[0], plan.axes[kRow]).isLinear();
  }

  void storeSquare(const Point &batch, const Span &rows, const Span &columns) {
    Value result = plan.transposed[0];
    auto lineAt = [&](Expr line) {
      Point at = batch.with(kRow, rows).with(kColumn, columns.start + line);
      return Values{toStorage(e, Evaluator(space).getVector(result, at))};
    };
    auto rowAt = [&](int64_t row) {
      return batch.with(kRow, rows.start + row).with(kColumn, columns);
    };
    // The shortest rows fill whole vectors, if nothing lies between them.
    const Access &output = nest.outputs[0];
    int64_t count = columns.count.constant().value_or(plan.lanes);
    if (count <= kMaxInterleaved && rows.count.is(plan.lanes) &&
        Walk(nest, output, plan.axes[kColumn]).stride() == 1 &&
        Walk(nest, output, plan.axes[kRow]).stride() == count &&
        space.extent(kColumn).is(count)) {
      Values lines;
      for (int64_t line = 0; line < count; ++line)
        lines.append(lineAt(e.i64(line)));
      return store(e, interleave(e, lines),
                   Evaluator(space).addressOf(output, rowAt(0)));
    }
    Values square =
        transposedSquares(e, plan.lanes, columns.count,
                          isBrief(result, rows, columns), lineAt)[0];
    for (int row = 0; row < plan.lanes; ++row)
      e.when(rows.count > row, [&] {
        Point point = rowAt(row);
        Evaluator evaluator(space);
        evaluator.bind(result, point,
                       fromStorage(e, square[row], result.getType()));
        evaluator.write(point);
      });
  }

  // A task has all of so few columns. Their last square overlaps the one before
  // it, and so is whole.
  void storeFewColumns(const Task &task) {
    int64_t total = *space.extent(kColumn).constant(),
            count = std::min<int64_t>(total, plan.lanes);
    bool isAligned = total == count || total % plan.lanes == 0;
    forSpans(task.rows.begin, task.rows.end, plan.lanes,
             space.divides(plan.lanes, kRow), [&](const Span &rows) {
               e.loop(0, e.i64(total), plan.lanes, [&](Expr column) {
                 storeSquare(task.point, rows,
                             {min(column, total - count), plan.lanes,
                              e.i64(count), isAligned});
               });
             });
  }

  // The last square of each axis overlaps the one before it, which another task
  // may store too: both store the same values.
  void storeWholeSquares(const Task &task) {
    auto wholeAt = [&](Axis axis, Expr start) {
      bool divides = space.divides(plan.lanes, axis);
      return Span{divides ? start : min(start, space.extent(axis) - plan.lanes),
                  plan.lanes, e.i64(plan.lanes), divides};
    };
    Tables tables(/*isComplete=*/true);
    tables.fill(space, kRow, nest.outputs.data(),
                {wholeAt(kRow, task.rows.begin).start, task.rows.end},
                plan.rowBlock);
    tables.fill(space, kColumn, nest.readsOf(nest.results()),
                {wholeAt(kColumn, task.columns.begin).start, task.columns.end},
                plan.columnBlock);
    Point batch = task.point;
    batch.tables = &tables;
    auto forSquares = [&](Axis axis, function_ref<void(const Span &)> body) {
      Stretch range = axis == kRow ? task.rows : task.columns;
      e.loop(range.begin, range.end, plan.lanes,
             [&](Expr start) { body(wholeAt(axis, start)); });
    };
    Axis inner = innerAxisOfSquares();
    forSquares(inner == kRow ? kColumn : kRow, [&](const Span &outside) {
      forSquares(inner, [&](const Span &inside) {
        storeSquare(batch, inner == kRow ? inside : outside,
                    inner == kRow ? outside : inside);
      });
    });
    tables.release(e);
  }

  // Where the block of transposed operand `last` starts in scratch.
  int64_t offsetOf(size_t last) const {
    int64_t bytes = 0;
    for (size_t i = 0; i < last; ++i)
      bytes += plan.transposedRows * plan.columnBlock * bytesOf(storage(i));
    return bytes;
  }

  Value addressOf(const Task &task, Value scratch, size_t i, Expr row,
                  Expr column) const {
    return advance(e, advance(e, scratch, e.getI8Type(), offsetOf(i)),
                   storage(i),
                   (row - task.rows.begin) * plan.columnBlock +
                       (column - task.columns.begin));
  }

  void transposeBlock(const Task &task, const Tables &tables, Value scratch,
                      size_t i) {
    Value value = plan.transposed[i];
    e.loop(task.columns.begin, task.columns.end, plan.lanes, [&](Expr column) {
      Span columns =
          space.spanAt(kColumn, column, task.columns.end, plan.lanes);
      forSpans(task.rows.begin, task.rows.end, plan.lanes,
               space.divides(plan.lanes, kRow), [&](const Span &rows) {
                 Point point = task.point.with(kRow, rows);
                 point.tables = &tables;
                 e.when(fetches(), [&] { fetchSquare(value, point, columns); });
                 transposeSquares(
                     e, plan.lanes, columns.count,
                     isBrief(value, rows, columns),
                     [&](Expr line) {
                       Point at = point.with(kColumn, column + line);
                       return Values{
                           toStorage(e, Evaluator(space).getVector(value, at))};
                     },
                     [&](size_t) {
                       return addressOf(task, scratch, i, rows.start, column);
                     },
                     plan.columnBlock);
               });
    });
  }

  // Fetches the lines that end the same square in the next rows.
  void fetchSquare(Value value, const Point &point, const Span &columns) {
    Point next = point.with(kRow, point.at[kRow] +
                                      (plan.transposedRows + plan.lanes - 1));
    for (const Access *read : nest.readsOf(value))
      if (read->loops & setOf(plan.axes[kRow]) &&
          read->loops & setOf(plan.axes[kColumn]))
        e.loop(columns.start, columns.start + columns.count, 1,
               [&](Expr column) {
                 Evaluator(space).prefetchWithin(
                     *read, next.with(kColumn, column), Cache::L2);
               });
  }

  // Whether the next rows are worth fetching. The processor follows the streams
  // of a few columns by itself.
  Expr fetches() const {
    if (plan.transposed.empty() ||
        space.extent(kColumn).constant().value_or(INT64_MAX) <= 2 * kMaxStreams)
      return e.boolean(false);
    return bytesOf(e, nest.outputs[0].memref) >= space.target.nearBytes;
  }

  void evaluate(const Task &task, Value scratch, const Point &point) {
    Evaluator evaluator(space);
    for (auto [i, value] : llvm::enumerate(plan.transposed)) {
      Value address =
          addressOf(task, scratch, i, point.at[kRow], point.at[kColumn]);
      evaluator.bind(
          value, point,
          fromStorage(e, load(e, point.span.typeOf(storage(i)), address),
                      value.getType()));
    }
    // Streaming loses on the short pieces of a transposed block's rows.
    if (plan.transposed.empty())
      writeStreaming(space, evaluator, point);
    else
      evaluator.write(point);

    e.when(fetches(), [&] {
      Evaluator(space).prefetch(
          nest.outputs[0],
          point.with(kRow, point.at[kRow] + plan.transposedRows), 0, Cache::L2);
    });
    evaluator.fetchHints(point);
  }

  const Space &space;
  Emitter &e;
  const Nest &nest;
  const Plan &plan;
};

} // namespace

void emitMap(const Space &space) { Mapper(space).run(); }

} // namespace mlir::loom
