// Tasks own whole rows of the result, so nothing races and no sum depends on
// the threads. Rows that RowGroups does not take go one by one:
//
//   for each row of the task, cut so that tasks have as many terms
//     for each chunk of the columns
//       for the depths that decide where a term is scattered to
//         for the other depths: add to sums in registers

#include "dialects/Codegen/Ragged.h"

#include "dialects/Codegen/Prefetcher.h"
#include "dialects/Codegen/RaggedLoops.h"
#include "dialects/Codegen/RowGroups.h"
#include "dialects/Codegen/Streaming.h"
#include "dialects/Codegen/Sums.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// Gathered rows are asked for this many lines early, about one trip to memory,
// and a wide one at least so many entries early.
constexpr int64_t kLinesAhead = 24, kMinEntriesAhead = 12;

// Fewer sums than this wait for the latency of adding.
constexpr int kMinSums = 4;

// Below this, several sums cost more in branches than they save.
constexpr int kLongRun = 16;

// Testing each row for that is a branch to mispredict, so a chunk's sums are
// split only where rows are this long on average.
constexpr int64_t kLongRows = 32;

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
                  auto oneByOne = [&](Stretch some) { sumRows(some, own); };
                  if (canGroupRows(nest))
                    emitRowGroups(e, space.target, nest, range, oneByOne);
                  else
                    oneByOne(range);
                });
  }

private:
  // Adds one position of the last depth, or `width` of them as lanes.
  using Step = function_ref<Values(Expr index, int width, ValueRange sums)>;

  // Whether rows are long ranges of entries, with too few sums in a chunk.
  Expr waitsForSums(Stretch columns) const {
    int64_t vectors =
        ceilDiv(columns.size(), plan.lanes).constant().value_or(kMinSums);
    if (!hasColumns || !scattered.empty() || lastRagged != firstDepth ||
        limits.size() != firstDepth + 1 ||
        2 * vectors * std::ssize(nest.reductions) > kMinSums)
      return e.boolean(false);
    return nest.extents[firstDepth].emit(e) >=
           nest.extentOf(rows).emit(e) * kLongRows;
  }

  void sumRows(Stretch range, Stretch columns) {
    auto each = [&](bool splitsSums) {
      e.loop(range.begin, range.end, 1,
             [&](Expr row) { sumRow(positionOf(row), columns, splitsSums); });
    };
    e.when(waitsForSums(columns), [&] { each(true); }, [&] { each(false); });
  }

  void sumRow(const Position &row, Stretch columns, bool splitsSums) {
    if (!hasColumns)
      return forDepths(firstDepth, firstInner, row,
                       [&](const Position &at) { sumElement(aimed(at)); });
    // Only the last of the depths that scatter is walked again for each chunk.
    unsigned last = std::max(firstDepth + 1, firstInner) - 1;
    forDepths(firstDepth, last, row, [&](const Position &outer) {
      forChunks(columns, [&](ArrayRef<Point> chunk) {
        forDepths(last, firstInner, outer, [&](const Position &at) {
          sumChunk(aimed(at), chunk, splitsSums);
        });
      });
    });
  }

  // Chunks as wide as the registers allow, and then narrower ones.
  void forChunks(Stretch columns, function_ref<void(ArrayRef<Point>)> body) {
    const int lanes = plan.lanes;
    auto chunk = [&](Expr first, int64_t vectors, Expr lastCount) {
      SmallVector<Point> points;
      for (int64_t v = 0; v < vectors; ++v)
        points.push_back(Point().with(
            kColumn, Span{first + v * lanes, lanes,
                          v + 1 < vectors ? e.i64(lanes) : lastCount}));
      body(points);
    };
    int64_t most = kIndependentSums / std::ssize(nest.reductions);
    Expr start = columns.begin;
    for (int64_t vectors = most; vectors > 0; vectors /= 2) {
      std::optional<int64_t> rest = (columns.end - start).constant();
      if (rest && *rest < most * lanes)
        break;
      Expr end = columns.end - (columns.end - start) % (vectors * lanes);
      e.loop(start, end, vectors * lanes,
             [&](Expr first) { chunk(first, vectors, e.i64(lanes)); });
      start = end;
    }
    Expr rest = columns.end - start;
    int64_t vectors =
        llvm::divideCeilSigned(rest.constant().value_or(1), int64_t{lanes});
    if (!space.divides(lanes, kColumn) || rest.constant())
      e.when(rest > 0,
             [&] { chunk(start, vectors, rest - (vectors - 1) * lanes); });
  }

  void sumChunk(const Position &position, ArrayRef<Point> chunk,
                bool splitsSums) {
    Values sums;
    for (const Point &point : chunk)
      sums.append(start(position, point));
    auto addAll = [&](const Position &at, ValueRange old) {
      prefetch(at, chunk);
      Evaluator evaluator(space, at);
      Values next;
      for (const Point &point : chunk)
        next.append(add(evaluator, point, old.drop_front(next.size())));
      return next;
    };
    if (!splitsSums)
      return finish(
          position, chunk,
          sumDepths(firstInner, limits.size(), position, sums, addAll));
    finish(position, chunk,
           sumRun(rangeOf(firstDepth, position), 1, sums,
                  [&](Expr index, int, ValueRange old) {
                    Position at = position;
                    at[firstDepth] = index;
                    return addAll(at, old);
                  }));
  }

  void sumElement(const Position &position) {
    const unsigned last = limits.size() - 1;
    Values sums = start(position, Point());
    if (last < firstInner) {
      Evaluator evaluator(space, position);
      return finish(position, Point(), add(evaluator, Point(), sums));
    }
    const bool hasLanes = !plan.axes[kColumn].empty();

    auto sumLast = [&](Position at, ValueRange initial) {
      return sumRun(rangeOf(last, at), hasLanes ? plan.lanes : 1, initial,
                    [&](Expr index, int width, ValueRange old) {
                      at[last] = hasLanes ? Expr() : index;
                      Evaluator evaluator(space, at);
                      return add(evaluator, pointAt(index, width), old);
                    });
    };
    finish(position, Point(),
           sumDepths(firstInner, last, position, sums, sumLast));
  }

  Point pointAt(Expr index, int width) const {
    return width == 1 ? Point().with(kColumn, index)
                      : Point().with(kColumn, Span{index, width, e.i64(width)});
  }

  // A long run is summed in several ways or lanes, and then what is left of it.
  // A short one has a single loop, whose end is hard enough to predict.
  Values sumRun(Stretch range, int width, ValueRange sums, Step step) {
    const int count = static_cast<int>(sums.size());
    const int ways = width == 1 ? std::max(1, kMinSums / count) : 1;
    Values rest = e.choose(
        range.size() >= (width == 1 ? kLongRun : width),
        [&] {
          Expr end = range.end - range.size() % (ways * width);
          Values next = sumWide({range.begin, end}, ways, width, sums, step);
          next.push_back(end);
          return next;
        },
        [&] {
          Values same(sums);
          same.push_back(range.begin);
          return same;
        });
    Expr begin = e(rest.pop_back_val());
    return e.loop(begin, range.end, 1, rest, [&](Expr index, ValueRange old) {
      return step(index, 1, old);
    });
  }

  Values sumWide(Stretch range, int ways, int width, ValueRange sums,
                 Step step) {
    Values wide, totals(sums);
    for (int way = 0; way < ways; ++way)
      for (auto [i, type] : llvm::enumerate(sums.getTypes()))
        wide.push_back(
            neutral(e, combinerOf(i),
                    width == 1 ? type : VectorType::get(width, type)));
    wide = e.loop(range.begin, range.end, ways * width, wide,
                  [&](Expr first, ValueRange old) {
                    Values next;
                    for (int way = 0; way < ways; ++way)
                      next.append(step(first + way * width, width,
                                       old.drop_front(next.size())));
                    return next;
                  });
    for (auto [i, sum] : llvm::enumerate(wide)) {
      Value &total = totals[i % totals.size()];
      total = combine(e, combinerOf(i), total,
                      width == 1 ? sum : combineLanes(e, combinerOf(i), sum));
    }
    return totals;
  }

  // The sums of a chunk repeat the kernel's reductions for each vector.
  Combiner combinerOf(size_t i) const {
    return ReduceOp(nest.reductions[i % nest.reductions.size()]).getCombiner();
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

  void finish(const Position &position, ArrayRef<Point> chunk,
              ValueRange sums) {
    Evaluator evaluator(space, position);
    for (const Point &point : chunk) {
      if (scattered.empty())
        Sums::bindTotals(space, evaluator, point,
                         [&](size_t i) { return sums[i]; });
      else
        for (auto [output, sum] : llvm::zip(nest.outputs, sums))
          evaluator.bind(output.value, point, sum);
      sums = sums.drop_front(nest.reductions.size());
    }
    if (scattered.empty())
      return writeStreaming(space, evaluator, chunk);
    for (const Point &point : chunk)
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

  void prefetch(Position position, ArrayRef<Point> chunk) {
    if (!lastRagged)
      return;
    SmallVector<const Access *> gathered = reads;
    gathered.push_back(nest.outputs.data());
    llvm::erase_if(gathered,
                   [&](const Access *each) { return !isGathered(*each); });
    auto bytesIn = [&](const Access *access) {
      return std::ssize(chunk) * plan.lanes * bytesOf(access->element);
    };
    int64_t lines = 0;
    for (const Access *access : gathered)
      lines += llvm::divideCeilSigned(bytesIn(access), kLineBytes);
    if (lines == 0)
      return;
    Expr &entry = position[*lastRagged];
    entry = min(entry + std::max(kLinesAhead / lines, kMinEntriesAhead),
                nest.extents[*lastRagged].emit(e) - 1);
    position = aimed(position);
    Evaluator evaluator(space, position);
    for (const Access *access : gathered)
      prefetchRun(e, evaluator.addressOf(*access, chunk[0]), bytesIn(access));
  }
};

} // namespace

void emitRagged(Emitter &e, const Target &target, const Nest &nest) {
  Generator(e, target, nest).run();
}

} // namespace mlir::loom
