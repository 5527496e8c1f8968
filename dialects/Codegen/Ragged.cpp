// Tasks own whole rows of the result, so nothing races and no sum depends on
// the threads. Rows that RowGroups does not take go one by one:
//
//   for each row of the task, cut so that tasks have as many terms
//     for each chunk of the columns
//       for the depths that decide where a term is scattered to
//         for the other depths: add to sums in registers

#include "dialects/Codegen/Ragged.h"

#include "dialects/Codegen/ColumnPanels.h"
#include "dialects/Codegen/RaggedSums.h"
#include "dialects/Codegen/RowGroups.h"
#include "dialects/Codegen/RowWalk.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// Testing a row for its length is a branch to mispredict, so a chunk's sums are
// split only where rows are this long on average, or the second if they are
// few.
constexpr int64_t kLongRows = 32, kLongLearntRows = 4;

// Starting and storing a row, with the branch that is mispredicted at its end.
// A scan has neither a start nor a branch.
constexpr int64_t kCyclesPerRow = 16, kCyclesPerScannedRow = 1;

// Claiming a line of the result, and writing it back.
constexpr int64_t kWalkCyclesPerVector = 10;

// Threads fight over the lines at which their columns meet, so each takes
// several.
constexpr int64_t kMinSharedLines = 4;

// Up to this many vectors, any dynamic width is one chunk.
constexpr int64_t kMaxMaskedChunk = 4;

// The columns of a task, and the vectors that they fill if that is known.
struct Columns : Stretch {
  std::optional<int64_t> vectors;
};

class Generator : RaggedSums {
public:
  Generator(Emitter &e, const Target &target, const Nest &nest,
            const RowWalk *walk, Expr maySplit)
      : RaggedSums(e, target, nest), walk(walk), maySplit(maySplit) {}

  void run() {
    Expr count = nest.extentOf(rows).emit(e);
    Expr columns = hasColumns ? space.extent(kColumn) : e.i64(1);
    Expr vectors = ceilDiv(columns, plan.lanes);
    // A walk finds most gathered rows in the cache, and so its time goes to the
    // results. It also leaves the rows that find least for the end.
    Expr isWalk = hasWalk(std::nullopt);
    Expr perRow = vectors * select(isWalk, e.i64(kWalkCyclesPerVector), 2) +
                  kCyclesPerRow;
    if (canGroupRows(nest) && space.target.scans)
      perRow = select(areRowsLong(space.target, count, countTerms()), perRow,
                      kCyclesPerScannedRow);
    Expr terms = countTerms() * (vectors * std::ssize(reads) + 2);
    BalancedCut cut(
        count, terms + count * perRow,
        [&](Expr row) {
          auto [stored, total] = nodesBefore(row, count);
          Expr before = e(e.choose(
              isWalk, [&] { return Values{walk->entriesBefore(row)}; },
              [&] { return Values{stored}; })[0]);
          return before * (terms / max(total, 1)) + row * perRow;
        },
        isWalk);

    // With one row, only the columns can be shared out.
    int64_t line = kLineBytes / bytesOf(nest.terms()[0].getType());
    Expr shares = hasColumns && rows.empty()
                      ? max(columns / (kMinSharedLines * line), 1)
                      : e.i64(1);
    if (!shares.is(1))
      shares = min(shares, e.fold<ThreadsOp>());
    auto runTasks = [&](const Columns &all) {
      parallelFor(e, cut.parts * shares, cut.cost, e.i64(0),
                  [&](Expr task, Value) {
                    Expr part = task / shares,
                         width = roundUp(ceilDiv(columns, shares), line);
                    Columns own = all;
                    if (!shares.is(1))
                      own = {{min(task % shares * width, columns),
                              min((task % shares + 1) * width, columns)},
                             std::nullopt};
                    Stretch range{cut.start(part), cut.start(part + 1)};
                    auto oneByOne = [&](Stretch some) { sumRows(some, own); };
                    if (canGroupRows(nest))
                      emitRowGroups(e, space.target, nest, range, oneByOne);
                    else
                      oneByOne(range);
                  });
    };
    if (columns.constant() || !shares.is(1) || !scattered.empty())
      return runTasks({{e.i64(0), columns}, vectors.constant()});
    forWidths(columns, widestChunk(), runTasks);
  }

private:
  // Finding the chunks of a dynamic width takes as long as a short row's terms.
  // So a width that is a single chunk has tasks of its own. In one function
  // with the others, its loops would spill their pointers.
  void forWidths(Expr width, int64_t vectors,
                 function_ref<void(const Columns &)> body) {
    Expr zero = e.i64(0), whole = e.i64(vectors * plan.lanes);
    if (vectors == 0)
      return body({{zero, width}, std::nullopt});
    Expr isWhole =
        llvm::isPowerOf2_64(vectors) ? equal(width, whole) : e.boolean(false);
    Expr isMasked = vectors <= kMaxMaskedChunk
                        ? equal(ceilDiv(width, plan.lanes), vectors)
                        : e.boolean(false);
    e.when(
        isWhole, [&] { body({{zero, whole}, vectors}); },
        [&] {
          e.when(
              isMasked, [&] { body({{zero, width}, vectors}); },
              [&] { forWidths(width, vectors - 1, body); });
        });
  }

  // Whether rows are long ranges of entries, with too few sums in a chunk.
  Expr waitsForSums(const Columns &columns) const {
    if (!hasColumns || !scattered.empty() || lastRagged != firstDepth ||
        limits.size() != firstDepth + 1 ||
        2 * columns.vectors.value_or(kIndependentSums) *
                std::ssize(nest.reductions) >
            kIndependentSums)
      return e.boolean(false);
    return maySplit &
           (nest.extents[firstDepth].emit(e) >=
            nest.extentOf(rows).emit(e) *
                select(areRowsLearnt(), e.i64(kLongLearntRows), kLongRows));
  }

  Expr hasWalk(std::optional<int64_t> vectors) const {
    return walk ? walk->serves(vectors) : e.boolean(false);
  }

  int64_t widestChunk() const {
    return space.target.vectorRegisters / 2 / std::ssize(nest.reductions);
  }

  void sumRows(Stretch range, const Columns &columns) {
    auto each = [&](Manner manner) {
      e.loop(range.begin, range.end, 1,
             [&](Expr row) { sumRow(positionOf(row), columns, manner); });
    };
    auto inWalk = [&](bool splitsSums) {
      e.loop(range.begin, range.end, 1, [&](Expr step) {
        current = walk->visit(step);
        sumRow(positionOf(current.row), columns, {splitsSums, true});
        current = {};
      });
    };
    // Whether to prefetch is asked once, if a row is one chunk of known size.
    int64_t vectors = columns.vectors.value_or(0);
    auto inOrder = [&](bool splitsSums) {
      if (!hasColumns || columns.size().constant() < 1 ||
          vectors > widestChunk())
        return each({splitsSums, std::nullopt});
      e.when(
          isWorthFetching(vectors, /*isWhole=*/true),
          [&] { each({splitsSums, true}); },
          [&] { each({splitsSums, false}); });
    };
    auto splitting = [&](bool splitsSums) {
      e.when(
          hasWalk(columns.vectors), [&] { inWalk(splitsSums); },
          [&] { inOrder(splitsSums); });
    };
    e.when(
        waitsForSums(columns), [&] { splitting(true); },
        [&] { splitting(false); });
  }

  void sumRow(const Position &row, const Columns &columns, Manner manner) {
    if (!hasColumns)
      return forDepths(firstDepth, firstInner, row,
                       [&](const Position &at) { sumElement(aimed(at)); });
    // Only the last of the depths that scatter is walked again for each chunk.
    unsigned last = std::max(firstDepth + 1, firstInner) - 1;
    forDepths(firstDepth, last, row, [&](const Position &outer) {
      auto sum = [&](ArrayRef<Point> chunk) {
        forDepths(last, firstInner, outer, [&](const Position &at) {
          sumChunk(aimed(at), chunk, manner);
        });
      };
      Columns rest = forWholeChunks(columns, sum);
      if (!rest.vectors && space.divides(plan.lanes, kColumn))
        return;
      e.when(rest.size() > 0, [&] {
        if (scattered.empty())
          return sum(
              chunkOf(rest.begin, rest.size(), rest.vectors.value_or(1)));
        forUnmasked(rest, sum);
      });
    });
  }

  // Only the last vector may be partial.
  SmallVector<Point> chunkOf(Expr first, Expr count, int64_t vectors) const {
    const int lanes = plan.lanes;
    SmallVector<Point> points;
    for (int64_t v = 0; v < vectors; ++v)
      points.push_back(Point().with(
          kColumn, Span{first + v * lanes, lanes,
                        v + 1 < vectors ? e.i64(lanes) : count - v * lanes}));
    return points;
  }

  // Chunks as wide as the registers allow. Unknown columns take narrower
  // ones, each code of its own, down to a vector. Gives what is left.
  Columns forWholeChunks(const Columns &columns,
                         function_ref<void(ArrayRef<Point>)> body) {
    if (columns.vectors && *columns.vectors <= widestChunk())
      return columns;
    Expr start = columns.begin;
    int64_t most = columns.vectors
                       ? widestChunk()
                       : kIndependentSums / std::ssize(nest.reductions);
    for (int64_t vectors = most; vectors > 0; vectors /= 2) {
      int64_t width = vectors * plan.lanes;
      Expr end = columns.end - (columns.end - start) % width;
      e.loop(start, end, width,
             [&](Expr first) { body(chunkOf(first, e.i64(width), vectors)); });
      start = end;
      if (columns.vectors)
        break;
    }
    return {{start, columns.end},
            ceilDiv(columns.end - start, plan.lanes).constant()};
  }

  // A load waits long for a masked store that it meets, as those of scattered
  // rows do. So their last vector is whole, and overlaps the one before it. A
  // chunk loads all its sums before it stores any.
  void forUnmasked(const Columns &columns,
                   function_ref<void(ArrayRef<Point>)> body) {
    Expr count = columns.size();
    auto piece = [&](Expr done, int width) {
      return Point().with(kColumn,
                          Span{columns.begin + done, width, e.i64(width)});
    };
    if (std::optional<int64_t> known = count.constant()) {
      auto widthFor = [&](uint64_t n) {
        return static_cast<int>(std::min<uint64_t>(n, plan.lanes));
      };
      int width = widthFor(llvm::bit_floor<uint64_t>(*known));
      SmallVector<Point> chunk;
      for (int64_t done = 0; done + width <= *known; done += width)
        chunk.push_back(piece(e.i64(done), width));
      if (int last = widthFor(llvm::PowerOf2Ceil(*known % width)))
        chunk.push_back(piece(count - last, last));
      return body(chunk);
    }
    for (int width = plan.lanes / 2; width > 0; width /= 2)
      e.when(equal(count & -width, width), [&] {
        SmallVector<Point> chunk{piece(e.i64(0), width)};
        if (width > 1)
          chunk.push_back(piece(count - width, width));
        body(chunk);
      });
  }

  const RowWalk *walk; // or null
  Expr maySplit;
};

} // namespace

void emitRagged(Emitter &e, const Target &target, const Nest &nest) {
  RowWalk walk(e, target, nest);
  ColumnPanels panels(e, target, nest);
  // A later call may have a walk and need no panels, but must round alike.
  Expr maySplit = panels.suitSizes() ^ -1;
  e.when(
      panels.suitPattern() & (walk.serves() ^ -1),
      [&] {
        panels.forEach([&](const Nest &part) {
          Generator(e, target, part, nullptr, e.boolean(false)).run();
        });
      },
      [&] { Generator(e, target, nest, &walk, maySplit).run(); });
}

} // namespace mlir::loom
