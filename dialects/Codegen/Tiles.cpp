#include "dialects/Codegen/Tiles.h"

#include "dialects/Codegen/TileEmitter.h"
#include "dialects/Codegen/Tropical.h"

namespace mlir::loom {

TileSpace::TileSpace(const Space &space, const TileRow &work, Tile tile)
    : space(space), e(space.e), nest(space.nest), plan(space.plan), work(work),
      tile(tile) {
  bool isExact =
      tile.rows == 1 || plan.maxRows != 0 || space.extent(kRow).constant();
  for (int i = 0; i < tile.rows; ++i) {
    Expr row = work.rows.begin + i;
    rows.push_back(isExact ? row : min(row, work.rows.end - 1));
  }
}

TileEmitter::Cells
TileEmitter::cellsOf(function_ref<Point(const Point &, int)> place, int width) {
  // One position for each column, so that its rows share what they read.
  Cells line, cells;
  for (int i = 0; i < width; ++i)
    line.push_back(place(work.point, i));
  for (Expr row : rows)
    for (const Point &point : line)
      cells.push_back(point.with(kRow, row));
  return cells;
}

Values TileEmitter::neutrals(size_t cells) {
  Values sums;
  for (size_t cell = 0; cell < cells; ++cell)
    for (ReduceOp op : nest.reductions)
      sums.push_back(
          neutral(e, plainFormOf(op, space.target).value_or(op.getCombiner()),
                  VectorType::get(plan.lanes, op.getType())));
  return sums;
}

MutableArrayRef<Value> TileEmitter::sumsOf(Values &sums, size_t cell) {
  return MutableArrayRef(sums).slice(cell * nest.reductions.size(),
                                     nest.reductions.size());
}

Values TileEmitter::overRuns(
    const Cells &cells, ValueRange sums,
    function_ref<Values(const Cells &, Stretch, ValueRange)> body) {
  if (!plan.run)
    return body(cells, work.depth, sums);
  auto visit = [&](Stretch run, ValueRange carried) {
    Cells linear = cells;
    for (Point &cell : linear)
      cell.linearFrom[kDepth] = run.begin;
    return body(linear, run, carried);
  };
  int64_t run = plan.run->constant().value_or(0);
  if (run > 0 && run % plan.depthBlock == 0)
    return visit(work.depth, sums);
  if (run > 0 && (plan.depthBlock % run == 0 || work.depth.begin.is(0)))
    return e.loop(work.depth.begin, work.depth.end, run, sums,
                  [&](Expr first, ValueRange carried) {
                    return visit({first, first + run}, carried);
                  });
  return forRuns(*plan.run, work.depth, sums, visit);
}

bool TileEmitter::runsDivide(int64_t step) const {
  return plan.depthBlock % step == 0 &&
         (plan.run ? plan.run->constant().value_or(1) % step == 0
                   : space.divides(step, kDepth));
}

void TileEmitter::accumulate(Evaluator &evaluator, const Point &point,
                             MutableArrayRef<Value> sums, Shortcut shortcut) {
  if (plan.dot) {
    auto factor = [&](size_t i) -> Value {
      Expr value = evaluator.getVector(plan.dot->factors[i], point);
      bool isPacked = point.along != kDepth ||
                      llvm::is_contained(plan.lhs, plan.dot->factors[i]);
      return isPacked ? value : asDotOperand(space, value, point.span);
    };
    sums[0] =
        DotOp::create(e, sums[0].getType(), plan.dot->instruction->intrinsic,
                      sums[0], factor(0), factor(1));
    return;
  }
  for (auto [i, reduction] : llvm::enumerate(nest.reductions)) {
    ReduceOp op = reduction;
    Value term = evaluator.getVector(op.getTerm(), point);
    std::optional<Combiner> plain = plainFormOf(op, space.target);
    Value next = shortcut ? shortcut(e(sums[i]), e(term))
                 : plain  ? plainExtreme(*plain, e(sums[i]), e(term))
                          : combine(e, op.getCombiner(), sums[i], term);
    sums[i] = point.along == kDepth
                  ? select(point.span.mask(), e(next), e(sums[i]))
                  : next;
  }
}

void TileEmitter::flush(const Cells &cells, Expr column, Expr pitch,
                        ValueRange fresh) {
  size_t width = cells.size() / rows.size(), count = nest.reductions.size();
  Sums sums = work.sums.from(work.rows.begin, column);
  auto place = [&](size_t i) {
    return cells[i / count]
        .with(kRow, e.i64(i / count / width))
        .with(kColumn, pitch * (i / count % width));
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

  e.when(
      work.finishes & work.isLast,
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

static void emitLowest(const Space &space, const TileRow &work,
                       ArrayRef<Tile> tiles) {
  Tile tile = tiles.front();
  space.e.when(
      tiles.size() == 1 ? space.e.boolean(true) : work.rows.size() <= tile.rows,
      [&] {
        if (space.plan.method == Method::Inner)
          emitInnerTiles({space, work, tile});
        else
          emitOuterTiles({space, work, tile});
      },
      [&] { emitLowest(space, work, tiles.drop_front()); });
}

void emitTileRow(const Space &space, const TileRow &work) {
  ArrayRef<Tile> tiles = space.plan.tiles;
  emitLowest(space, work, work.packs ? tiles.take_back() : tiles);
}

} // namespace mlir::loom
