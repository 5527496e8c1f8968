#include "dialects/Codegen/Packing.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Shuffles.h"

namespace mlir::loom {

// How far ahead the source is fetched. Its rows are too short, and too far
// apart, for the processor to see them coming.
static constexpr int64_t kStepsAhead = 6;

Panels::Panels(const Space &space, Axis own, int64_t capacity)
    : values(own == kRow ? space.plan.lhs : space.plan.rhs), space(space),
      own(own), capacity(capacity), steps(stepsOfColumns(space.plan)),
      firstLane(space.e.i64(0)) {
  // Rows are a whole vector longer, to the same end.
  if (own == kRow)
    steps += space.plan.lanes - 1;
}

Type Panels::storageOf(size_t value) const {
  return space.plan.dot ? space.e.getI32Type()
                        : loom::storageOf(values[value].getType());
}

int64_t Panels::offsetOf(size_t last) const {
  int64_t total = 0;
  for (size_t value = 0; value < last; ++value)
    total += static_cast<int64_t>(
        llvm::alignTo(capacity * steps * bytesOf(storageOf(value)), 64));
  return total;
}

Panels Panels::at(Value newMemory, Expr newOrigin) const {
  Panels panels = *this;
  panels.memory = newMemory;
  panels.origin = newOrigin;
  return panels;
}

Panels Panels::from(Expr lane) const {
  Panels panels = *this;
  panels.firstLane = lane;
  return panels;
}

Value Panels::addressOf(size_t value, Expr position, Expr step) const {
  Emitter &e = space.e;
  Value base = advance(e, memory, e.getI8Type(), offsetOf(value));
  base = advance(e, base, storageOf(value),
                 (position - origin) * steps + firstLane);
  return advance(e, base, storageOf(value),
                 own == kRow ? step : step * space.plan.columnStep);
}

void Panels::bind(Evaluator &evaluator, const Point &point, Expr position,
                  Expr step, int lane, int lanes) const {
  Emitter &e = space.e;
  for (auto [i, value] : llvm::enumerate(values)) {
    Type storage = storageOf(i);
    Value address = advance(e, addressOf(i, position, step), storage, lane);
    Type type = lanes == 0 ? storage : VectorType::get(lanes, storage);
    Value stored = load(e, type, address);
    evaluator.bind(value, point,
                   space.plan.dot ? stored
                                  : fromStorage(e, stored, value.getType()));
  }
}

void Panels::fill(Evaluator &evaluator, const Point &point, Expr position,
                  Expr step, int lane) const {
  Emitter &e = space.e;
  // A tile's runs are those of its rows, and need not be the source's.
  Point source = point;
  source.linearFrom[kDepth] = {};
  for (auto [i, value] : llvm::enumerate(values)) {
    Value vector = Evaluator(space).getVector(value, source);
    evaluator.bind(value, point, vector);
    store(e, toStorage(e, vector),
          advance(e, addressOf(i, position, step), storageOf(i), lane));
  }
  prefetch(source.with(kDepth, point.at[kDepth] + kStepsAhead));
}

SmallVector<const Access *> Panels::readsAlong(Axis axis) const {
  if (packsAlong(space.plan, space.nest, values, own) != axis)
    return {};
  return space.nest.readsOf(values);
}

// Like addressOf, for any vector of a tile.
Value Panels::vectorAddress(size_t value, Expr position, Expr step) const {
  if (own == kRow)
    return addressOf(value, position, step);
  Expr inTile = (position - origin) % space.plan.columnStep;
  return advance(space.e, addressOf(value, position - inTile, step),
                 storageOf(value), inTile);
}

// A vector of each value, from `position` and `step`. Lanes and steps past the
// end of the depth are zero where a dot instruction would add them.
Values Panels::read(const Point &point, Axis along, Expr position, Expr step,
                    Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  int lanes = space.plan.lanes, group = space.plan.group();
  Expr first = depth.begin + step * group;
  Evaluator evaluator(space);
  Point at =
      along == kDepth
          ? point.with(own, position)
                .with(kDepth,
                      space.spanAt(kDepth, first, depth.end, lanes * group))
          : point.with(kDepth, first)
                .with(own, space.spanAt(own, position, range.end, lanes));
  at.span.isAligned = along != kRow && space.alignsBlocks(at.span.width, along);
  if (group == 1)
    return llvm::map_to_vector(values, [&](Value value) {
      return toStorage(e, evaluator.getVector(value, at));
    });
  return {readFactors(evaluator, at, depth.end)};
}

void Panels::prefetch(const Point &point, int64_t count) const {
  // The offsets of a window cost more to find than fetching them early saves.
  for (const Access *source : space.nest.readsOf(values))
    if (Walk(space.nest, *source, space.plan.axes[kDepth]).isLinear())
      Evaluator(space).prefetchWithin(*source, point, Cache::L1,
                                      count * bytesOf(source->element));
}

// Reads the source along the axis that the panels are contiguous in.
void Panels::copy(const Point &point, Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  int lanes = space.plan.lanes;
  Expr stepCount = ceilDiv(depth.size(), space.plan.group());
  auto move = [&](Axis along, Expr position, Expr step) {
    for (auto [i, vector] :
         llvm::enumerate(read(point, along, position, step, range, depth)))
      store(e, vector, vectorAddress(i, position, step));
  };
  if (own == kRow)
    return e.loop(range.begin, range.end, 1, [&](Expr row) {
      e.loop(0, stepCount, lanes, [&](Expr step) { move(kDepth, row, step); });
    });

  // Each row of the source is read in order. Whole tiles go in a loop of their
  // own, with no test of how many lanes exist.
  int tile = static_cast<int>(space.plan.columnStep),
      group = space.plan.group();
  e.loop(0, stepCount, 1, [&](Expr step) {
    forSpans(
        range.begin, range.end, tile, space.divides(tile, kColumn),
        [&](const Span &span) {
          if (!span.count.is(tile))
            return e.loop(span.start, range.end, lanes,
                          [&](Expr column) { move(kColumn, column, step); });
          for (int lane = 0; lane < tile; lane += lanes) {
            Expr column = span.start + lane;
            for (auto [i, vector] :
                 llvm::enumerate(read(point, kColumn, column, step,
                                      {column, column + lanes}, depth)))
              store(e, vector,
                    advance(e, addressOf(i, span.start, step), storageOf(i),
                            lane));
          }
          for (int i = 0; i < group; ++i)
            prefetch(point.with(kColumn, span.start)
                         .with(kDepth,
                               depth.begin + (step + kStepsAhead) * group + i),
                     tile);
        });
  });
}

// Whether every square is whole, fits the registers, and is only loaded.
bool Panels::hasPlainSquares() const {
  const Plan &plan = space.plan;
  const Access *read = space.nest.sourceOf(values[0]);
  return own == kColumn && values.size() == 1 && !plan.dot &&
         2 * plan.lanes <= space.target.vectorRegisters && read &&
         read->indirect.empty() &&
         Walk(space.nest, *read, plan.axes[kDepth]).stride() == 1 &&
         llvm::all_of(std::array{kColumn, kDepth}, [&](Axis axis) {
           return space.divides(plan.lanes, axis) &&
                  !commonRun(space.nest, read, plan.axes[axis]);
         });
}

// Reads the source along the other axis, and transposes squares of it.
void Panels::transpose(const Point &point, Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  int lanes = space.plan.lanes;
  Expr stepCount = ceilDiv(depth.size(), space.plan.group());
  const bool isBrief = hasPlainSquares();
  auto move = [&](Expr position, Expr step) {
    Expr count = own == kRow ? stepCount - step : range.end - position;
    transposeSquares(
        e, lanes, isBrief ? e.i64(lanes) : count, isBrief,
        [&](Expr line) {
          if (own == kRow)
            return read(point, kRow, position, step + line, range, depth);
          prefetch(point.with(kColumn, position + line + lanes)
                       .with(kDepth, depth.begin + step * space.plan.group()));
          return read(point, kDepth, position + line, step, range, depth);
        },
        [&](size_t i) { return vectorAddress(i, position, step); },
        own == kRow ? steps : space.plan.columnStep);
  };
  if (own == kRow)
    e.loop(0, stepCount, lanes, [&](Expr step) {
      e.loop(range.begin, range.end, lanes, [&](Expr row) { move(row, step); });
    });
  else
    e.loop(range.begin, range.end, lanes, [&](Expr column) {
      e.loop(0, stepCount, lanes, [&](Expr step) { move(column, step); });
    });
}

// The step that pads a tile gets the products with zero: NaN unless all is
// finite.
void Panels::noteFinite(Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  Expr zero = e.zero(VectorType::get(space.plan.lanes, storageOf(0)));
  e.loop(range.begin, range.end, space.plan.lanes, [&](Expr column) {
    Values sum =
        e.loop(0, depth.size(), 1, {zero}, [&](Expr step, ValueRange so) {
          return Values{e(so[0]) + zero * load(e, zero.type(),
                                               vectorAddress(0, column, step))};
        });
    store(e, sum[0], vectorAddress(0, column, e.i64(steps - 1)));
  });
}

Expr Panels::areFinite(Stretch range) const {
  Emitter &e = space.e;
  Expr zero = e.zero(VectorType::get(space.plan.columnStep, storageOf(0)));
  Values sum = e.loop(
      range.begin, range.end, space.plan.columnStep, {zero},
      [&](Expr column, ValueRange so) {
        return Values{e(so[0]) + load(e, zero.type(), noteAddress(column, 0))};
      });
  return e.fold<vector::ReductionOp>(vector::CombiningKind::AND,
                                     equal(e(sum[0]), zero));
}

void Panels::pack(const Point &point, Stretch range, Stretch depth) const {
  if (values.empty())
    return;
  Axis contiguous = own == kRow ? kDepth : kColumn;
  if (packsAlong(space.plan, space.nest, values, own) == contiguous)
    copy(point, range, depth);
  else
    transpose(point, range, depth);
  if (own == kColumn && space.plan.dot && space.plan.dot->flipped)
    correct(range, depth);
  if (own == kColumn && space.plan.hasFloatDot())
    noteSmallest(range, depth);
  if (own == kColumn && space.plan.skipping)
    noteFinite(range, depth);
}

} // namespace mlir::loom
