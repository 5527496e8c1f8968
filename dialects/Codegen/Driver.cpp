// For a task, with the steps that a method lacks left out:
//
//   for each block of the depth
//     pack the columns, unless the first tiles do
//     leave rows that are mostly zero to ZeroSkipping, or else
//     for each strip of rows
//       pack the strip
//       for each tile: add to its sums
//       after the last block: run the rest of the body on the strip's sums

#include "dialects/Codegen/Driver.h"

#include "dialects/Codegen/Gather.h"
#include "dialects/Codegen/Map.h"
#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Prepacking.h"
#include "dialects/Codegen/Tiles.h"
#include "dialects/Codegen/Tropical.h"
#include "dialects/Codegen/ZeroSkipping.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

class Driver {
public:
  explicit Driver(const Space &space)
      : space(space), e(space.e), plan(space.plan), partition(space),
        isSliced(partition.slices() > 1), packsOnce(canPackOnce(space)),
        lhs(space, kRow, plan.rowStrip),
        rhs(space, kColumn,
            packsOnce
                ? *roundUp(space.extent(kColumn), plan.columnStep).constant()
                : mostColumns()) {
    if (plan.skipping && packsOnce && isSliced.is(0))
      skipper.emplace(space);
  }

  void run() {
    if (!isSliced.is(0))
      return runInSlices();
    runTasks([&](const Task &task, Stretch rows, const Sums &sums) {
      finishSums(task, rows, sums);
    });
  }

private:
  int64_t mostColumns() const { return plan.columnBlock * plan.widening; }

  // Whether tiles store their results straight from registers. The rest
  // of the body is then emitted once for each accumulator, so it must be short.
  bool tilesFinish() const {
    constexpr size_t maxValues = 8;
    constexpr int64_t maxScalars = 16;
    const Nest &nest = space.nest;
    // A vector of sums that were just stored one by one would wait for every
    // earlier store, such as those of the last step's results.
    if (plan.method == Method::Inner)
      return nest.isStep() &&
             nest.extentOf(nest.parallel).constant().value_or(INT64_MAX) <=
                 maxScalars;
    auto isContiguous = [&](const Access *access) {
      Walk walk(nest, *access, plan.axes[kColumn]);
      return walk.isLinear() && access->indirect.empty() &&
             llvm::is_contained({0, 1}, walk.stride());
    };
    auto isSimple = [&](Value value) {
      return nest.sourceOf(value) ||
             !isa<math::MathDialect>(value.getDefiningOp()->getDialect());
    };
    SetVector<Value> values = nest.needs(nest.results());
    return !plan.stream && values.size() <= maxValues &&
           llvm::all_of(values, isSimple) &&
           llvm::all_of(nest.accessesOf(nest.results()), isContiguous);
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

  void finishSums(const Task &task, Stretch rows, const Sums &sums) {
    if (!tilesFinish())
      finish(task, rows,
             [&](size_t i, const Point &point) { return sums.get(i, point); });
  }

  using Finisher = function_ref<void(const Task &, Stretch, const Sums &)>;

  void runTasks(Finisher finishStrip) {
    Value prepared = packsOnce ? packOnce(space, rhs) : Value();
    int64_t rhsBytes = packsOnce ? 0 : rhs.bytes();
    Expr sumRows = select(isShallow(), e.i64(plan.rowStrip), plan.rowBlock);
    int64_t lhsBytes = skipper ? skipper->bytes() : lhs.bytes();
    Expr scratchBytes =
        Sums::rowBytes(space, sumPitch()) * sumRows + (lhsBytes + rhsBytes);
    parallelFor(e, partition.count(), partition.cost(), scratchBytes,
                [&](Expr number, Value scratch) {
                  Value rows = advance(e, scratch, e.getI8Type(), rhsBytes);
                  runTask(partition.taskAt(number),
                          {rows, packsOnce ? prepared : scratch,
                           advance(e, rows, e.getI8Type(), lhsBytes)},
                          finishStrip);
                });
  }

  // With one block of the depth, a strip's sums are used at once.
  Expr isShallow() const { return space.extent(kDepth) <= plan.depthBlock; }

  // Room for a vector or a tile past the end, which also staggers the rows.
  Expr sumPitch() const {
    return roundUp(space.columnBlock() + 1 + plan.lanes, 16);
  }

  struct Memory {
    Value rows, columns, sums;
  };

  void runTask(Task task, const Memory &memory, Finisher finishStrip) {
    Tables tables;
    task.point.tables = &tables;
    if (isSliced.constant().value_or(0) == 0)
      tables.fill(space, kColumn, space.nest.accessesOf(space.nest.results()),
                  task.columns, mostColumns());
    if (!packsOnce)
      tables.fill(space, kColumn, rhs.readsAlong(kColumn), task.columns,
                  mostColumns());

    // A strip with a stream of its own follows that to its end.
    if (plan.streamsEachRow()) {
      Expr height = select(isShallow(), e.i64(plan.rowBlock), plan.rowStrip);
      e.loop(task.rows.begin, task.rows.end, height, [&](Expr first) {
        Task strip = task;
        strip.rows = {first, min(first + height, task.rows.end)};
        runDepth(strip, memory, tables, finishStrip);
      });
    } else {
      runDepth(task, memory, tables, finishStrip);
    }
    tables.release(e);
  }

  void runDepth(const Task &task, const Memory &memory, Tables &tables,
                Finisher finishStrip) {
    // An empty depth still gives its results their initial values.
    Expr end = max(task.depth.end, task.depth.begin + 1);
    e.loop(task.depth.begin, end, plan.depthBlock, [&](Expr begin) {
      bool isWhole =
          space.divides(plan.depthBlock, kDepth) && !space.extent(kDepth).is(0);
      Stretch depth{begin, isWhole
                               ? begin + plan.depthBlock
                               : min(begin + plan.depthBlock, task.depth.end)};
      tables.fill(space, kDepth, gatheredAlongDepth(), depth, plan.depthBlock);
      runBlock(task, depth, memory, tables, finishStrip);
    });
  }

  SmallVector<const Access *> gatheredAlongDepth() const {
    if (plan.method == Method::Inner && !plan.run)
      return space.nest.readsOf(space.nest.terms());
    SmallVector<const Access *> reads = lhs.readsAlong(kDepth);
    if (!packsOnce)
      reads.append(rhs.readsAlong(kDepth));
    return reads;
  }

  // Where the next task's columns are likely to begin. As many as this task's
  // exist from there, since fetching from a page that is not mapped is slow.
  Expr columnsAfter(const Task &task) const {
    Expr all = space.extent(kColumn);
    return select(task.columns.end < all,
                  min(task.columns.end,
                      roundUp(all, plan.columnStep) - task.columns.size()),
                  0);
  }

  void runBlock(const Task &task, Stretch depth, const Memory &memory,
                Tables &tables, Finisher finishStrip) {
    Expr isLast = equal(depth.end, task.depth.end);
    auto constants = [&](Expr block, Expr origin) {
      return rhs.at(
          advance(e, memory.columns, e.getI8Type(), block * rhs.bytes()),
          origin);
    };
    Expr block = depth.begin / plan.depthBlock;
    Panels columns = packsOnce ? constants(block, e.i64(0))
                               : rhs.at(memory.columns, task.columns.begin);
    std::optional<Panels> next;
    Expr tilesPack = plan.packsInTiles && !packsOnce
                         ? task.rows.size() >= plan.tiles.back().rows
                         : e.boolean(false);
    if (packsOnce)
      next.emplace(constants(
          select(isLast, 0, block + 1),
          select(isLast, task.columns.begin - columnsAfter(task), 0)));
    else
      e.when(tilesPack ^ -1,
             [&] { columns.pack(task.point, task.columns, depth); });
    auto inTiles = [&] {
      runStrips(task, depth, memory, {columns, next, tilesPack}, tables,
                finishStrip);
    };
    if (!skipper)
      return inTiles();
    Sums sums{space, memory.sums, sumPitch(), task.rows.begin,
              task.columns.begin};
    e.when(
        skipper->suits(task, depth, columns),
        [&] { skipper->run(task, depth, {columns, *next, sums, memory.rows}); },
        inTiles);
  }

  // The columns of a block, those of the next if they are constants, and
  // whether the first tiles pack them.
  struct Columns {
    const Panels &own;
    const std::optional<Panels> &next;
    Expr tilesPack;
  };

  void runStrips(const Task &task, Stretch depth, const Memory &memory,
                 const Columns &block, Tables &tables, Finisher finishStrip) {
    const auto &[columns, next, tilesPack] = block;
    Expr isFirst = equal(depth.begin, task.depth.begin),
         isLast = equal(depth.end, task.depth.end);
    Expr areColumnsOrdinary =
        isOrdinary(space, columns, kColumn, task.columns, depth);

    e.loop(task.rows.begin, task.rows.end, plan.rowStrip, [&](Expr first) {
      Stretch strip{first, min(first + plan.rowStrip, task.rows.end)};
      Sums sums{space, memory.sums, sumPitch(),
                select(isShallow(), first, task.rows.begin),
                task.columns.begin};
      tables.fill(space, kRow, lhs.readsAlong(kRow), strip, plan.rowStrip);
      Panels rows = lhs.ofStrip(memory.rows, task.point, strip, depth);
      Expr ordinary = plan.hasFloatDot()
                          ? rows.hasOrdinaryRows(strip, depth)
                          : areColumnsOrdinary &
                                isOrdinary(space, rows, kRow, strip, depth);
      Expr part = max(min(first - task.rows.begin,
                          first + countFetchingStrips(space) * plan.rowStrip -
                              task.rows.end),
                      0) /
                  plan.rowStrip;
      Expr height = e.i64(plan.tiles.back().rows);
      if (plan.maxRows != 0)
        height = ceilDiv(strip.size(), ceilDiv(strip.size(), height));
      e.loop(first, height.is(plan.rowStrip) ? first + 1 : strip.end, height,
             [&](Expr row) {
               TileRow work{task.point,
                            {row, min(row + height, strip.end)},
                            task.columns,
                            depth,
                            isFirst,
                            isLast,
                            e.boolean(tilesFinish()) &
                                equal(partition.slices(), 1),
                            sums,
                            rows,
                            columns,
                            next,
                            part,
                            ordinary};
               e.when(
                   tilesPack & equal(row, task.rows.begin),
                   [&] {
                     TileRow packing = work;
                     packing.packs = true;
                     emitTileRow(space, packing);
                   },
                   [&] { emitTileRow(space, work); });
             });
      e.when(isLast, [&] { finishStrip(task, strip, sums); });
    });
  }

  // Each slice of the depth leaves its sums in a temporary array, and a second
  // loop combines them in order. Dynamic sizes may turn out to need neither.
  void runInSlices() {
    Expr rows = space.extent(kRow), batches = space.extent(kBatch);
    Expr pitch = partialPitch(space), batchBytes = partialBytes(space);
    Value bytes = e.toIndex(batchBytes * batches * partition.slices());
    auto type = MemRefType::get(ShapedType::kDynamic, e.getI8Type());
    Value buffer = e.choose(
        isSliced,
        [&] { return Values{memref::AllocOp::create(e, type, bytes)}; },
        [&] {
          return Values{
              ViewOp::create(e, type, Value(e.index(0)),
                             LLVM::ZeroOp::create(e, pointerType(e)))};
        })[0];
    Value memory = addressOf(e, buffer);
    auto partial = [&](Expr slice, Expr batch) {
      return Sums{space,
                  advance(e, memory, e.getI8Type(),
                          (slice * batches + batch) * batchBytes),
                  pitch, e.i64(0), e.i64(0)};
    };

    auto keep = [&](const Task &task, Stretch strip, const Sums &sums) {
      Sums kept = partial(task.slice, task.point.at[kBatch]);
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
    };
    runTasks([&](const Task &task, Stretch strip, const Sums &sums) {
      e.when(
          isSliced, [&] { keep(task, strip, sums); },
          [&] { finishSums(task, strip, sums); });
    });
    Expr cost =
        batchBytes * batches * partition.slices() / space.target.vectorBytes;
    auto combineRow = [&](Expr number, Value) {
      Expr batch = number / rows, row = number % rows;
      Task task{Point().with(kBatch, batch),
                {},
                {row, row + 1},
                {e.i64(0), space.extent(kColumn)},
                {}};
      finish(task, task.rows, [&](size_t i, const Point &point) {
        Sums first = partial(e.i64(0), batch);
        return e.loop(1, partition.slices(), 1, first.get(i, point),
                      [&](Expr slice, ValueRange sum) {
                        return Values{first.combine(
                            i, sum[0], partial(slice, batch).get(i, point))};
                      })[0];
      });
    };
    e.when(isSliced, [&] {
      parallelFor(e, batches * rows, cost, e.i64(0), combineRow);
      memref::DeallocOp::create(e, buffer);
    });
  }

  const Space &space;
  Emitter &e;
  const Plan &plan;
  Partition partition;
  Expr isSliced;
  bool packsOnce;
  Panels lhs, rhs;
  std::optional<ZeroSkipper> skipper;
};

} // namespace

void emitKernel(const Space &space) {
  if (space.plan.method == Method::Map)
    emitMap(space);
  else if (space.plan.method == Method::Gather)
    emitGather(space);
  else
    Driver(space).run();
}

} // namespace mlir::loom
