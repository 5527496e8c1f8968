// For a task, with the steps that a method lacks left out:
//
//   for each block of the depth
//     pack the columns
//     for each strip of rows
//       pack the strip
//       for each tile: add to its sums
//       after the last block: run the rest of the body on the strip's sums

#include "dialects/Codegen/Driver.h"

#include "dialects/Codegen/Map.h"
#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Prepacking.h"
#include "dialects/Codegen/Tiles.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

class Driver {
public:
  explicit Driver(const Space &space)
      : space(space), e(space.e), plan(space.plan), partition(space),
        packsOnce(canPackOnce(space)), lhs(space, kRow, plan.rowStrip),
        rhs(space, kColumn,
            packsOnce
                ? *roundUp(space.extent(kColumn), plan.columnStep).constant()
                : plan.columnBlock) {}

  void run() {
    if (!partition.slices().is(1))
      return runInSlices();
    runTasks([&](Task task, Stretch rows, const Sums &sums) {
      if (tilesFinish() && space.divides(plan.columnStep, kColumn))
        return;
      if (tilesFinish())
        task.columns.begin =
            task.columns.end - task.columns.size() % plan.columnStep;
      finish(task, rows,
             [&](size_t i, const Point &point) { return sums.get(i, point); });
    });
  }

private:
  // Whether whole tiles store their results straight from registers. The rest
  // of the body is then emitted once for each accumulator, so it must be short.
  bool tilesFinish() const {
    constexpr size_t maxValues = 8;
    const Nest &nest = space.nest;
    SmallVector<const Access *> accesses = nest.readsOf(nest.results());
    accesses.push_back(nest.outputs.data());
    auto isContiguous = [&](const Access *access) {
      Walk walk(nest, *access, plan.axes[kColumn]);
      return walk.isLinear() && access->indirect.empty() &&
             llvm::is_contained({0, 1}, walk.stride());
    };
    auto isSimple = [&](Value value) {
      return nest.sourceOf(value) ||
             (!isa<math::MathDialect>(value.getDefiningOp()->getDialect()) &&
              bytesOf(value.getType()) != 2);
    };
    SetVector<Value> values = nest.needs(nest.results());
    return plan.method != Method::Inner && partition.slices().is(1) &&
           !plan.stream && values.size() <= maxValues &&
           llvm::all_of(values, isSimple) &&
           llvm::all_of(accesses, isContiguous);
  }

  // Runs the body from its reductions on, and stores the results.
  void finish(const Task &task, Stretch rows,
              function_ref<Value(size_t, const Point &)> sum) {
    forPoints(space, task, rows, [&](const Point &point) {
      Evaluator evaluator(space);
      Sums::finish(space, evaluator, point,
                   [&](size_t i) { return sum(i, point); });
    });
  }

  using Finisher = function_ref<void(const Task &, Stretch, const Sums &)>;

  void runTasks(Finisher finishStrip) {
    // Room for a vector or a tile past the end, which also staggers the rows.
    int64_t width = static_cast<int64_t>(
        llvm::alignTo(plan.columnBlock + 1 + plan.lanes, 16));
    Expr pitch = e.i64(width);
    // With one block of the depth, a strip's sums are used at once.
    Expr isShallow = space.extent(kDepth) <= plan.depthBlock;
    Expr sumRows = select(isShallow, e.i64(plan.rowStrip), plan.rowBlock);
    Value prepared = packsOnce ? packOnce(space, rhs) : Value();
    int64_t rhsBytes = packsOnce ? 0 : rhs.bytes();
    Expr scratchBytes =
        Sums::rowBytes(space, pitch) * sumRows + (lhs.bytes() + rhsBytes);

    parallelFor(
        e, partition.count(), partition.cost(), scratchBytes,
        [&](Expr number, Value scratch) {
          Task task = partition.taskAt(number);
          Value lhsMemory = advance(e, scratch, e.getI8Type(), rhsBytes);
          Value sumMemory = advance(e, lhsMemory, e.getI8Type(), lhs.bytes());

          // An empty depth still gives its results their initial values.
          Expr end = max(task.depth.end, task.depth.begin + 1);
          e.loop(task.depth.begin, end, plan.depthBlock, [&](Expr begin) {
            Stretch depth{begin,
                          space.divides(plan.depthBlock, kDepth) &&
                                  !space.extent(kDepth).is(0)
                              ? begin + plan.depthBlock
                              : min(begin + plan.depthBlock, task.depth.end)};
            Expr isFirst = equal(begin, task.depth.begin),
                 isLast = equal(depth.end, task.depth.end);
            Point point = Point().with(kBatch, task.batch);
            if (plan.blocksAreLinear)
              point.linearFrom = begin;
            Panels columns =
                packsOnce
                    ? rhs.at(advance(e, prepared, e.getI8Type(),
                                     begin / plan.depthBlock * rhs.bytes()),
                             e.i64(0))
                    : rhs.at(scratch, task.columns.begin);
            std::optional<Panels> next;
            if (packsOnce)
              next.emplace(rhs.at(
                  advance(e, prepared, e.getI8Type(),
                          select(isLast, 0, begin / plan.depthBlock + 1) *
                              rhs.bytes()),
                  select(isLast, 0 - task.columns.size(), 0)));
            else
              columns.pack(point, task.columns, depth);
            e.loop(
                task.rows.begin, task.rows.end, plan.rowStrip, [&](Expr first) {
                  Stretch strip{first,
                                min(first + plan.rowStrip, task.rows.end)};
                  Sums sums{space, sumMemory, pitch,
                            select(isShallow, first, task.rows.begin),
                            task.columns.begin};
                  Panels rows = lhs.at(lhsMemory, first);
                  rows.pack(point, strip, depth);
                  Expr part = max(min(first - task.rows.begin,
                                      first + kFetchParts * plan.rowStrip -
                                          task.rows.end),
                                  0) /
                              plan.rowStrip;
                  Expr height = e.i64(plan.tiles.back().rows);
                  if (plan.maxRows != 0)
                    height =
                        ceilDiv(strip.size(), ceilDiv(strip.size(), height));
                  e.loop(
                      first, height.is(plan.rowStrip) ? first + 1 : strip.end,
                      height, [&](Expr row) {
                        emitTileRow(space, {point,
                                            {row, min(row + height, strip.end)},
                                            task.columns,
                                            depth,
                                            isFirst,
                                            isLast,
                                            tilesFinish(),
                                            sums,
                                            rows,
                                            columns,
                                            next,
                                            part});
                      });
                  e.when(isLast, [&] { finishStrip(task, strip, sums); });
                });
          });
        });
  }

  // Each slice of the depth leaves its sums in a temporary array, and a second
  // loop combines them in order.
  void runInSlices() {
    Expr rows = space.extent(kRow), batches = space.extent(kBatch);
    Expr pitch = space.extent(kColumn) + plan.lanes;
    Expr batchBytes = Sums::rowBytes(space, pitch) * rows;
    Value bytes = e.toIndex(batchBytes * batches * partition.slices());
    Value buffer = memref::AllocOp::create(
        e, MemRefType::get(ShapedType::kDynamic, e.getI8Type()), bytes);
    Value memory = addressOf(e, buffer);
    auto partial = [&](Expr slice, Expr batch) {
      return Sums{space,
                  advance(e, memory, e.getI8Type(),
                          (slice * batches + batch) * batchBytes),
                  pitch, e.i64(0), e.i64(0)};
    };

    runTasks([&](const Task &task, Stretch strip, const Sums &sums) {
      Sums kept = partial(task.slice, task.batch);
      // Exactly these columns: a whole vector would spill into those of another
      // task.
      e.loop(strip.begin, strip.end, 1, [&](Expr row) {
        for (size_t i = 0; i < space.nest.reductions.size(); ++i)
          LLVM::MemcpyOp::create(e, kept.addressOf(i, row, task.columns.begin),
                                 sums.addressOf(i, row, task.columns.begin),
                                 task.columns.size() *
                                     bytesOf(space.nest.terms()[i].getType()),
                                 /*isVolatile=*/false);
      });
    });
    Expr cost =
        batchBytes * batches * partition.slices() / space.target.vectorBytes;
    parallelFor(e, batches, cost, e.i64(0), [&](Expr batch, Value) {
      Task task{
          batch, {}, {e.i64(0), rows}, {e.i64(0), space.extent(kColumn)}, {}};
      finish(task, task.rows, [&](size_t i, const Point &point) {
        Sums first = partial(e.i64(0), batch);
        return e.loop(1, partition.slices(), 1, first.get(i, point),
                      [&](Expr slice, ValueRange sum) {
                        return Values{first.combine(
                            i, sum[0], partial(slice, batch).get(i, point))};
                      })[0];
      });
    });
    memref::DeallocOp::create(e, buffer);
  }

  const Space &space;
  Emitter &e;
  const Plan &plan;
  Partition partition;
  bool packsOnce;
  Panels lhs, rhs;
};

} // namespace

void emitKernel(const Space &space) {
  if (space.plan.method == Method::Map)
    emitMap(space);
  else
    Driver(space).run();
}

} // namespace mlir::loom
