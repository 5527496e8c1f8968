// Tiles of outer products. Each step of the depth combines a few vectors of the
// columns with a scalar of each row, from packed panels or from the operands.

#include "dialects/Codegen/TileEmitter.h"
#include "dialects/Codegen/Tropical.h"

namespace mlir::loom {
namespace {

// Steps of the depth in one trip of a loop over packed panels. The loop's own
// three instructions then no longer compete with the tile's.
constexpr int kPackedUnroll = 4;

// A depth this short is unrolled whole, which folds a window's offsets away.
constexpr int64_t kMaxUnrolledDepth = 9;

class OuterTiles : TileEmitter {
public:
  explicit OuterTiles(const TileSpace &tiles) : TileEmitter(tiles) {}

  void run() {
    const Stretch &columns = work.columns;
    int step = tile.width * plan.lanes;
    if (plan.method == Method::Packed)
      return runPanels(columns);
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
  using Adder =
      function_ref<void(Evaluator &, const Point &, MutableArrayRef<Value>)>;

  // The vectors of `count` columns. A dynamic count is at most one.
  int widthOf(Expr count) const {
    return static_cast<int>(
        llvm::divideCeilSigned(count.constant().value_or(1), plan.lanes));
  }

  // Up to `count` columns, in `width` vectors that are whole but for the last.
  Cells vectorsOf(Expr column, Expr count, int width) {
    return cellsOf(
        [&](const Point &point, int i) {
          Expr lanes = i + 1 < width ? e.i64(plan.lanes)
                                     : min(count - i * plan.lanes, plan.lanes);
          return point.with(kColumn,
                            Span{column + i * plan.lanes, plan.lanes, lanes});
        },
        width);
  }

  // Runs `step` for each of `steps`, `unroll` of them to a trip.
  Values repeat(Stretch steps, int64_t unroll, bool isWhole, ValueRange initial,
                function_ref<void(Expr, int, Values &)> step) {
    auto run = [&](Expr count, Expr first, int64_t width, ValueRange sums) {
      return e.loop(0, count, width, sums, [&](Expr done, ValueRange carried) {
        Values next(carried);
        for (int i = 0; i < width; ++i)
          step(first + done, i, next);
        return next;
      });
    };
    Expr rest = isWhole ? e.i64(0) : steps.size() % unroll;
    return run(rest, steps.end - rest, 1,
               run(steps.size() - rest, steps.begin, unroll, initial));
  }

  void runDirect(Expr column, Expr count) {
    Cells all = vectorsOf(column, count, widthOf(count));
    auto sumRun = [&](const Cells &cells, Stretch run, ValueRange initial) {
      int64_t size = run.size().constant().value_or(0);
      bool unrolls = size > 0 && size <= kMaxUnrolledDepth && count.constant();
      return repeat(run, unrolls ? size : 1, /*isWhole=*/true, initial,
                    [&](Expr first, int i, Values &sums) {
                      Evaluator evaluator(space);
                      // One position, so that cells share what they read.
                      Expr at = first + i;
                      for (auto [cell, place] : llvm::enumerate(cells)) {
                        Point point = place.with(kDepth, at);
                        if (cell % (cells.size() / rows.size()) == 0)
                          work.lhs.bind(evaluator, point, point.at[kRow],
                                        at - work.depth.begin);
                        accumulate(evaluator, point, sumsOf(sums, cell));
                      }
                      if (plan.stream)
                        fetch.alongColumns(cells[0].with(kDepth, at),
                                           std::ssize(cells) /
                                               std::ssize(rows) * plan.lanes);
                    });
    };
    flush(all, column, e.i64(plan.lanes),
          overRuns(all, neutrals(all.size()), sumRun));
  }

  // Where the terms are differences, the adders are busy and AMD's multipliers
  // idle. LLVM must not see that the factor is one.
  Value hiddenOne() {
    ReduceOp sum = nest.reductions[0];
    if (plan.addsProducts(nest) || !space.target.hasFma ||
        sum.getCombiner() != Combiner::addf ||
        storageOf(sum.getType()) != sum.getType())
      return nullptr;
    Value place = stackMemory(e, bytesOf(sum.getType()));
    store(e, e.real(sum.getType(), 1), place);
    return broadcast(e, loadOpaque(e, sum.getType(), place), plan.lanes);
  }

  // The last panel may lack vectors. What lies in their place may be subnormal,
  // which takes Intel's cores a hundred times as long.
  void runPanels(Stretch columns) {
    Expr edge = space.extent(kColumn) % plan.columnStep;
    Expr rest = edge.is(0) ? edge : columns.size() % plan.columnStep;
    Expr last = columns.end - rest;
    if (edge.constant()) {
      e.loop(columns.begin, last, plan.columnStep, [&](Expr panel) {
        runPacked(panel, e.i64(0), e.i64(plan.columnStep), tile.width);
      });
      return e.when(rest > 0,
                    [&] { runPacked(last, e.i64(0), edge, widthOf(edge)); });
    }
    // A dynamic edge is a whole tile, or else a tile for each vector.
    Expr isWide = rest > plan.columnStep - plan.lanes;
    e.loop(columns.begin, select(isWide, columns.end, last), plan.columnStep,
           [&](Expr panel) {
             runPacked(panel, e.i64(0), columns.end - panel, tile.width);
           });
    if (tile.width > 1)
      e.loop(0, select(isWide, 0, rest), plan.lanes,
             [&](Expr lane) { runPacked(last, lane, rest - lane, 1); });
  }

  // A tile of `width` vectors, from `lane` of the panel at column `panel`.
  void runPacked(Expr panel, Expr lane, Expr count, int width) {
    Expr column = panel + lane;
    Cells all = vectorsOf(column, count, width);
    Panels rhs = work.rhs.from(lane);
    // A single vector at a dynamic edge is done before its fetching would be.
    bool fetches = !work.packs && (count.constant() || width == tile.width);
    if (fetches)
      fetch.around(panel);
    Value one = hiddenOne();
    // A term that is an instruction of its own would be scheduled early, and
    // spill.
    bool isFused =
        plan.dot ? plan.dot->instruction->accumulates : plan.addsProducts(nest);
    int unroll = work.packs || one ? 1
                 : isFused         ? kPackedUnroll
                                   : kPackedUnroll / 2;
    auto sumFrom = [&](ValueRange initial, int steps, Adder add) {
      auto sumRun = [&](const Cells &cells, Stretch run, ValueRange carried) {
        Expr first = run.begin - work.depth.begin;
        return repeat({first, first + ceilDiv(run.size(), plan.group())}, steps,
                      runsDivide(int64_t{steps} * plan.group()), carried,
                      [&](Expr trip, int i, Values &sums) {
                        if (i == 0 && fetches)
                          fetch.during(panel, trip, steps);
                        if (i == 0)
                          fetch.transposedRows(trip, steps);
                        addStep(cells, rhs, panel, trip + i, sums, add);
                      });
      };
      return overRuns(all, initial, sumRun);
    };
    Values initial = neutrals(all.size());
    if (plan.dot && plan.dot->flipped)
      for (auto [cell, sum] : llvm::enumerate(initial))
        sum =
            rhs.correction(panel, static_cast<int>(cell % width) * plan.lanes);
    auto sumWith = [&](Shortcut shortcut) {
      return sumFrom(initial, unroll,
                     [&](Evaluator &evaluator, const Point &point,
                         MutableArrayRef<Value> sums) {
                       accumulate(evaluator, point, sums, shortcut);
                     });
    };
    auto fused = [&](Expr sum, Expr term) -> Value {
      return math::FmaOp::create(e, term, one, sum);
    };
    auto plain = [&](Expr sum, Expr term) {
      return plainExtreme(ReduceOp(nest.reductions[0]).getCombiner(), sum,
                          term);
    };
    // Both halves of a lane at once would not fit the registers.
    auto sumHalves = [&] {
      return e.loop(0, e.i64(32), 16, initial, [&](Expr shift, ValueRange so) {
        return sumFrom(so, 1,
                       [&](Evaluator &evaluator, const Point &point,
                           MutableArrayRef<Value> sums) {
                         addHalves(evaluator, point, shift, sums[0]);
                       });
      });
    };
    flush(all, column, e.i64(plan.lanes),
          plan.hasFloatDot()
              ? e.choose(
                    work.isOrdinary & rhs.hasOrdinaryColumns(panel, width),
                    [&] { return sumWith(nullptr); }, sumHalves)
              : e.choose(
                    work.isOrdinary, [&] { return sumWith(plain); },
                    [&] { return one ? sumWith(fused) : sumWith(nullptr); }));
  }

  // Adds the product of the bfloat16 that `shift` moves to the top of each
  // lane.
  void addHalves(Evaluator &evaluator, const Point &point, Expr shift,
                 Value &sum) {
    Expr count = broadcast(e, e.resize(shift, e.getI32Type()), plan.lanes);
    auto half = [&](Value factor) {
      return e.bitcast((evaluator.getVector(factor, point) << count) & -0x10000,
                       e.getF32Type());
    };
    sum = combine(e, Combiner::addf, sum,
                  half(plan.dot->factors[0]) * half(plan.dot->factors[1]));
  }

  void addStep(const Cells &cells, const Panels &rhs, Expr panel, Expr step,
               Values &sums, Adder add) {
    Evaluator evaluator(space);
    Expr at = work.depth.begin + step;
    size_t width = cells.size() / rows.size();
    for (auto [cell, place] : llvm::enumerate(cells)) {
      Point point = place.with(kDepth, at);
      int vector = static_cast<int>(cell % width);
      if (cell / width == 0 && work.packs)
        rhs.fill(evaluator, point, panel, step, vector * plan.lanes);
      else if (cell / width == 0)
        rhs.bind(evaluator, point, panel, step, vector * plan.lanes,
                 plan.lanes);
      if (vector == 0)
        work.lhs.bind(evaluator, point, point.at[kRow], step);
      add(evaluator, point, sumsOf(sums, cell));
    }
  }
};

} // namespace

void emitOuterTiles(const TileSpace &tiles) { OuterTiles(tiles).run(); }

} // namespace mlir::loom
