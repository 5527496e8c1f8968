// The product of two sparse matrices, by Gustavson's method. A join would list
// every multiplication; this needs only one dense row for each thread.
//
//   for i: for p in left[i]: for q in right[crd[p]]: row[crd[q]] += a[p] * b[q]

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Combiners.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

// An entry of the result is added to once or more, read, and cleared.
static constexpr int64_t kCyclesPerEntry = 12;

// The rows of the right side are read at random, and asked for this many
// entries of the left side ahead, unless all of them stay in the second cache.
static constexpr int64_t kPrefetchDistance = 6, kEntriesInCache = 16 << 10;

// Zeroing this many bytes in a run takes as long as clearing one sum elsewhere.
static constexpr int64_t kBytesPerScatter = 48;

std::optional<Product> Product::match(Emitter &e, const Goal &goal,
                                      unsigned rows, int64_t indexBits) {
  ArrayRef<SparseInput> inputs = goal.formula.inputs;
  if (inputs.size() != 2 || goal.support.size() != 1 || goal.support[0] != 0b11)
    return std::nullopt;
  size_t leftInput = llvm::is_contained(inputs[0].loops, rows) ? 0 : 1;
  const SparseInput &left = inputs[leftInput], &right = inputs[1 - leftInput];
  LoopList shared = among(left.loops, right.loops);
  LoopList row = except(left.loops, shared),
           column = except(right.loops, shared);
  if (left.loops.size() != 2 || right.loops.size() != 2 || row.size() != 1 ||
      column.size() != 1 || llvm::is_contained(goal.kept, shared[0]))
    return std::nullopt;
  auto asRows = [&](const SparseInput &input, ArrayRef<unsigned> loops) {
    return convert(e, input.stored, Format::plain(indexBits, 2, 1),
                   positionsIn(loops, input.loops));
  };
  return Product{asRows(left, {row[0], shared[0]}),
                 asRows(right, {shared[0], column[0]}),
                 row[0],
                 shared[0],
                 column[0],
                 leftInput};
}

Value Product::evaluate(Emitter &e, const Goal &goal, Value leftEntry,
                        Value rightEntry, ValueRange indices) const {
  IRMapping mapping;
  goal.formula.emit(
      e, indices,
      [&](size_t i, ValueRange) {
        return i == leftInput ? left.at(e, leftEntry) : right.at(e, rightEntry);
      },
      mapping);
  return mapping.lookupOrDefault(goal.step.term);
}

namespace {

// The arrays of a matrix of rows.
struct Rows {
  Rows(Emitter &e, const Pattern &pattern)
      : positions(pattern.array(e, LOOM_ARRAY_POSITIONS, 1)),
        coordinates(pattern.array(e, LOOM_ARRAY_COORDINATES, 1)) {}

  Expr start(Expr row) const {
    return readIndex(row.builder(), positions, row);
  }
  Expr column(Expr entry) const {
    return readIndex(entry.builder(), coordinates, entry);
  }

  void forEntries(Expr begin, Expr end,
                  function_ref<void(Expr, Expr)> visit) const {
    begin.builder().loop(start(begin), start(end), 1,
                         [&](Expr entry) { visit(entry, column(entry)); });
  }
  void forEntries(Expr row, function_ref<void(Expr, Expr)> visit) const {
    forEntries(row, row + 1, visit);
  }

  Value positions, coordinates;
};

// A vector whose elements can be asked for before they are read.
class Prefetchable {
public:
  Prefetchable(Emitter &e, Value tensor)
      : buffer(bufferization::ToBufferOp::create(
            e,
            bufferization::getMemRefTypeWithFullyDynamicLayout(
                cast<TensorType>(tensor.getType())),
            tensor, /*read_only=*/true)) {}

  void prefetch(Expr place) const {
    memref::PrefetchOp::create(place.builder(), buffer, Value(place),
                               /*isWrite=*/false, /*localityHint=*/3,
                               /*isDataCache=*/true);
  }

private:
  Value buffer;
};

} // namespace

Stored Product::multiply(Emitter &e, const Goal &goal) const {
  Values shape = goal.formula.extentsOf({row, column});
  Pattern pattern =
      Pattern::derive(e, LOOM_DERIVE_PRODUCT, left.pattern.format, shape, {},
                      {left.pattern.handle, right.pattern.handle});
  Rows a(e, left.pattern), b(e, right.pattern), c(e, pattern);
  Type element = goal.step.term.getType();
  Combiner combiner = *goal.step.combiner;
  auto vector = MemRefType::get(ShapedType::kDynamic, element);
  Expr entries = pattern.entries(e), rows = e.toI64(shape[0]);
  Value values = memref::AllocOp::create(e, vector, Value(entries));

  Prefetchable positions(e, b.positions), coordinates(e, b.coordinates),
      factors(e, right.values);
  Expr sumBytes = bytesOf(e, vector, shape[1]);
  Expr prefetchEnd = select(right.pattern.entries(e) > kEntriesInCache,
                            left.pattern.entries(e) - 2 * kPrefetchDistance, 0);
  auto prefetchAfter = [&](Expr p) {
    positions.prefetch(a.column(p + 2 * kPrefetchDistance));
    Expr q = b.start(a.column(p + kPrefetchDistance));
    coordinates.prefetch(q);
    factors.prefetch(q);
  };
  auto clear = [&](Value sums, Value j) {
    memref::StoreOp::create(e, startOf(e, combiner, element), sums, j);
  };
  // It finds its sums clear, and leaves them so.
  auto multiplyRow = [&](Expr i, Value sums) {
    a.forEntries(i, [&](Expr p, Expr k) {
      e.when(p < prefetchEnd, [&] { prefetchAfter(p); });
      b.forEntries(k, [&](Expr q, Expr j) {
        Values indices(3);
        indices[row] = i, indices[inner] = k, indices[column] = j;
        Value term = evaluate(e, goal, p, q, indices);
        Value sum = memref::LoadOp::create(e, sums, Value(j));
        memref::StoreOp::create(e, combine(e, combiner, sum, term), sums,
                                Value(j));
      });
    });
    c.forEntries(i, [&](Expr entry, Expr j) {
      memref::StoreOp::create(e, memref::LoadOp::create(e, sums, Value(j)),
                              values, Value(entry));
      clear(sums, j);
    });
  };
  auto multiplyRows = [&](Expr begin, Expr end, Value sums) {
    Value start = startOf(e, combiner, element);
    bool isZero =
        matchPattern(start, m_Zero()) || matchPattern(start, m_PosZeroFloat());
    Expr entryBytes = e.toI64(c.start(end) - c.start(begin)) * kBytesPerScatter;
    e.when(
        isZero ? sumBytes < entryBytes : e.boolean(false),
        [&] {
          LLVM::MemsetOp::create(e, addressOf(e, sums), e.zero(e.getI8Type()),
                                 sumBytes, /*isVolatile=*/false);
        },
        [&] {
          c.forEntries(begin, end, [&](Expr, Expr j) { clear(sums, j); });
        });
    e.loop(begin, end, 1, [&](Expr i) {
      e.when(c.start(i) < c.start(i + 1), [&] { multiplyRow(i, sums); });
    });
  };
  BalancedCut cut(rows, e.toI64(entries) * kCyclesPerEntry + rows, [&](Expr i) {
    return e.toI64(c.start(e.toIndex(i))) * kCyclesPerEntry + i;
  });
  parallelFor(e, cut.parts, cut.cost, sumBytes, [&](Expr part, Value scratch) {
    multiplyRows(e.toIndex(cut.start(part)), e.toIndex(cut.start(part + 1)),
                 ViewOp::create(e, vector, shape[1], scratch));
  });
  return {pattern, bufferization::ToTensorOp::create(
                       e, RankedTensorType::get(ShapedType::kDynamic, element),
                       values, /*restrict=*/true, /*writable=*/true)};
}

} // namespace mlir::loom
