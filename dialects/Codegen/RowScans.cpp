// A row costs hardly more than its terms, even if it is empty:
//
//   for each block of groups
//     mark the entries at which a row ends, unless the pattern has kept that
//     for each vector of terms
//       combine each lane with those before it in its row
//       keep the lanes in which a row ends
//     for each group: spread those over the rows that have entries
//
// Vectors begin at multiples of their width, so no sum depends on the tasks.

#include "dialects/Codegen/RowScans.h"

#include "dialects/Codegen/RowRanges.h"
#include "dialects/Codegen/Shuffles.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {
namespace {

// The marks in one trip of their loop. No vector has fewer lanes.
constexpr int kMarksPerTrip = 8;

class Scanner : RowRanges {
public:
  Scanner(Emitter &e, const Target &target, const Nest &nest)
      : RowRanges(e, target, nest), i8(e.getI8Type()), i32(e.getI32Type()),
        marks(stackMemory(e, capacity + int64_t{2} * (lanes + kLineBytes))),
        list(stackMemory(e,
                         (capacity + int64_t{2} * lanes) * bytesOf(storage))) {
    askForEnds();
  }

  void run(Stretch rows, function_ref<void(Stretch)> oneByOne) {
    e.loopWhile(
        {rows.begin}, [&](ValueRange row) { return e(row[0]) < rows.end; },
        [&](ValueRange row) {
          Expr first = e(row[0]);
          Values listed = listBeginnings({first, rows.end});
          Stretch block{first, e(listed[0])};
          return e.choose(
              block.size() > 0,
              [&] {
                sumBlock(block, e(listed[1]));
                return Values{block.end};
              },
              [&] {
                Expr end = min(first + lanes, rows.end);
                oneByOne({first, end});
                return Values{end};
              });
        });
  }

private:
  // Once, and not in each task.
  void askForEnds() {
    isMarked = e.boolean(false);
    ArrayOp positions = positionsOf(limitsOf(nest), nest.parallel[0]);
    if (positions.getRole() != LOOM_ARRAY_POSITIONS)
      return;
    OpBuilder::InsertionGuard guard(e);
    e.setInsertionPointAfter(positions);
    Value ends = ArrayOp::create(e, positions.getType(), positions.getPattern(),
                                 LOOM_ARRAY_ENDS, positions.getIndex(),
                                 /*strided=*/false);
    keptEnds = addressOf(e, ends);
    isMarked = e.dim(ends, 0) > 0;
  }

  // A mask as a bit for each lane, and back.
  Expr bitsOf(Expr mask) {
    return e.resize(LLVM::BitcastOp::create(e, e.getIntegerType(lanes), mask),
                    i32, /*isSigned=*/false);
  }
  Expr maskOf(Expr bits) {
    return e(LLVM::BitcastOp::create(e, VectorType::get(lanes, e.getI1Type()),
                                     e.resize(bits, e.getIntegerType(lanes))));
  }

  Expr countOf(Expr mask) {
    return e.toI64(LLVM::CtPopOp::create(e, bitsOf(mask)));
  }

  // Puts the lanes of `mask` behind the `count` elements of the list, and gives
  // its new length. In a register, since Zen 4 microcodes the form that stores.
  Expr append(Expr count, Value vector, Expr mask) {
    // As integers: without such an instruction, LLVM 22 aborts on floats.
    Type element = e.getIntegerType(8 * bytesOf(getElementTypeOrSelf(vector)));
    Expr bits = e.bitcast(vector, element);
    Type type = bits.type();
    auto packed = LLVM::CallIntrinsicOp::create(
        e, type, e.getStringAttr("llvm.experimental.vector.compress"),
        {bits, mask, e.zero(type)});
    store(e, packed.getResult(0), advance(e, list, element, count));
    return count + countOf(mask);
  }

  // Takes as many groups as fit a block, and lists where those of their rows
  // begin that have entries. Gives the end of those groups, and the length.
  Values listBeginnings(Stretch rows) {
    Expr begin = beginOf(rows.begin);
    Expr origin = broadcast(e, e.resize(begin & -lanes, i32), lanes);
    return e.loopWhile(
        {rows.begin, e.i64(0)},
        [&](ValueRange state) {
          Expr next = e(state[0]) + lanes;
          return (next <= rows.end) &
                 (beginOf(min(next, rows.end)) - begin <= capacity);
        },
        [&](ValueRange state) -> Values {
          Values count = e.choose(
              isMarked, [&] { return Values{state[1]}; },
              [&] {
                Stretch ranges = rangesOf(e(state[0]), i32);
                return Values{append(e(state[1]), ranges.begin - origin,
                                     unequal(ranges.begin, ranges.end))};
              });
          return {e(state[0]) + lanes, count[0]};
        });
  }

  // Gives a bit for each entry, which is set in front of the `count` places of
  // the list, and of `end`.
  Value mark(Expr count, Expr end) {
    e.loop(0, end + lanes, kLineBytes, [&](Expr place) {
      store(e, e.zero(VectorType::get(kLineBytes, i8)),
            advance(e, marks, i8, place));
    });
    store(e, broadcast(e, e.resize(end, i32), kMarksPerTrip),
          advance(e, list, i32, count));
    e.loop(0, count + 1, kMarksPerTrip, [&](Expr first) {
      for (int i = 0; i < kMarksPerTrip; ++i) {
        Expr place = load(e, i32, advance(e, list, i32, first + i));
        store(e, e.integer(i8, -1), advance(e, marks, i8, e.toI64(place)));
      }
    });
    // In place, since the bits stay behind the bytes that are read.
    e.loop(0, end + 1, kLineBytes, [&](Expr place) {
      Expr bytes = load(e, VectorType::get(kLineBytes, i8),
                        advance(e, marks, i8, place + 1));
      store(e, LLVM::BitcastOp::create(e, e.getI64Type(), bytes < 0),
            advance(e, marks, i8, place >> 3));
    });
    return marks;
  }

  // The bits of the vector that begins at `place`.
  Expr bitsAt(Value ends, Expr place) {
    return e.resize(
        load(e, e.getIntegerType(lanes), advance(e, ends, i8, place >> 3)), i32,
        /*isSigned=*/false);
  }

  // Each lane's sum from the beginning of its row. `ends` has a bit for the
  // last lane of each row, and `carry` what the first row has so far.
  Expr scan(Expr sums, Expr ends, Value carry) {
    auto extend = [&](Expr bits, Value earlier) {
      sums =
          select(maskOf(bits),
                 e(combine(e, reduction.getCombiner(), earlier, sums)), sums);
    };
    // The lanes whose row reaches `distance` lanes back.
    Expr reaching = (ends ^ -1) << 1;
    for (int distance = 1; distance < lanes; distance *= 2) {
      extend(reaching, shuffle(e, sums, sums, [&](int64_t i) {
               return (i + lanes - distance) % lanes;
             }));
      reaching = reaching & (reaching << distance);
    }
    extend(ends ^ (ends - 1), carry);
    return sums;
  }

  // Lists the sums of the rows that end among `entries`.
  void sumEntries(Stretch entries, Value ends) {
    Expr nothing = e(neutral(e, reduction.getCombiner(),
                             VectorType::get(lanes, reduction.getType())));
    auto step = [&](const Span &span, ValueRange state) -> Values {
      Expr bits = bitsAt(ends, span.start - entries.begin);
      Expr sums = scan(e(termsAt(span)), bits, state[0]);
      Value last = shuffle(e, sums, sums, [&](int64_t) { return lanes - 1; });
      return {select(maskOf((bits >> (lanes - 1)) - 1), e(last), nothing),
              append(e(state[1]), toStorage(e, sums), maskOf(bits))};
    };
    Expr whole = entries.end & -lanes;
    Values state = e.loop(entries.begin, whole, lanes, {nothing, e.i64(0)},
                          [&](Expr first, ValueRange old) {
                            return step({first, lanes, e.i64(lanes)}, old);
                          });
    e.when(whole < entries.end,
           [&] { step({whole, lanes, entries.end - whole}, state); });
  }

  void sumBlock(Stretch rows, Expr beginnings) {
    Expr begin = beginOf(rows.begin);
    Stretch entries{begin & -lanes, beginOf(rows.end)};
    Value ends = e.choose(
        isMarked,
        [&] { return Values{advance(e, keptEnds, i8, entries.begin >> 3)}; },
        [&] { return Values{mark(beginnings, entries.size())}; })[0];
    sumEntries(entries, ends);

    VectorType type = VectorType::get(lanes, reduction.getType());
    Value empty = toStorage(e, startOf(e, reduction.getCombiner(), type));
    // The rows that end in front of the first have been listed too.
    Expr before =
        (e.integer(i32, 1) << e.resize(begin - entries.begin, i32)) - 1;
    Expr skipped = countOf(maskOf(bitsAt(ends, e.i64(0)) & before));
    e.loop(rows.begin, rows.end, lanes, {skipped},
           [&](Expr row, ValueRange done) {
             Stretch ranges = rangesOf(row, i32);
             Expr mask = unequal(ranges.begin, ranges.end);
             Value sums = LLVM::masked_expandload::create(
                 e, empty.getType(), advance(e, list, storage, e(done[0])),
                 mask, empty);
             finish(row, fromStorage(e, sums, reduction.getType()));
             return Values{e(done[0]) + countOf(mask)};
           });
  }

  Type i8, i32;
  // A byte for each entry. The list has the beginnings, and then the sums.
  Value marks, list;
  // Whether this call has the pattern's own marks, and where.
  Expr isMarked;
  Value keptEnds;
};

} // namespace

void emitRowScans(Emitter &e, const Target &target, const Nest &nest,
                  Stretch rows, function_ref<void(Stretch)> oneByOne) {
  Scanner(e, target, nest).run(rows, oneByOne);
}

} // namespace mlir::loom
