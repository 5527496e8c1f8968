// Tasks own whole rows of the result, so nothing races and no sum depends on
// the threads. Rows that RowGroups does not take go one by one:
//
//   for each row of the task, cut so that tasks have as many terms
//     for each chunk of the columns
//       for the depths that decide where a term is scattered to
//         for the other depths: add to sums in registers

#include "dialects/Codegen/Ragged.h"

#include "dialects/Codegen/RaggedSums.h"
#include "dialects/Codegen/RowGroups.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// Testing a row for its length is a branch to mispredict, so a chunk's sums are
// split only where rows are this long on average.
constexpr int64_t kLongRows = 32;

// Starting and storing a row, with the branch that is mispredicted at its end.
constexpr int64_t kCyclesPerRow = 16;

// Threads fight over the lines at which their columns meet, so each takes
// several.
constexpr int64_t kMinSharedLines = 4;

class Generator : RaggedSums {
public:
  Generator(Emitter &e, const Target &target, const Nest &nest)
      : RaggedSums(e, target, nest) {}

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
    auto runTasks = [&](Expr width) {
      parallelFor(e, cut.parts * shares, cut.cost, e.i64(0),
                  [&](Expr task, Value) {
                    Expr part = task / shares,
                         share = roundUp(ceilDiv(width, shares), line);
                    Stretch own{e.i64(0), width};
                    if (!shares.is(1))
                      own = {min(task % shares * share, width),
                             min((task % shares + 1) * share, width)};
                    Stretch range{cut.start(part), cut.start(part + 1)};
                    auto oneByOne = [&](Stretch some) { sumRows(some, own); };
                    if (canGroupRows(nest))
                      emitRowGroups(e, space.target, nest, range, oneByOne);
                    else
                      oneByOne(range);
                  });
    };
    forWidths(columns, shares.is(1) ? widestChunk() : 0, runTasks);
  }

private:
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

  // Finding the chunks of a dynamic width takes as long as a short row's terms.
  // So a width that is a single chunk has tasks of its own. In one function
  // with the others, its loops would spill their pointers.
  void forWidths(Expr columns, int64_t vectors, function_ref<void(Expr)> body) {
    if (vectors == 0 || columns.constant() || !scattered.empty())
      return body(columns);
    Expr width = e.i64(vectors * plan.lanes);
    e.when(
        equal(columns, width), [&] { body(width); },
        [&] { forWidths(columns, vectors / 2, body); });
  }

  int64_t widestChunk() const {
    auto registers = static_cast<int64_t>(llvm::bit_floor<unsigned>(
        space.target.tileRows * space.target.tileVectors));
    return registers / std::ssize(nest.reductions);
  }

  void sumRows(Stretch range, Stretch columns) {
    auto each = [&](Manner manner) {
      e.loop(range.begin, range.end, 1,
             [&](Expr row) { sumRow(positionOf(row), columns, manner); });
    };
    // Whether to prefetch is asked once, if a row is one chunk.
    int64_t vectors =
        ceilDiv(columns.size(), plan.lanes).constant().value_or(0);
    auto splitting = [&](bool splitsSums) {
      if (!hasColumns || vectors == 0 || vectors > widestChunk())
        return each({splitsSums, std::nullopt});
      e.when(
          isWorthFetching(vectors, /*isWhole=*/true),
          [&] { each({splitsSums, true}); },
          [&] { each({splitsSums, false}); });
    };
    e.when(
        waitsForSums(columns), [&] { splitting(true); },
        [&] { splitting(false); });
  }

  void sumRow(const Position &row, Stretch columns, Manner manner) {
    if (!hasColumns)
      return forDepths(firstDepth, firstInner, row,
                       [&](const Position &at) { sumElement(aimed(at)); });
    // Only the last of the depths that scatter is walked again for each chunk.
    unsigned last = std::max(firstDepth + 1, firstInner) - 1;
    forDepths(firstDepth, last, row, [&](const Position &outer) {
      forChunks(columns, [&](ArrayRef<Point> chunk) {
        forDepths(last, firstInner, outer, [&](const Position &at) {
          sumChunk(aimed(at), chunk, manner);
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
    int64_t most = widestChunk();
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
};

} // namespace

void emitRagged(Emitter &e, const Target &target, const Nest &nest) {
  Generator(e, target, nest).run();
}

} // namespace mlir::loom
