// The end of a row of a few entries is mispredicted, which costs more than its
// terms do. So the terms are computed first, whatever their rows:
//
//   for each block of entries: store their terms
//     for each group of as many rows as a vector has lanes
//       for each row: add a fixed number of terms, masked by its length
//       combine the rows' vectors into one, and store it
//
// Where rows are long on average, each adds up the vectors of terms that it
// meets, and shares the last with the next row. A target that can scans the
// others instead.
//
// Groups and those vectors begin at multiples of their size, so no sum depends
// on the tasks.

#include "dialects/Codegen/RowGroups.h"

#include "dialects/Codegen/RowRanges.h"
#include "dialects/Codegen/RowScans.h"
#include "dialects/Codegen/Shuffles.h"

namespace mlir::loom {
namespace {

// The terms that a row takes without a branch. Few rows of a graph have more.
constexpr int kReach = 16;

// From this mean length on, storing the terms costs more than the branches do,
// and from the second so does scanning them.
constexpr int64_t kLongRow = 16, kLongScannedRow = 24;

// The processor learns where this many rows end, so half that length will do.
constexpr int64_t kMaxLearntRows = 1 << 15;

// Gathers keep the processor from fetching the entries of long rows in time.
constexpr int64_t kBytesAhead = 512;

class Grouper : RowRanges {
public:
  Grouper(Emitter &e, const Target &target, const Nest &nest)
      : RowRanges(e, target, nest),
        counter(e.getIntegerType(8 * bytesOf(storage))) {}

  void run(Stretch rows, function_ref<void(Stretch)> oneByOne) {
    auto rounded = [&](Expr row) {
      return select(equal(row, space.extent(kRow)), row, row & -lanes);
    };
    Expr end = rounded(rows.end);
    Stretch rest{sumLongGroups({rounded(rows.begin), end}), end};
    if (space.target.scans)
      emitRowScans(e, space.target, nest, rest, oneByOne);
    else
      sumShortGroups(rest, oneByOne);
  }

private:
  void sumShortGroups(Stretch rows, function_ref<void(Stretch)> oneByOne) {
    terms = stackMemory(e, kBlockBytes + kReach * bytesOf(storage));
    Expr last = beginOf(rows.end);
    e.loop(rows.begin, rows.end, lanes, {e.i64(-1), e.i64(-1)},
           [&](Expr row, ValueRange stored) {
             Stretch group{row, min(row + lanes, rows.end)};
             Stretch entries{beginOf(group.begin), beginOf(group.end)};
             return e.choose(
                 equal(group.size(), lanes) & (entries.size() <= capacity),
                 [&] {
                   Values block = e.choose(
                       entries.end > e(stored[1]),
                       [&] { return storeTerms(entries.begin, last); },
                       [&] { return Values(stored); });
                   sumGroup(row, e(block[0]));
                   return block;
                 },
                 [&] {
                   oneByOne(group);
                   return Values(stored);
                 });
           });
  }

  // Lanes from `count` on, where the first is numbered `first`, become neutral.
  Value masked(Value vector, int first, Expr count) {
    return select(
        iota(e, count.type(), first, lanes) < broadcast(e, count, lanes),
        e(vector), e(startOf(e, reduction.getCombiner(), vector.getType())));
  }

  // Gives the ends of the block.
  Values storeTerms(Expr begin, Expr last) {
    Expr end = min(begin + capacity, last);
    forSpans(begin, end, lanes, /*isWhole=*/false, [&](const Span &span) {
      store(e, toStorage(e, termsAt(span)),
            advance(e, terms, storage, span.start - begin));
    });
    return {begin, end};
  }

  // Gives the first row that is left: that of the first group, unless rows are
  // long, or of the first that no whole vector of entries follows.
  Expr sumLongGroups(Stretch rows) {
    Expr entries = space.extent(kDepth);
    Expr limit = select(areRowsLong(space.target, space.extent(kRow), entries),
                        entries - lanes, -1);
    VectorType type = VectorType::get(lanes, reduction.getType());
    Value partials = stackMemory(e, (lanes + 1) * (lanes * bytesOf(storage)));
    Value nothing = startOf(e, reduction.getCombiner(), type);
    return e(e.loopWhile(
        {rows.begin, beginOf(rows.begin) & -lanes, nothing},
        [&](ValueRange state) {
          Expr next = e(state[0]) + lanes;
          return (next <= rows.end) & (beginOf(min(next, rows.end)) <= limit);
        },
        [&](ValueRange state) -> Values {
          Expr row = e(state[0]);
          // A step more drops the terms in front of the task's first row.
          Values rest = e.loop(
              select(equal(row, rows.begin), e.i64(0), 1), e.i64(lanes + 1), 1,
              state.drop_front(), [&](Expr i, ValueRange old) {
                return sumLongRow(
                    beginOf(row + i), e(old[0]), old[1],
                    advance(e, partials, VectorType::get(lanes, storage), i));
              });
          finishPartials(row, partials);
          return {row + lanes, rest[0], rest[1]};
        })[0]);
  }

  // `last` has the terms in front of `done` that no earlier row has taken.
  // Stores the row's sums lane by lane, and gives those two for the next.
  Values sumLongRow(Expr end, Expr done, Value last, Value partial) {
    const Combiner combiner = reduction.getCombiner();
    Expr nothing = e(startOf(e, combiner, last.getType()));
    Values state = e.loopWhile(
        {done, last, nothing}, [&](ValueRange old) { return e(old[0]) < end; },
        [&](ValueRange old) -> Values {
          Expr entry = e(old[0]);
          for (const Access *read : nest.readsOf(nest.terms()))
            Evaluator(space).prefetch(*read, Point().with(kDepth, entry),
                                      kBytesAhead, Cache::L1);
          return {entry + lanes, termsAt({entry, lanes, e.i64(lanes)}),
                  combine(e, combiner, old[2], old[1])};
        });
    Expr isLater = iota(e, counter, -lanes, lanes) >=
                   broadcast(e, e.resize(end - e(state[0]), counter), lanes);
    store(e,
          toStorage(e, select(isLater, e(state[2]),
                              e(combine(e, combiner, state[2], state[1])))),
          partial);
    return {state[0], select(isLater, e(state[1]), nothing)};
  }

  void finishPartials(Expr row, Value partials) {
    VectorType stored = VectorType::get(lanes, storage);
    Values sums;
    for (int i = 0; i < lanes; ++i)
      sums.push_back(
          fromStorage(e, load(e, stored, advance(e, partials, stored, i + 1)),
                      reduction.getType()));
    finish(row, combineEach(e, reduction.getCombiner(), sums));
  }

  // The next kReach terms from `place`, of which `count` belong to the row.
  Value sumReach(Expr place, Expr count) {
    Value sum;
    for (int first = 0; first < kReach; first += lanes) {
      Value stored = load(e, VectorType::get(lanes, storage),
                          advance(e, terms, storage, place + first));
      Value part =
          masked(fromStorage(e, stored, reduction.getType()), first, count);
      sum = sum ? combine(e, reduction.getCombiner(), sum, part) : part;
    }
    return sum;
  }

  void sumGroup(Expr row, Expr origin) {
    // Through memory, from where they are broadcast.
    Value lengths = stackMemory(e, lanes * bytesOf(storage));
    store(e, rangesOf(row, counter).size(), lengths);

    Values sums;
    for (int i = 0; i < lanes; ++i) {
      Expr place = beginOf(row + i) - origin;
      Expr length = loadOpaque(e, counter, advance(e, lengths, counter, i));
      Expr total = beginOf(row + i + 1) - beginOf(row + i);
      sums.push_back(e.loop(
          kReach, total, kReach, sumReach(place, length),
          [&](Expr done, ValueRange sum) {
            return Values{combine(
                e, reduction.getCombiner(), sum[0],
                sumReach(place + done, e.resize(total - done, counter)))};
          })[0]);
    }
    finish(row, combineEach(e, reduction.getCombiner(), sums));
  }

  // A counter is as wide as a term, so that comparing it gives a mask.
  Type counter;
  Value terms;
};

} // namespace

bool canGroupRows(const Nest &nest) {
  ReduceOp reduction = nest.reductions[0];
  if (nest.reductions.size() != 1 || reduction.getWhere().size() != 1 ||
      nest.parallel.size() != 1 || nest.depth.size() != 1 ||
      !limitsOf(nest).getEnd() ||
      limitsOf(nest).getIndex() !=
          reduction->getBlock()->getArgument(nest.depth[0]) ||
      bytesOf(reduction.getType()) < 4 ||
      (nest.loopsOf(reduction.getTerm()) & setOf(nest.parallel)) != 0)
    return false;
  return positionsOf(limitsOf(nest), nest.parallel[0]);
}

Expr areRowsLong(const Target &target, Expr rows, Expr entries) {
  int64_t usual = target.scans ? kLongScannedRow : kLongRow;
  return entries >= rows * select(rows <= kMaxLearntRows,
                                  rows.builder().i64(usual / 2), usual);
}

void emitRowGroups(Emitter &e, const Target &target, const Nest &nest,
                   Stretch rows, function_ref<void(Stretch)> oneByOne) {
  Grouper(e, target, nest).run(rows, oneByOne);
}

} // namespace mlir::loom
