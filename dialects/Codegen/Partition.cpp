#include "dialects/Codegen/Partition.h"

#include "dialects/Codegen/Prepacking.h"
#include "dialects/Codegen/Sums.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

// With this many tasks for each thread, an uneven share no longer matters.
static constexpr int64_t kAmpleTasks = 8;

// Some 15 us. A thread that ends this much later than the others shows.
static constexpr int64_t kLongTaskCycles = 50'000;

// The least sides of a task that is cut only to be short. It needs half of the
// columns if it reads its rows in place, and more rows if it packs its columns.
static constexpr int64_t kMinColumns = 64, kMinRows = 128,
                         kMinRowsForConstants = 96, kMinPackingRows = 512;

// Columns that are read in place are streams, and a short one is mostly cold.
static constexpr int64_t kMinStreamedColumns = 4096;

// A cut of the rows costs this many times as much as one of the columns, if
// only the columns are packed.
static constexpr int64_t kRepackingCost = 8;

// The depth is sliced for results this small, which cannot keep threads busy
// otherwise, and whose partial sums then fit the second cache.
static constexpr int64_t kMaxSlicedResults = 16384;
static constexpr int64_t kMaxDepthSlices = 64,
                         kMaxPartialSums = int64_t{1} << 16;
static constexpr int64_t kMinSliceCycles = 8 * kMinTaskCycles;

// So is a depth this many times as long as the result's sides, as in a weight's
// gradient. Tasks that cut the result would each read a whole operand.
static constexpr int64_t kLongDepth = 8;
// Its slices are long enough to repay storing and adding their sums.
static constexpr int64_t kMinLongSlice = 512, kMaxPartialBytes = 4 << 20;

// Fewer rows do not repay a loop of their own.
static constexpr double kMinSharingRows = 4;

void forPoints(const Space &space, const Task &task, Stretch rows,
               function_ref<void(const Point &)> visit) {
  const Plan &plan = space.plan;
  auto visitRows = [&](Point first, Stretch some) {
    space.e.loop(some.begin, some.end, 1, [&](Expr row) {
      Point point = first.with(kRow, row);
      if (plan.axes[kColumn].empty())
        return visit(point.with(kColumn, space.e.i64(0)));
      bool isWhole =
          space.divides(plan.lanes, kColumn) &&
          (plan.columnStep % plan.lanes == 0 || task.columns.begin.is(0));
      forSpans(
          task.columns.begin, task.columns.end, plan.lanes, isWhole,
          [&](const Span &span) { visit(point.with(kColumn, span)); },
          plan.columnStep % plan.lanes == 0);
    });
  };
  // Finding a row takes divisions, which its neighbours can share.
  std::optional<Size> run = commonRun(
      space.nest, space.nest.accessesOf(space.nest.results()), plan.axes[kRow]);
  if (!run || run->estimate() < kMinSharingRows)
    return visitRows(task.point, rows);
  forRuns(*run, rows, {}, [&](Stretch some, ValueRange) {
    Point first = task.point;
    first.linearFrom[kRow] = some.begin;
    visitRows(first, some);
    return Values();
  });
}

Partition::Partition(const Space &space)
    : space(space), cycles(estimateCycles(space)),
      unit{1, space.plan.rowStrip, space.plan.columnUnit(),
           space.plan.depthBlock} {
  parts[kBatch] = space.extent(kBatch);
  parts[kRow] = ceilDiv(space.extent(kRow), space.plan.rowBlock);
  parts[kColumn] = ceilDiv(space.extent(kColumn), space.columnBlock());
  parts[kDepth] = countSlices();
  balance();
}

Expr estimateCycles(const Space &space) {
  const Nest &nest = space.nest;
  // Two operations issue in a cycle.
  auto halfCycles = [&](ValueRange roots) {
    return 1 + nest.countOperations(roots);
  };
  int64_t termCost =
      space.plan.method == Method::Packed ? 1 : halfCycles(nest.terms());
  Expr perResult = space.extent(kDepth) * termCost + halfCycles(nest.results());
  Expr total = nest.extentOf(nest.parallel).emit(space.e) * perResult /
               (2 * space.plan.lanes);
  for (const Access &access :
       llvm::concat<const Access>(nest.inputs, nest.outputs))
    total = total + nest.footprintOf(access).emit(space.e) *
                        bytesOf(access.element) / kBytesPerCycle;
  return total;
}

Expr partialPitch(const Space &space) {
  return space.extent(kColumn) + space.plan.lanes;
}

Expr partialBytes(const Space &space) {
  return Sums::rowBytes(space, partialPitch(space)) * space.extent(kRow);
}

Expr Partition::countSlices() const {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  Expr results = max(space.nest.extentOf(space.nest.parallel).emit(e), 1);
  Expr depth = space.extent(kDepth), one = e.i64(1);
  // Being ready for slices takes code, which a short depth never repays.
  if (plan.method == Method::Map || plan.isShallow ||
      (!results.constant() &&
       (space.nest.isStep() || canPackOnce(space) ||
        depth.constant().value_or(INT64_MAX) < kLongDepth * kMinLongSlice)))
    return one;
  Expr most =
      select(results <= kMaxSlicedResults, kMaxPartialSums / results, one);
  Expr sliceBytes = max(partialBytes(space) * space.extent(kBatch), 1);
  if (plan.method == Method::Packed && !canPackOnce(space) &&
      !space.nest.isStep())
    most = select(
        depth >= max(space.extent(kRow), space.extent(kColumn)) * kLongDepth,
        max(most, min(depth / kMinLongSlice, kMaxPartialBytes / sliceBytes)),
        most);
  if (most.is(1))
    return one;
  // A multiple of four divides evenly among two threads or four.
  Expr slices = min(min(cycles / kMinSliceCycles, unitsOf(kDepth)),
                    min(most, kMaxDepthSlices));
  return select(slices < 4, select(slices < 2, one, 2), slices & ~3);
}

Expr Partition::unitsOf(Axis axis) const {
  return ceilDiv(space.extent(axis), unit[axis]);
}

Expr Partition::count() const {
  return parts[kBatch] * parts[kDepth] * parts[kRow] * parts[kColumn];
}

static bool readsRowsInPlace(const Plan &plan) {
  return plan.method == Method::Packed && plan.lhs.empty();
}

static int64_t leastSide(const Space &space, Axis axis) {
  const Plan &plan = space.plan;
  if (axis == kColumn && plan.method == Method::Direct)
    return kMinStreamedColumns;
  if (axis == kColumn)
    return readsRowsInPlace(plan) ? kMinColumns / 2 : kMinColumns;
  if (plan.streamsEachRow())
    return plan.rowStrip;
  if (canPackOnce(space))
    return kMinRowsForConstants;
  return plan.method == Method::Packed ? kMinPackingRows : kMinRows;
}

// Asked at the start of the block, where no write keeps CSE from merging the
// answers. Layers of one shape then share the loop that balances their tasks.
static Expr countThreads(Emitter &e) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToStart(e.getInsertionBlock());
  return e.fold<ThreadsOp>();
}

// Cuts the longer side of the blocks until the tasks divide among the threads.
void Partition::balance() {
  Emitter &e = space.e;
  Expr worthwhile = cycles / kMinTaskCycles;
  if (worthwhile.constant().value_or(2) < 2)
    return;
  Expr threads = max(min(countThreads(e), worthwhile), 1);
  Expr rowUnits = unitsOf(kRow), columnUnits = unitsOf(kColumn);
  // Threads that share rows fight over the lines between their columns. So rows
  // are cut first, while packing the columns again is cheap beside writing
  // them.
  Expr wanted = max(
      min(threads * kAmpleTasks, worthwhile) / max(parts[kColumn], 1), threads);
  Expr cheapCuts =
      space.plan.streamsEachRow()
          ? rowUnits
          : min(space.extent(kRow) / (4 * space.extent(kDepth) + 1),
                rowUnits / 2);
  cheapCuts = min(cheapCuts, wanted / max(parts[kBatch], 1));
  // Cores differ in speed, so long tasks are cut further where that is cheap.
  auto hasRoom = [&](Axis axis, Expr count) {
    return space.extent(axis) >= (count + 1) * leastSide(space, axis);
  };
  const int64_t bias = readsRowsInPlace(space.plan) ? kRepackingCost : 1;
  Values counts = e.loopWhile(
      {max(parts[kRow], cheapCuts), parts[kColumn]},
      [&](ValueRange state) {
        Expr rows = e(state[0]), columns = e(state[1]);
        Expr tasks = parts[kBatch] * parts[kDepth] * rows * columns;
        Expr isLong = (cycles > tasks * kLongTaskCycles) & (threads > 1) &
                      (hasRoom(kRow, rows) | hasRoom(kColumn, columns));
        return (unequal(tasks % threads, 0) | isLong) &
               (tasks < threads * kAmpleTasks) &
               ((rows < rowUnits) | (columns < columnUnits));
      },
      [&](ValueRange state) -> Values {
        Expr rows = e(state[0]), columns = e(state[1]);
        Expr isWide =
            space.extent(kColumn) * rows * bias >= space.extent(kRow) * columns;
        Expr isBetter =
            select(equal(hasRoom(kRow, rows), hasRoom(kColumn, columns)),
                   isWide, hasRoom(kColumn, columns));
        Expr cutsColumns =
            (columns < columnUnits) & (isBetter | equal(rows, rowUnits));
        return {select(cutsColumns, rows, rows + 1),
                select(cutsColumns, columns + 1, columns)};
      });
  if (!rowUnits.is(1))
    parts[kRow] = e(counts[0]);
  if (!columnUnits.is(1))
    parts[kColumn] = e(counts[1]);
}

Stretch Partition::rangeOf(Axis axis, Expr part) const {
  Expr extent = space.extent(axis), count = parts[axis];
  // A thread takes neighbours, so the parts with a unit more are spread out.
  Expr share = unitsOf(axis) / count, extra = unitsOf(axis) % count;
  auto start = [&](Expr i) {
    return (i * share + i * extra / count) * unit[axis];
  };
  return {start(part), min(start(part + 1), extent)};
}

Task Partition::taskAt(Expr number) const {
  Emitter &e = space.e;
  std::array<Stretch, kAxes> ranges;
  Expr slice = e.i64(0);
  for (Axis axis : {kColumn, kRow, kDepth}) {
    // Dividing by one would take longer than a small matrix of a batch does.
    Expr count = parts[axis];
    Values found = e.choose(
        equal(count, 1),
        [&] { return Values{number, e.i64(0), e.i64(0), space.extent(axis)}; },
        [&] {
          Stretch range = rangeOf(axis, number % count);
          return Values{number / count, number % count, range.begin, range.end};
        });
    number = e(found[0]);
    slice = e(found[1]);
    ranges[axis] = {e(found[2]), e(found[3])};
  }
  return {Point().with(kBatch, parts[kBatch].is(1) ? e.i64(0) : number), slice,
          ranges[kRow], ranges[kColumn], ranges[kDepth]};
}

} // namespace mlir::loom
