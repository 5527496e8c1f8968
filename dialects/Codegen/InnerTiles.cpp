// Tiles of inner products. Each cell sums vectors along the depth, and its
// lanes are combined at the end.

#include "dialects/Codegen/Shuffles.h"
#include "dialects/Codegen/TileEmitter.h"

namespace mlir::loom {
namespace {

// The most vectors of the depth in a trip of an inner product's loop.
constexpr int64_t kMaxTripVectors = 4;

// The vectors that a tile of inner products may take without a loop.
constexpr int64_t kMaxUnrolledVectors = 32;

class InnerTiles : TileEmitter {
public:
  explicit InnerTiles(const TileSpace &tiles)
      : TileEmitter(tiles), width(plan.lanes * plan.group()),
        stretched(llvm::filter_to_vector(
            nest.readsOf(nest.terms()), [&](const Access *read) {
              return nest.stretchOf(*read, plan.axes[kDepth]) > 0;
            })) {}

  void run() {
    const Stretch &columns = work.columns;
    Expr rest = space.divides(tile.width, kColumn)
                    ? e.i64(0)
                    : columns.size() % tile.width;
    Expr count = (columns.size() - rest) / tile.width;
    // The processor follows one stream in a page. So a tile's columns lie far
    // apart, and the next tile goes on where each of them ended.
    bool isApart =
        plan.stream &&
        llvm::none_of(plan.stream->indirect, [&](const auto &subscript) {
          return nest.loopsOf(subscript.first) & setOf(plan.axes[kColumn]);
        });
    e.loop(columns.begin,
           columns.begin + (isApart ? count : count * tile.width),
           isApart ? 1 : tile.width, [&](Expr column) {
             runTile(column, tile.width, isApart ? count : e.i64(1));
           });
    if (std::optional<int64_t> left = rest.constant(); left > 0)
      return runTile(columns.end - rest, static_cast<int>(*left), e.i64(1));
    e.loop(0, rest, 1,
           [&](Expr i) { runTile(columns.end - rest + i, 1, e.i64(1)); });
  }

private:
  void runTile(Expr column, int columns, Expr pitch) {
    Cells cells =
        cellsOf([&](const Point &point,
                    int i) { return point.with(kColumn, column + pitch * i); },
                columns);
    fetch.gathered(ArrayRef(cells).take_front(columns), work.depth);
    // Entries of one row of a sparse matrix share what that row selects.
    Value parent = columns > 1 ? findParent() : nullptr;
    Evaluator evaluator(space);
    Values sums = e.choose(
        parent ? equal(evaluator.get(parent, cells[0]),
                       evaluator.get(parent, cells[columns - 1]))
               : e.boolean(false),
        [&] { return sumDepth(cells, parent); },
        [&] { return sumDepth(cells, nullptr); });
    flush(cells, column, pitch, acrossLanes(sums));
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
  Values sumDepth(const Cells &all, Value shared) {
    // A small tile has several copies of its accumulators, which take turns.
    // Terms with scales take long enough anyway, and need the registers.
    size_t wanted = stretched.empty() ? kIndependentSums : kIndependentSums / 2;
    size_t copies = llvm::bit_floor(std::max<size_t>(1, wanted / all.size()));
    // Scales are few, so a block of them is fetched at once.
    for (const Access *read : stretched)
      for (size_t i = 0; i < all.size() / rows.size() && read != plan.stream;
           ++i)
        fetch.alongDepth(*read, all[i].with(kDepth, work.depth.begin),
                         plan.depthBlock);

    Values sums =
        overRuns(all, neutrals(copies * all.size()),
                 [&](const Cells &cells, Stretch run, ValueRange initial) {
                   return sumRun(cells, run, copies, shared, initial);
                 });
    size_t count = all.size() * nest.reductions.size();
    for (; sums.size() > count; sums.truncate(sums.size() / 2))
      for (size_t i = 0; i < sums.size() / 2; ++i)
        sums[i] = work.sums.combine(i % nest.reductions.size(), sums[i],
                                    sums[i + sums.size() / 2]);
    return sums;
  }

  // The positions of the depth in one trip of the loop.
  int64_t tripOf(Stretch run, size_t copies, size_t cells) const {
    int64_t trip = static_cast<int64_t>(copies) * width;
    // A trip that covers the run of a scale reads it once.
    for (const Access *read : stretched)
      if (int64_t length = nest.stretchOf(*read, plan.axes[kDepth]);
          length > trip && length <= kMaxTripVectors * width &&
          llvm::isPowerOf2_64(length))
        trip = length;
    // One that covers a line of the stream fetches it once.
    while (plan.stream && stretched.empty() &&
           trip * bytesOf(plan.stream->element) < kLineBytes &&
           2 * trip / width * static_cast<int64_t>(cells) <=
               kMaxUnrolledVectors)
      trip *= 2;
    // A short depth is a single trip, whose addresses are all constants.
    int64_t size = run.size().constant().value_or(0);
    bool isShort =
        size > trip && size % width == 0 && stretched.empty() &&
        size / width * static_cast<int64_t>(cells) <= kMaxUnrolledVectors;
    return isShort ? size : trip;
  }

  Values sumRun(const Cells &cells, Stretch run, size_t copies, Value shared,
                ValueRange initial) {
    size_t columns = cells.size() / rows.size();
    Value common = shared ? Evaluator(space).get(shared, cells[0]) : Value();
    auto step = [&](Expr start, Expr count, size_t copy, Values &sums) {
      Evaluator evaluator(space);
      Span span{start, width, count, /*isAligned=*/!plan.run};
      for (auto [cell, place] : llvm::enumerate(cells)) {
        Point point = place.with(kDepth, span);
        if (shared)
          evaluator.bind(shared, point, common);
        if (cell % columns == 0)
          work.lhs.bind(evaluator, point, point.at[kRow],
                        (start - work.depth.begin) / plan.group(), 0,
                        plan.lanes);
        accumulate(evaluator, point, sumsOf(sums, copy * cells.size() + cell));
        evaluator.fetchHints(point);
      }
    };

    int64_t trip = tripOf(run, copies, cells.size());
    Expr rest = runsDivide(trip) ? e.i64(0) : run.size() % trip;
    Expr whole = run.begin + (run.size() - rest);
    Values sums = e.loop(
        run.begin, whole, trip, initial, [&](Expr start, ValueRange carried) {
          Values next(carried);
          // Spelt so that LLVM knows the low bits.
          Expr first = stretched.empty() ? start : start & -trip;
          for (int i = 0; i < trip / width; ++i)
            step(first + i * width, e.i64(width), i % copies, next);
          for (size_t i = 0; i < columns && plan.stream; ++i)
            fetch.alongDepth(*plan.stream, cells[i].with(kDepth, start), trip);
          return next;
        });
    return e.loop(0, rest, width, sums, [&](Expr done, ValueRange carried) {
      Values next(carried);
      step(whole + done,
           runsDivide(width) ? e.i64(width) : min(rest - done, width), 0, next);
      return next;
    });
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

  int width;
  // The operands whose elements each serve a run of the depth, like scales.
  SmallVector<const Access *> stretched;
};

} // namespace

void emitInnerTiles(const TileSpace &tiles) { InnerTiles(tiles).run(); }

} // namespace mlir::loom
