#include "dialects/Codegen/Tiles.h"

#include "dialects/Codegen/Prefetcher.h"

namespace mlir::loom {
namespace {

// Steps of the depth in one trip of a loop over packed panels. The loop's own
// three instructions then no longer compete with the tile's.
constexpr int kPackedUnroll = 4;

// The most vectors of the depth in a trip of an inner product's loop.
constexpr int64_t kMaxTripVectors = 4;

// The vectors that a tile of inner products may take without a loop.
constexpr int64_t kMaxUnrolledVectors = 32;

// A depth this short is unrolled whole, which folds a window's offsets away.
constexpr int64_t kMaxUnrolledDepth = 9;

class TileEmitter {
public:
  TileEmitter(const Space &space, const TileRow &work, Tile tile)
      : space(space), e(space.e), nest(space.nest), plan(space.plan),
        work(work), tile(tile) {
    bool isExact =
        tile.rows == 1 || plan.maxRows != 0 || space.extent(kRow).constant();
    for (int i = 0; i < tile.rows; ++i) {
      Expr row = work.rows.begin + i;
      rows.push_back(isExact ? row : min(row, work.rows.end - 1));
    }
  }

  void run() {
    const Stretch &columns = work.columns;
    if (plan.method == Method::Inner)
      return forSpans(
          columns.begin, columns.end, tile.width,
          space.divides(tile.width, kColumn), [&](const Span &span) {
            if (span.count.constant())
              return runInner(span.start,
                              static_cast<int>(*span.count.constant()));
            e.loop(span.start, columns.end, 1,
                   [&](Expr column) { runInner(column, 1); });
          });
    int step = tile.width * plan.lanes;
    if (plan.method == Method::Packed)
      return e.loop(columns.begin, columns.end, step,
                    [&](Expr column) { runPacked(column); });
    forSpans(columns.begin, columns.end, step, space.divides(step, kColumn),
             [&](const Span &span) {
               if (span.count.constant())
                 return runDirect(span.start, span.count);
               // Each vector that is left is a tile of its own.
               Expr end = span.start + span.count;
               e.loop(span.start, end, plan.lanes, [&](Expr column) {
                 runDirect(
                     column,
                     space.spanAt(kColumn, column, end, plan.lanes).count);
               });
             });
  }

private:
  // A tile's accumulators are in the order [cell][reduction], and cells in the
  // order [row][column].
  using Cells = SmallVector<Point>;

  Cells cellsOf(function_ref<Point(const Point &, int)> place, int width) {
    // One position for each column, so that its rows share what they read.
    Cells line, cells;
    for (int i = 0; i < width; ++i)
      line.push_back(place(work.point, i));
    for (Expr row : rows)
      for (const Point &point : line)
        cells.push_back(point.with(kRow, row));
    return cells;
  }

  // `count` columns, in whole vectors but for the last.
  Cells vectorsOf(Expr column, Expr count) {
    int64_t width =
        llvm::divideCeilSigned(count.constant().value_or(1), plan.lanes);
    return cellsOf(
        [&](const Point &point, int i) {
          Expr left = count - i * plan.lanes;
          return point.with(kColumn, Span{column + i * plan.lanes, plan.lanes,
                                          min(left, plan.lanes)});
        },
        static_cast<int>(width));
  }

  Values neutrals(size_t cells) {
    Values sums;
    for (size_t cell = 0; cell < cells; ++cell)
      for (ReduceOp op : nest.reductions)
        sums.push_back(neutral(e, op.getCombiner(),
                               VectorType::get(plan.lanes, op.getType())));
    return sums;
  }

  // Adds the terms at `point` to the accumulators of its cell.
  void accumulate(Evaluator &evaluator, const Point &point,
                  MutableArrayRef<Value> sums) {
    if (plan.dot) {
      auto factor = [&](size_t i) -> Value {
        Expr value = evaluator.getVector(plan.dot->factors[i], point);
        return point.along == kDepth ? asDotOperand(space, value, point.span)
                                     : value;
      };
      sums[0] =
          DotOp::create(e, sums[0].getType(), plan.dot->instruction->intrinsic,
                        sums[0], factor(0), factor(1));
      return;
    }
    for (auto [i, reduction] : llvm::enumerate(nest.reductions)) {
      ReduceOp op = reduction;
      Value next = combine(e, op.getCombiner(), sums[i],
                           evaluator.getVector(op.getTerm(), point));
      sums[i] = point.along == kDepth
                    ? select(point.span.mask(), e(next), e(sums[i]))
                    : next;
    }
  }

  MutableArrayRef<Value> sumsOf(Values &sums, size_t cell) {
    return MutableArrayRef(sums).slice(cell * nest.reductions.size(),
                                       nest.reductions.size());
  }

  // Runs `step` for [0, count), `unroll` steps to a trip.
  Values repeat(Expr count, int unroll, bool isWhole, ValueRange initial,
                function_ref<void(Expr, int, Values &)> step) {
    auto run = [&](Expr begin, Expr end, int steps, ValueRange sums) {
      return e.loop(begin, end, steps, sums,
                    [&](Expr first, ValueRange carried) {
                      Values next(carried);
                      for (int i = 0; i < steps; ++i)
                        step(first, i, next);
                      return next;
                    });
    };
    Expr whole = isWhole ? count : count - count % unroll;
    return run(whole, count, 1, run(e.i64(0), whole, unroll, initial));
  }

  // Combines the accumulators with the sums of earlier blocks of the depth. A
  // repeated row or column has room of its own among those.
  void flush(const Cells &cells, Expr column, int pitch, ValueRange fresh) {
    size_t width = cells.size() / rows.size(), count = nest.reductions.size();
    Sums sums = work.sums.from(work.rows.begin, column);
    auto place = [&](size_t i) {
      return cells[i / count]
          .with(kRow, e.i64(i / count / width))
          .with(kColumn, e.i64(i / count % width * pitch));
    };
    Values totals = e.choose(
        work.isFirst, [&] { return Values(fresh); },
        [&] {
          Values totals;
          for (auto [i, sum] : llvm::enumerate(fresh))
            totals.push_back(
                sums.combine(i % count, sums.get(i % count, place(i)), sum));
          return totals;
        });

    Expr finishes = e.boolean(false);
    if (work.finishes && cells.back().span.count.is(plan.lanes))
      finishes =
          space.divides(plan.columnStep, kColumn)
              ? work.isLast
              : work.isLast & (column < work.columns.end - work.columns.size() %
                                                               plan.columnStep);
    e.when(
        finishes,
        [&] {
          Evaluator evaluator(space);
          for (auto [cell, point] : llvm::enumerate(cells))
            Sums::finish(space, evaluator, point,
                         [&](size_t i) { return totals[cell * count + i]; });
        },
        [&] {
          for (auto [i, sum] : llvm::enumerate(totals))
            sums.set(i % count, place(i), sum);
        });
  }

  // The operands whose elements each serve a run of the depth, like scales.
  SmallVector<const Access *> stretchedReads() const {
    return llvm::filter_to_vector(
        nest.readsOf(nest.terms()), [&](const Access *read) {
          return nest.stretchOf(*read, plan.axes[kDepth]) > 0;
        });
  }

  void runDirect(Expr column, Expr count) {
    Cells cells = vectorsOf(column, count);
    int64_t depth = work.depth.size().constant().value_or(0);
    int64_t unroll = depth > 0 && depth <= kMaxUnrolledDepth &&
                             count.constant() >= plan.lanes
                         ? depth
                         : 1;
    Values sums = repeat(
        work.depth.size(), static_cast<int>(unroll), /*isWhole=*/true,
        neutrals(cells.size()), [&](Expr first, int i, Values &sums) {
          Evaluator evaluator(space);
          Expr at = work.depth.begin + first + i;
          for (auto [cell, point] : llvm::enumerate(cells))
            accumulate(evaluator, point.with(kDepth, at), sumsOf(sums, cell));
          if (plan.stream)
            fetch.stream(*plan.stream, cells[0].with(kDepth, at),
                         std::ssize(cells) / std::ssize(rows) * plan.lanes);
        });
    flush(cells, column, plan.lanes, sums);
  }

  void runPacked(Expr column) {
    Cells cells = vectorsOf(column, e.i64(int64_t{tile.width} * plan.lanes));
    fetch.around(column);
    auto step = [&](Expr first, int i, Values &sums) {
      Evaluator evaluator(space);
      Expr at = work.depth.begin + first + i;
      if (i == 0)
        fetch.during(column, first);
      auto bind = [&](const Panels &panels, const Point &point, Expr position,
                      int lane, Type shape) {
        for (auto [v, value] : llvm::enumerate(panels.values)) {
          Type storage = panels.storageOf(v);
          Value address = advance(e, panels.addressOf(v, position, first + i),
                                  storage, lane);
          evaluator.bind(
              value, point,
              fromStorage(e, load(e, withElement(shape, storage), address),
                          value.getType()));
        }
      };
      for (auto [cell, place] : llvm::enumerate(cells)) {
        Point point = place.with(kDepth, at);
        int vector = static_cast<int>(cell % tile.width);
        if (cell / tile.width == 0)
          bind(work.rhs, point, column, vector * plan.lanes,
               point.span.typeOf(e.getI8Type()));
        if (vector == 0)
          bind(work.lhs, point, point.at[kRow], 0, e.getI8Type());
        accumulate(evaluator, point, sumsOf(sums, cell));
      }
    };
    // A term that is an instruction of its own would be scheduled early, and
    // spill.
    bool isFused =
        plan.dot ? plan.dot->instruction->accumulates : plan.addsProducts(nest);
    int unroll = isFused ? kPackedUnroll : kPackedUnroll / 2;
    Values sums =
        repeat(ceilDiv(work.depth.size(), plan.group()), unroll,
               space.divides(int64_t{unroll} * plan.group(), kDepth) &&
                   plan.lanes % unroll == 0,
               neutrals(cells.size()), step);
    flush(cells, column, plan.lanes, sums);
  }

  void runInner(Expr column, int columns) {
    Cells cells =
        cellsOf([&](const Point &point,
                    int i) { return point.with(kColumn, column + i); },
                columns);
    fetch.gathered(ArrayRef(cells).take_front(columns), work.depth);
    // Entries of one row of a sparse matrix share what that row selects.
    Value parent = columns > 1 ? findParent() : nullptr;
    Evaluator evaluator(space);
    Values sums = e.choose(
        parent ? equal(evaluator.get(parent, cells[0]),
                       evaluator.get(parent, cells[columns - 1]))
               : e.boolean(false),
        [&] { return sumInner(cells, parent); },
        [&] { return sumInner(cells, nullptr); });
    flush(cells, column, 1, acrossLanes(sums));
  }

  // A subscript that never falls from one column to the next, or null.
  Value findParent() const {
    for (const Access *read : nest.readsOf(nest.terms()))
      for (Value subscript : llvm::make_first_range(read->indirect))
        if (plan.axes[kColumn].size() == 1 && nest.rises(subscript) &&
            nest.loopsOf(subscript) == setOf(plan.axes[kColumn]))
          return subscript;
    return nullptr;
  }

  // If not null, `shared` is the same in all cells.
  Values sumInner(const Cells &cells, Value shared) {
    size_t columns = cells.size() / rows.size();
    int width = plan.lanes * plan.group();
    // A small tile has several copies of its accumulators, which take turns.
    // Terms with scales take long enough anyway, and need the registers.
    SmallVector<const Access *> stretched = stretchedReads();
    size_t wanted = stretched.empty() ? kIndependentSums : kIndependentSums / 2;
    int copies = static_cast<int>(
        llvm::bit_floor(std::max<size_t>(1, wanted / cells.size())));
    Value common = shared ? Evaluator(space).get(shared, cells[0]) : Value();
    auto step = [&](Expr start, Expr count, size_t copy, Values &sums) {
      Evaluator evaluator(space);
      for (size_t i = 0; i < columns && shared; ++i)
        evaluator.bind(shared, cells[i], common);
      for (auto [cell, point] : llvm::enumerate(cells))
        accumulate(
            evaluator,
            point.with(kDepth, Span{start, width, count, /*isAligned=*/true}),
            sumsOf(sums, copy * cells.size() + cell));
    };

    const Stretch &depth = work.depth;
    // A trip that covers a run reads its scale once. Scales are few, so a
    // block of them is fetched at once.
    int64_t trip = int64_t{copies} * width;
    for (const Access *read : stretched) {
      if (int64_t run = nest.stretchOf(*read, plan.axes[kDepth]);
          run > trip && run <= kMaxTripVectors * width &&
          llvm::isPowerOf2_64(run))
        trip = run;
      for (size_t i = 0; i < columns && read != plan.stream; ++i)
        fetch.stream(*read, cells[i].with(kDepth, depth.begin),
                     plan.depthBlock);
    }
    // A short depth is a single trip, whose addresses are all constants.
    if (int64_t size = depth.size().constant().value_or(0);
        size > trip && size % trip == 0 &&
        size / width * std::ssize(cells) <= kMaxUnrolledVectors &&
        stretched.empty())
      trip = size;
    Expr whole = space.divides(trip, kDepth) ? depth.end
                                             : depth.end - depth.size() % trip;
    Values sums = e.loop(
        depth.begin, whole, trip, neutrals(copies * cells.size()),
        [&](Expr start, ValueRange carried) {
          Values next(carried);
          // Spelt so that LLVM knows the low bits.
          Expr first = stretched.empty() ? start : start & -trip;
          for (int i = 0; i < trip / width; ++i)
            step(first + i * width, e.i64(width), i % copies, next);
          for (size_t i = 0; i < columns && plan.stream; ++i)
            fetch.stream(*plan.stream, cells[i].with(kDepth, start), trip);
          return next;
        });
    size_t count = cells.size() * nest.reductions.size();
    for (; sums.size() > count; sums.truncate(sums.size() / 2))
      for (size_t i = 0; i < sums.size() / 2; ++i)
        sums[i] = work.sums.combine(i % nest.reductions.size(), sums[i],
                                    sums[i + sums.size() / 2]);
    sums = e.loop(
        whole, depth.end, width, sums, [&](Expr start, ValueRange carried) {
          Values next(carried);
          step(start, space.spanAt(kDepth, start, depth.end, width).count, 0,
               next);
          return next;
        });
    return sums;
  }

  // Each accumulator as a scalar. Those of one reduction share their shuffles.
  Values acrossLanes(ValueRange sums) {
    size_t count = nest.reductions.size();
    Values scalars(sums);
    for (size_t i = 0; i < count; ++i) {
      Combiner combiner = ReduceOp(nest.reductions[i]).getCombiner();
      for (size_t first = i; first < sums.size(); first += plan.lanes * count) {
        Values batch;
        for (size_t k = first;
             k < sums.size() && std::ssize(batch) < plan.lanes; k += count)
          batch.push_back(sums[k]);
        Value totals = combineEach(e, combiner, batch);
        for (size_t k = 0; k < batch.size(); ++k)
          scalars[first + k * count] = vector::ExtractOp::create(e, totals, k);
      }
    }
    return scalars;
  }

  const Space &space;
  Emitter &e;
  const Nest &nest;
  const Plan &plan;
  const TileRow &work;
  Tile tile;
  SmallVector<Expr> rows;
  Prefetcher fetch{space, work, tile, rows};
};

void emitLowest(const Space &space, const TileRow &work, ArrayRef<Tile> tiles) {
  Tile tile = tiles.front();
  space.e.when(
      tiles.size() == 1 ? space.e.boolean(true) : work.rows.size() <= tile.rows,
      [&] { TileEmitter(space, work, tile).run(); },
      [&] { emitLowest(space, work, tiles.drop_front()); });
}

} // namespace

void emitTileRow(const Space &space, const TileRow &work) {
  emitLowest(space, work, space.plan.tiles);
}

} // namespace mlir::loom
