// The end of a row of a few entries is mispredicted, which costs more than its
// terms do. So the terms are computed first, whatever their rows:
//
//   for each block of entries: store their terms
//     for each group of as many rows as a vector has lanes
//       for each row: add a fixed number of terms, masked by its length
//       combine the rows' vectors into one, and store it
//
// Where rows are long on average, each is summed as vectors of its own, and
// the last of them is masked. A target that can scans the others instead.
//
// Groups begin at multiples of their size, so no sum depends on the tasks.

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
constexpr int64_t kLongRow = 16, kLongScannedRow = 32;

// Gathers keep the processor from fetching the entries of long rows in time.
constexpr int64_t kBytesAhead = 512;

class Grouper : RowRanges {
public:
  Grouper(Emitter &e, const Target &target, const Nest &nest)
      : RowRanges(e, target, nest),
        counter(e.getIntegerType(8 * bytesOf(storage))) {
    plan.pairsCoordinates = target.microcodesGather;
  }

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
    int64_t length = space.target.scans ? kLongScannedRow : kLongRow;
    Expr limit =
        select(entries >= space.extent(kRow) * length, entries - lanes, -1);
    return e(e.loopWhile(
        {rows.begin},
        [&](ValueRange row) {
          Expr next = e(row[0]) + lanes;
          return (next <= rows.end) & (beginOf(min(next, rows.end)) <= limit);
        },
        [&](ValueRange row) {
          sumLongRows(e(row[0]));
          return Values{e(row[0]) + lanes};
        })[0]);
  }

  void sumLongRows(Expr row) {
    const Combiner combiner = reduction.getCombiner();
    VectorType type = VectorType::get(lanes, reduction.getType()),
               stored = VectorType::get(lanes, storage);
    Value partials = stackMemory(e, lanes * (lanes * bytesOf(storage)));
    auto whole = [&](Expr entry) {
      for (const Access *read : nest.readsOf(nest.terms()))
        Evaluator(space).prefetch(*read, Point().with(kDepth, entry),
                                  kBytesAhead, Cache::L1);
      return termsAt({entry, lanes, e.i64(lanes)});
    };
    e.loop(0, e.i64(lanes), 1, [&](Expr i) {
      Stretch entries{beginOf(row + i), beginOf(row + i + 1)};
      Expr tail = entries.begin + (max(entries.size() - 1, 0) & -lanes);
      Value sum =
          e.loop(entries.begin, tail, lanes, startOf(e, combiner, type),
                 [&](Expr entry, ValueRange old) {
                   return Values{combine(e, combiner, old[0], whole(entry))};
                 })[0];
      Value rest =
          masked(whole(tail), 0, e.resize(entries.end - tail, counter));
      store(e, toStorage(e, combine(e, combiner, sum, rest)),
            advance(e, partials, stored, i));
    });
    Values sums;
    for (int i = 0; i < lanes; ++i)
      sums.push_back(
          fromStorage(e, load(e, stored, advance(e, partials, stored, i)),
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

void emitRowGroups(Emitter &e, const Target &target, const Nest &nest,
                   Stretch rows, function_ref<void(Stretch)> oneByOne) {
  Grouper(e, target, nest).run(rows, oneByOne);
}

} // namespace mlir::loom
