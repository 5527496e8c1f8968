// A row costs hardly more than its terms, even if it is empty:
//
//   for each block of groups
//     mark the entries at which a row ends, unless the pattern has kept that
//     find the masks of the scans from those marks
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

constexpr int64_t kGroupsPerStride = 8;

// Terms are gathered this many trips early, so that no scan waits for them.
constexpr int kVectorsAhead = 2;

class Scanner : RowRanges {
public:
  Scanner(Emitter &e, const Target &target, const Nest &nest)
      : RowRanges(e, target, nest), i8(e.getI8Type()), i32(e.getI32Type()),
        marks(stackMemory(e, capacity + int64_t{2} * (lanes + kLineBytes))),
        list(stackMemory(e,
                         (capacity + int64_t{3} * lanes) * bytesOf(storage))) {
    masks = stackMemory(e, (steps + 1) * maskPitch() * lanes / 8);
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
                spread(block, listSums(block, e(listed[1])));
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
    // The terms that follow a block are gathered too.
    Expr limit = max(min(begin + capacity,
                         space.extent(kDepth) - (kVectorsAhead + 1) * lanes),
                     begin);
    Expr origin = broadcast(e, e.resize(begin & -lanes, i32), lanes);
    // With the marks at hand nothing is listed, so most groups need no look.
    const int64_t stride = kGroupsPerStride * lanes;
    Values start = e.loopWhile(
        {rows.begin},
        [&](ValueRange row) {
          Expr next = e(row[0]) + stride;
          return isMarked & (next <= rows.end) &
                 (beginOf(min(next, rows.end)) <= limit);
        },
        [&](ValueRange row) { return Values{e(row[0]) + stride}; });
    return e.loopWhile(
        {start[0], e.i64(0)},
        [&](ValueRange state) {
          Expr next = e(state[0]) + lanes;
          Expr end = beginOf(min(next, rows.end));
          return (next <= rows.end) & (end <= limit);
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

  Expr bitsAt(Value ends, Expr vector) {
    Type bits = e.getIntegerType(lanes);
    return e.resize(load(e, bits, advance(e, ends, bits, vector)), i32,
                    /*isSigned=*/false);
  }

  // Where the mask of a step of the scan is, for a vector of the block.
  Value maskAddress(int step, Expr vector) {
    return advance(e, masks, e.getIntegerType(lanes),
                   vector + step * maskPitch());
  }
  int64_t maskPitch() const {
    return capacity / lanes + space.target.vectorBytes;
  }

  // The masks of many vectors at once: for each step the lanes whose row
  // reaches that far back, and last those whose row began in an earlier vector.
  void findMasks(Value ends, Expr vectors) {
    Type bits = e.getIntegerType(lanes);
    const int width = 8 * space.target.vectorBytes / lanes;
    auto type = VectorType::get(width, bits);
    e.loop(0, vectors, width, Value(e.zero(type)),
           [&](Expr first, ValueRange earlier) {
             Span span{first, width, min(vectors - first, width)};
             Expr own = e(LLVM::MaskedLoadOp::create(
                 e, type, advance(e, ends, bits, first), span.mask(),
                 e.zero(type), /*alignment=*/1));
             Expr reaching = (own ^ -1) << 1;
             for (int step = 0; step < steps; ++step) {
               store(e, reaching, maskAddress(step, first));
               reaching = reaching & (reaching << (1 << step));
             }
             Expr before = e(shuffle(e, earlier[0], own,
                                     [&](int64_t i) { return width + i - 1; }));
             store(e, select(before < 0, e.zero(type), own ^ (own - 1)),
                   maskAddress(steps, first));
             return Values{own};
           });
  }

  // Each lane's sum from the beginning of its row. `earlier` has those of the
  // vector before.
  Expr scan(Expr sums, Expr vector, Value earlier) {
    for (int step = 0; step <= steps; ++step) {
      Value source = step < steps ? sums : earlier;
      Value moved = shuffle(e, source, source, [&](int64_t i) {
        return step < steps ? (i + lanes - (1 << step)) % lanes : lanes - 1;
      });
      sums = select(
          maskOf(load(e, e.getIntegerType(lanes), maskAddress(step, vector))),
          e(combine(e, reduction.getCombiner(), moved, sums)), sums);
    }
    return sums;
  }

  // Lists the sums of the rows that end among `entries`, and some after them.
  // Gives their number.
  Expr sumEntries(Stretch entries, Value ends) {
    Expr vectors = ceilDiv(entries.size(), lanes);
    findMasks(ends, vectors);
    auto termsOf = [&](Expr vector) {
      return termsAt({entries.begin + vector * lanes, lanes, e.i64(lanes)});
    };
    // The last sums, the length of the list, and the terms of the next trips.
    Values state{neutral(e, reduction.getCombiner(),
                         VectorType::get(lanes, reduction.getType())),
                 e.i64(0)};
    for (int i = 0; i < kVectorsAhead; ++i)
      state.push_back(termsOf(e.i64(i)));
    return e(e.loop(0, vectors, 1, state, [&](Expr vector, ValueRange old) {
      Value terms = termsOf(vector + kVectorsAhead);
      Expr sums = scan(e(old[2]), vector, old[0]);
      Values next{sums, append(e(old[1]), toStorage(e, sums),
                               maskOf(bitsAt(ends, vector)))};
      llvm::append_range(next, old.drop_front(3));
      next.push_back(terms);
      return next;
    })[1]);
  }

  // Gives the part of the list that has the sums of the rows with entries.
  Stretch listSums(Stretch rows, Expr beginnings) {
    Expr begin = beginOf(rows.begin);
    Stretch entries{begin & -lanes, beginOf(rows.end)};
    Values part = e.choose(
        begin < entries.end,
        [&] {
          Value ends = e.choose(
              isMarked,
              [&] {
                return Values{advance(e, keptEnds, i8, entries.begin >> 3)};
              },
              [&] { return Values{mark(beginnings, entries.size())}; })[0];
          Expr listed = sumEntries(entries, ends);
          // The first and the last vector may hold the ends of other rows.
          Expr last = entries.size() - 1;
          Expr before =
              bitsAt(ends, e.i64(0)) &
              ((e.integer(i32, 1) << e.resize(begin - entries.begin, i32)) - 1);
          Expr behind = bitsAt(ends, last >> steps) >>
                        e.resize((last & (lanes - 1)) + 1, i32);
          return Values{countOf(maskOf(before)),
                        listed - countOf(maskOf(behind))};
        },
        [&] { return Values{e.i64(0), e.i64(0)}; });
    return {e(part[0]), e(part[1])};
  }

  // Finishes the rows, whose sums are the part `sums` of the list.
  void spread(Stretch rows, Stretch sums) {
    VectorType type = VectorType::get(lanes, reduction.getType());
    Value empty = toStorage(e, startOf(e, reduction.getCombiner(), type));
    auto each = [&](bool hasEmptyRows) {
      e.loop(rows.begin, rows.end, lanes, {sums.begin},
             [&](Expr row, ValueRange done) {
               Value place = advance(e, list, storage, e(done[0])), stored;
               Expr count = e.i64(lanes);
               if (hasEmptyRows) {
                 Stretch ranges = rangesOf(row, i32);
                 Expr mask = unequal(ranges.begin, ranges.end);
                 stored = LLVM::masked_expandload::create(e, empty.getType(),
                                                          place, mask, empty);
                 count = countOf(mask);
               } else {
                 stored = load(e, empty.getType(), place);
               }
               finish(row, fromStorage(e, stored, reduction.getType()));
               return Values{e(done[0]) + count};
             });
    };
    e.when(
        sums.size() < rows.size(), [&] { each(true); }, [&] { each(false); });
  }

  Type i8, i32;
  // A byte for each entry. The list has the beginnings, and then the sums.
  Value marks, list, masks;
  const int steps = std::countr_zero<unsigned>(lanes);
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
