// The end of a row of a few entries is mispredicted, which costs more than its
// terms do. So a block of entries is summed in vectors, whatever their rows:
//
//   mark the entry at which each row begins
//   for each vector: running sums, which start anew at a mark
//   for each row: take the running sum at its last entry
//
// Vectors begin at multiples of their width, so no sum depends on the tasks.

#include "dialects/Codegen/Scan.h"

#include "dialects/Codegen/Sums.h"

namespace mlir::loom {
namespace {

// Shifts within 16 bytes are the cheap ones.
constexpr int kWidth = 4;

// Its marks and sums take a small part of the first cache.
constexpr int64_t kBlock = 512;

// The bytes by which coordinates and values are fetched ahead.
constexpr int kStreamAhead = 1024;

WithinOp limitsOf(const Nest &nest) {
  return ReduceOp(nest.reductions[0]).getWhere()[0].getDefiningOp<WithinOp>();
}

class Scanner {
public:
  Scanner(Emitter &e, const Target &target, const Nest &nest)
      : e(e), nest(nest), space{e, target, nest, plan},
        reduction(nest.reductions[0]), storage(storageOf(reduction.getType())),
        marks(stackMemory(e, kBlock * bytesOf(e.getI32Type()))),
        sums(stackMemory(e, (kWidth + kBlock) * bytesOf(storage))) {
    plan.axes[kRow] = nest.parallel;
    plan.axes[kDepth] = nest.depth;
  }

  void run(Stretch rows) {
    Expr first = beginOf(rows.begin) & -kWidth, last = beginOf(rows.end);
    e.loop(0, min(last - first, kBlock), kWidth,
           [&](Expr i) { clearMarks(i); });
    // The vector in front of the sums is what an empty row takes.
    store(e, toStorage(e, none()), sums);
    e.loopWhile(
        {first, rows.begin, rows.begin, none()},
        [&](ValueRange state) { return e(state[2]) < rows.end; },
        [&](ValueRange state) -> Values {
          Stretch block{e(state[0]), min(e(state[0]) + kBlock, last)};
          Expr marked = mark(e(state[1]), block);
          Value carry = scan(block, state[3]);
          Expr done =
              select(equal(block.end, last), rows.end,
                     select(beginOf(marked) > block.end, marked - 1, marked));
          e.loop(e(state[2]), done, 1,
                 [&](Expr row) { finish(row, block.begin); });
          return {block.end, marked, done, carry};
        });
  }

private:
  Expr beginOf(Expr row) const {
    return e.toI64(Evaluator(space).get(limitsOf(nest).getBegin(),
                                        Point().with(kRow, row)));
  }

  Value none() {
    return startOf(e, reduction.getCombiner(),
                   VectorType::get(kWidth, reduction.getType()));
  }

  Value markAt(Expr i) const { return advance(e, marks, e.getI32Type(), i); }

  void clearMarks(Expr i) const {
    store(e, e.zero(VectorType::get(kWidth, e.getI32Type())), markAt(i));
  }

  // Gives the first row that does not begin in `block`.
  Expr mark(Expr first, Stretch block) const {
    return e(e.loopWhile(
        {first}, [&](ValueRange row) { return beginOf(e(row[0])) < block.end; },
        [&](ValueRange row) -> Values {
          store(e, e.integer(e.getI32Type(), -1),
                markAt(beginOf(e(row[0])) - block.begin));
          return {e(row[0]) + 1};
        })[0]);
  }

  Value scan(Stretch block, Value carry) {
    // Only the last entries of all can leave a vector partly empty.
    Expr end = min(roundUp(block.end, kWidth), space.extent(kDepth));
    Expr whole = end & -kWidth;
    carry = e.loop(block.begin, whole, kWidth, carry,
                   [&](Expr start, ValueRange old) {
                     return Values{step({start, kWidth, e.i64(kWidth)},
                                        start - block.begin, old[0])};
                   })[0];
    e.when(whole < end, [&] {
      step({whole, kWidth, end - whole}, whole - block.begin, carry);
    });
    return carry;
  }

  Value step(const Span &span, Expr place, Value carry) {
    Point point = Point().with(kDepth, span);
    Evaluator evaluator(space);
    for (const Access *read : nest.readsOf(nest.terms()))
      if (read->loops != 0)
        evaluator.prefetch(*read, Point().with(kDepth, span.start),
                           kStreamAhead, Cache::L1);
    Expr sum = evaluator.getVector(reduction.getTerm(), point);
    // Whether a row begins in a lane, or in those that its sum has taken in.
    Expr isCut = load(e, span.typeOf(e.getI32Type()), markAt(place));
    clearMarks(place);
    auto add = [&](Value earlier) {
      sum = e(combine(e, reduction.getCombiner(), sum,
                      select(isCut < 0, e(none()), e(earlier))));
    };
    for (int64_t by = 1; by < kWidth; by *= 2) {
      auto lanes =
          llvm::to_vector(llvm::seq<int64_t>(kWidth - by, 2 * kWidth - by));
      add(vector::ShuffleOp::create(e, none(), sum, lanes));
      isCut = isCut | e(vector::ShuffleOp::create(e, e.zero(isCut.type()),
                                                  isCut, lanes));
    }
    add(carry);
    store(e, toStorage(e, sum), advance(e, sums, storage, place + kWidth));
    return vector::ShuffleOp::create(e, sum, sum,
                                     SmallVector<int64_t>(kWidth, kWidth - 1));
  }

  void finish(Expr row, Expr origin) {
    Expr end = beginOf(row + 1);
    // Zero for an empty row. A select could become a branch.
    Expr place =
        min(end - origin + (kWidth - 1), (end - beginOf(row)) * (2 * kBlock));
    Value address = advance(e, sums, storage, place);
    Evaluator evaluator(space);
    Sums::finish(space, evaluator, Point().with(kRow, row), [&](size_t) {
      return fromStorage(e, load(e, storage, address), reduction.getType());
    });
  }

  Emitter &e;
  const Nest &nest;
  Plan plan;
  Space space;
  ReduceOp reduction;
  Type storage;
  Value marks, sums;
};

} // namespace

bool canScan(const Nest &nest) {
  ReduceOp reduction = nest.reductions[0];
  if (nest.reductions.size() != 1 || reduction.getWhere().size() != 1 ||
      nest.parallel.size() != 1 || nest.depth.size() != 1 ||
      !limitsOf(nest).getEnd() ||
      (nest.loopsOf(reduction.getTerm()) & setOf(nest.parallel)) != 0)
    return false;
  // The limits are neighbours in an array with an element for each row.
  auto loadOf = [](Value limit) {
    auto cast = limit.getDefiningOp<arith::IndexCastOp>();
    return cast ? cast.getIn().getDefiningOp<memref::LoadOp>() : nullptr;
  };
  memref::LoadOp begin = loadOf(limitsOf(nest).getBegin()),
                 end = loadOf(limitsOf(nest).getEnd());
  if (!begin || !end || begin.getMemref() != end.getMemref())
    return false;
  Value row = reduction->getBlock()->getArgument(nest.parallel[0]);
  auto next = end.getIndices()[0].getDefiningOp<arith::AddIOp>();
  return begin.getIndices()[0] == row && next && next.getLhs() == row &&
         isConstantIntValue(next.getRhs(), 1);
}

void scanRows(Emitter &e, const Target &target, const Nest &nest,
              Stretch rows) {
  Scanner(e, target, nest).run(rows);
}

} // namespace mlir::loom
