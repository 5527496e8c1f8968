// Tasks own whole rows of the result, so nothing races and no sum depends on
// the threads. Rows that RowGroups does not take go one by one:
//
//   for each row of the task, cut so that tasks have as many terms
//     for the depths that decide where a term is scattered to
//       for each chunk of the columns
//         for the other depths: add to sums in registers

#include "dialects/Codegen/Ragged.h"

#include "dialects/Codegen/Prefetcher.h"
#include "dialects/Codegen/RaggedLoops.h"
#include "dialects/Codegen/RowGroups.h"
#include "dialects/Codegen/Sums.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// Gathered rows are asked for this many entries early, about one trip to
// memory.
constexpr int64_t kPrefetchDistance = 12;

// Sums along a depth that is not contiguous, to hide the latency of adding.
constexpr int kScalarSums = 4;

// Below this, several sums cost more in branches than they save.
constexpr int kLongRun = 16;

// Starting and storing a row, with the branch that is mispredicted at its end.
constexpr int64_t kCyclesPerRow = 16;

// Threads fight over the lines at which their columns meet, so each takes
// several.
constexpr int64_t kMinSharedLines = 4;

class Generator : RaggedLoops {
public:
  Generator(Emitter &e, const Target &target, const Nest &nest)
      : RaggedLoops(e, target, nest) {}

  void run() {

    Expr count = nest.extentOf(rows).emit(e);
    Expr columns = hasColumns ? space.extent(kColumn) : e.i64(1);
    Expr vectors = ceilDiv(columns, plan.lanes);
    Expr perRow = vectors * 2 + kCyclesPerRow;
    Expr terms = countTerms() * (vectors * std::ssize(reads) + 2);
    BalancedCut cut(count, terms + count * perRow, [&](Expr row) {
      auto [before, total] = nodesBefore(row, count);
      return before * (terms / max(total, 1)) + row * perRow;
    });

    // With one row, only the columns can be shared out.
    int64_t line = kLineBytes / bytesOf(nest.terms()[0].getType());
    Expr shares = hasColumns && rows.empty()
                      ? min(max(columns / (kMinSharedLines * line), 1),
                            e.fold<ThreadsOp>())
                      : e.i64(1);
    parallelFor(e, cut.parts * shares, cut.cost, e.i64(0),
                [&](Expr task, Value) {
                  Expr part = task / shares,
                       width = roundUp(ceilDiv(columns, shares), line);
                  Stretch own{e.i64(0), columns};
                  if (!shares.is(1))
                    own = {min(task % shares * width, columns),
                           min((task % shares + 1) * width, columns)};
                  Stretch range{cut.start(part), cut.start(part + 1)};
                  auto oneByOne = [&](Stretch some) {
                    e.loop(some.begin, some.end, 1, [&](Expr row) {
                      scatter(firstDepth, positionOf(row), own);
                    });
                  };
                  if (canGroupRows(nest))
                    emitRowGroups(e, space.target, nest, range, oneByOne);
                  else
                    oneByOne(range);
                });
  }

private:
  void scatter(unsigned loop, Position position, Stretch columns) {
    if (loop == firstInner)
      return hasColumns ? forChunks(aimed(position), columns)
                        : sumElement(aimed(position));
    Stretch range = rangeOf(loop, position);
    e.loop(range.begin, range.end, 1, [&](Expr index) {
      position[loop] = index;
      scatter(loop + 1, position, columns);
    });
  }

  // Chunks as wide as the registers allow, and then narrower ones.
  void forChunks(const Position &position, Stretch columns) {
    int64_t lanes = plan.lanes;
    int64_t most = kIndependentSums / std::ssize(nest.reductions);
    Expr start = columns.begin;
    for (int64_t vectors = most; vectors > 0; vectors /= 2) {
      std::optional<int64_t> rest = (columns.end - start).constant();
      if (rest && *rest < most * lanes)
        break;
      Expr end = columns.end - (columns.end - start) % (vectors * lanes);
      e.loop(start, end, vectors * lanes, [&](Expr first) {
        sumChunk(position, first, vectors, e.i64(lanes));
      });
      start = end;
    }
    Expr rest = columns.end - start;
    int64_t vectors =
        llvm::divideCeilSigned(rest.constant().value_or(1), lanes);
    if (!space.divides(lanes, kColumn) || rest.constant())
      e.when(rest > 0, [&] {
        sumChunk(position, start, vectors, rest - (vectors - 1) * lanes);
      });
  }

  void sumChunk(const Position &position, Expr first, int64_t vectors,
                Expr lastCount) {
    SmallVector<Point> points;
    Values sums;
    for (int64_t v = 0; v < vectors; ++v) {
      points.push_back(Point().with(
          kColumn, Span{first + v * plan.lanes, plan.lanes,
                        v + 1 < vectors ? e.i64(plan.lanes) : lastCount}));
      sums.append(start(position, points.back()));
    }
    sums = sumDepths(
        firstInner, limits.size(), position, sums,
        [&](const Position &at, ValueRange old) {
          prefetch(at, points);
          Evaluator evaluator(space, at);
          Values next;
          for (const Point &point : points)
            next.append(add(evaluator, point, old.drop_front(next.size())));
          return next;
        });
    for (auto [v, point] : llvm::enumerate(points))
      finish(position, point,
             ValueRange(sums).drop_front(v * nest.reductions.size()));
  }

  void sumElement(const Position &position) {
    const unsigned last = limits.size() - 1;
    Values sums = start(position, Point());
    if (last < firstInner) {
      Evaluator evaluator(space, position);
      return finish(position, Point(), add(evaluator, Point(), sums));
    }
    finish(position, Point(),
           sumDepths(firstInner, last, position, sums,
                     [&](const Position &at, ValueRange old) {
                       return sumLastDepth(at, old);
                     }));
  }

  // A long run is summed in several ways or lanes, and then what is left of it.
  // A short one has a single loop, whose end is hard enough to predict.
  Values sumLastDepth(const Position &position, ValueRange sums) {
    const Stretch range = rangeOf(limits.size() - 1, position);
    const int width = plan.axes[kColumn].empty() ? 1 : plan.lanes;
    const int ways = width == 1 ? kScalarSums : 1;
    Values rest = e.choose(
        range.size() >= (width == 1 ? kLongRun : width),
        [&] {
          Expr end = range.end - range.size() % (ways * width);
          Values wide, next(sums);
          for (int way = 0; way < ways; ++way)
            wide.append(neutrals(pointAt(e.i64(0), width)));
          wide = sumRun(position, {range.begin, end}, ways, width, wide);
          for (auto [i, sum] : llvm::enumerate(wide)) {
            Combiner combiner = combinerOf(i % next.size());
            Value &total = next[i % next.size()];
            total = combine(e, combiner, total, combineLanes(e, combiner, sum));
          }
          next.push_back(end);
          return next;
        },
        [&] {
          Values same(sums);
          same.push_back(range.begin);
          return same;
        });
    Expr begin = e(rest.pop_back_val());
    return sumRun(position, {begin, range.end}, 1, 1, rest);
  }

  Point pointAt(Expr index, int width) const {
    return width == 1 ? Point().with(kColumn, index)
                      : Point().with(kColumn, Span{index, width, e.i64(width)});
  }

  Values sumRun(Position position, Stretch range, int ways, int width,
                ValueRange sums) {
    return e.loop(range.begin, range.end, ways * width, sums,
                  [&](Expr first, ValueRange old) {
                    Values next;
                    for (int way = 0; way < ways; ++way) {
                      Expr index = first + way * width;
                      position.back() =
                          plan.axes[kColumn].empty() ? index : Expr();
                      Evaluator evaluator(space, position);
                      next.append(add(evaluator, pointAt(index, width),
                                      old.drop_front(next.size())));
                    }
                    return next;
                  });
  }

  Values sumDepths(unsigned loop, unsigned end, Position position,
                   ValueRange sums,
                   function_ref<Values(const Position &, ValueRange)> step) {
    if (loop == end)
      return step(position, sums);
    Stretch range = rangeOf(loop, position);
    return e.loop(range.begin, range.end, 1, sums,
                  [&](Expr index, ValueRange old) {
                    position[loop] = index;
                    return sumDepths(loop + 1, end, position, old, step);
                  });
  }

  Combiner combinerOf(size_t i) const {
    return ReduceOp(nest.reductions[i]).getCombiner();
  }

  Values neutrals(const Point &point) {
    Values sums;
    for (auto [i, term] : llvm::enumerate(nest.terms()))
      sums.push_back(neutral(e, combinerOf(i),
                             point.along == kAxes
                                 ? term.getType()
                                 : point.span.typeOf(term.getType())));
    return sums;
  }

  Values start(const Position &position, const Point &point) {
    if (scattered.empty())
      return neutrals(point);
    Evaluator evaluator(space, position);
    // Equal parts of a complex number share one reduction.
    return llvm::map_to_vector(
        ArrayRef(nest.outputs).take_front(nest.reductions.size()),
        [&](const Access &output) { return evaluator.read(output, point); });
  }

  Values add(Evaluator &evaluator, const Point &point, ValueRange sums) {
    Values next;
    for (auto [i, term] : llvm::enumerate(nest.terms()))
      next.push_back(combine(e, combinerOf(i), sums[i],
                             point.along == kAxes
                                 ? evaluator.get(term, point)
                                 : evaluator.getVector(term, point)));
    return next;
  }

  void finish(const Position &position, const Point &point, ValueRange sums) {
    Evaluator evaluator(space, position);
    if (scattered.empty())
      return Sums::finish(space, evaluator, point,
                          [&](size_t i) { return sums[i]; });
    for (auto [output, sum] : llvm::zip(nest.outputs, sums))
      evaluator.bind(output.value, point, sum);
    evaluator.write(point);
  }

  // Whether the rows of `access` are picked by the last ragged depth, from an
  // array that may not be in cache.
  bool isGathered(const Access &access) const {
    Values subscripts(llvm::make_first_range(access.indirect));
    if (!access.memref || (access.loops & setOf(plan.axes[kColumn])) == 0 ||
        llvm::any_of(nest.needs(subscripts), [](Value value) {
          return value.getDefiningOp<BoundOp>();
        }))
      return false;
    if (staysInCache(access, space.target))
      return false;
    return &access == nest.outputs.data()
               ? firstInner == *lastRagged + 1
               : llvm::any_of(subscripts, [&](Value subscript) {
                   return nest.loopsOf(subscript) & setOf(*lastRagged);
                 });
  }

  void prefetch(Position position, ArrayRef<Point> points) {
    if (!lastRagged)
      return;
    Expr &entry = position[*lastRagged];
    entry =
        min(entry + kPrefetchDistance, nest.extents[*lastRagged].emit(e) - 1);
    position = aimed(position);
    Evaluator evaluator(space, position);
    SmallVector<const Access *> accesses = reads;
    accesses.push_back(nest.outputs.data());
    for (const Access *access : llvm::make_filter_range(
             accesses, [&](const Access *each) { return isGathered(*each); })) {
      prefetchRun(e, evaluator.addressOf(*access, points[0]),
                  std::ssize(points) * plan.lanes * bytesOf(access->element));
    }
  }
};

} // namespace

void emitRagged(Emitter &e, const Target &target, const Nest &nest) {
  Generator(e, target, nest).run();
}

} // namespace mlir::loom
