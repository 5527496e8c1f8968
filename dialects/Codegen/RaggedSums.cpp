#include "dialects/Codegen/RaggedSums.h"

#include "dialects/Codegen/RowRanges.h"
#include "dialects/Codegen/Streaming.h"
#include "dialects/Codegen/Sums.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {

// Below this, several sums cost more in branches than they save.
static constexpr int kLongRun = 16;

// The processor learns where both loops of this many rows end.
static constexpr int64_t kMaxLearntRows = 8192;

// With more ways, the loads take longer than the wait for adding.
static constexpr int kMaxWays = 4;

// With fewer children on average, a node does not repay a loop of its own.
static constexpr int64_t kMinChildren = 2;

RaggedSums::RaggedSums(Emitter &e, const Target &target, const Nest &nest)
    : RaggedPrefetcher(e, target, nest), isFlat(e.boolean(false)) {
  const unsigned last = limits.size() - 1;
  if (!hasColumns || last <= firstInner || !limits[last] || !limits[last - 1])
    return;
  ArrayOp positions = positionsOf(limits[last], last - 1);
  // Only a range of children is sure to begin at a node, even if it is empty.
  bool areChildren = llvm::any_of(llvm::seq(last - 1), [&](unsigned loop) {
    return positionsOf(limits[last - 1], loop);
  });
  if (!areChildren || !positions || positions.getRole() != LOOM_ARRAY_POSITIONS)
    return;
  isFlat = nest.extents[last].emit(e) <
           nest.extents[last - 1].emit(e) * kMinChildren;
  parentType = getElementTypeOrSelf(positions.getType());
  parents = e.choose(
      isFlat,
      [&] {
        return Values{addressOf(
            e, ArrayOp::create(e, positions.getType(), positions.getPattern(),
                               LOOM_ARRAY_PARENTS, positions.getIndex(),
                               /*strided=*/false))};
      },
      [&] { return Values{addressOf(e, positions)}; })[0];
}

// Walks the inner depths, as sumDepths does.
Values
RaggedSums::sumLeaves(const Position &position, ValueRange sums,
                      function_ref<Values(const Position &, ValueRange)> step) {
  const unsigned last = limits.size() - 1;
  auto flat = [&](Position at, ValueRange initial) {
    Stretch nodes = rangeOf(last - 1, at);
    auto firstChild = [&](Expr node) {
      at[last - 1] = node;
      return valueAt(limits[last].getBegin(), at);
    };
    Stretch leaves{firstChild(nodes.begin), firstChild(nodes.end)};
    return e.loop(
        leaves.begin, leaves.end, 1, initial, [&](Expr leaf, ValueRange old) {
          at[last] = leaf;
          at[last - 1] = e.toI64(
              load(e, parentType, advance(e, parents, parentType, leaf)));
          return step(at, old);
        });
  };
  return e.choose(
      isFlat,
      [&] { return sumDepths(firstInner, last - 1, position, sums, flat); },
      [&] { return sumDepths(firstInner, last + 1, position, sums, step); });
}

Expr RaggedSums::areRowsLearnt() const {
  return e.boolean(hasColumns) &
         (nest.extentOf(rows).emit(e) <= kMaxLearntRows);
}

void RaggedSums::sumChunk(const Position &position, ArrayRef<Point> chunk,
                          Manner manner) {
  Values sums;
  for (const Point &point : chunk)
    sums.append(start(position, point));
  Batch batch;
  auto addAll = [&](const Position &at, ValueRange old,
                    std::optional<int> turn = {}) {
    e.when(manner.fetches
               ? e.boolean(*manner.fetches)
               : isWorthFetching(std::ssize(chunk), chunk[0].at[kColumn].is(0)),
           [&] { prefetch(at, chunk); });
    Evaluator evaluator = evaluatorAt(at);
    if (turn)
      for (const auto &[value, steps] : batch)
        evaluator.bind(value, Point(), steps[*turn]);
    Values next;
    for (const Point &point : chunk)
      next.append(add(evaluator, point, old.drop_front(next.size())));
    return next;
  };
  if (!manner.splitsSums)
    return finish(
        position, chunk,
        sumLeaves(position, sums, [&](const Position &at, ValueRange old) {
          return addAll(at, old);
        }));
  finish(position, chunk,
         sumRun(rangeOf(firstDepth, position), 1, sums,
                [&](Expr index, std::optional<int> turn, int, ValueRange old) {
                  Position at = position;
                  at[firstDepth] = index;
                  if (turn == 0)
                    batch = readBatch(at);
                  return addAll(at, old, turn);
                }));
}

// Loads bound a narrow chunk. So one gives the values of a whole trip, and one
// each two of its coordinates, which are never negative.
RaggedSums::Batch RaggedSums::readBatch(const Position &position) {
  // Its broadcasts need shuffles as quick as a scan's.
  if (!space.target.scans)
    return {};
  Batch batch;
  for (const Access *read : reads) {
    if (!read->memref || !read->indirect.empty() ||
        read->loops != setOf(firstDepth) || read->strides[firstDepth] != 1)
      continue;
    Value first = read == current.read
                      ? advance(e, current.coordinates, read->element,
                                position[firstDepth])
                      : Evaluator(space, position).addressOf(*read, Point());
    Values steps;
    if (read->element.isF32() || read->element.isF64()) {
      Value all =
          loadOpaque(e, VectorType::get(kMaxWays, read->element), first);
      for (int i = 0; i < kMaxWays; ++i)
        steps.push_back(vector::ExtractOp::create(e, all, i));
    } else if (isCoordinate32(*read)) {
      for (int i = 0; i < kMaxWays; i += 2) {
        Expr both =
            loadOpaque(e, e.getI64Type(), advance(e, first, read->element, i));
        steps.append({e.resize(both, read->element),
                      e.resize(both >> 32, read->element)});
      }
    }
    if (!steps.empty())
      batch.emplace_back(read->value, steps);
  }
  return batch;
}

void RaggedSums::sumElement(const Position &position) {
  const unsigned last = limits.size() - 1;
  Values sums = start(position, Point());
  if (last < firstInner) {
    Evaluator evaluator(space, position);
    return finish(position, Point(), add(evaluator, Point(), sums));
  }
  const bool hasLanes = !plan.axes[kColumn].empty();

  auto sumLast = [&](Position at, ValueRange initial) {
    return sumRun(
        rangeOf(last, at), hasLanes ? plan.lanes : 1, initial,
        [&](Expr index, std::optional<int>, int width, ValueRange old) {
          at[last] = hasLanes ? Expr() : index;
          Evaluator evaluator(space, at);
          return add(evaluator, pointAt(index, width), old);
        });
  };
  finish(position, Point(),
         sumDepths(firstInner, last, position, sums, sumLast));
}

Point RaggedSums::pointAt(Expr index, int width) const {
  return width == 1 ? Point().with(kColumn, index)
                    : Point().with(kColumn, Span{index, width, e.i64(width)});
}

// A long run is summed in several ways or lanes, and then what is left of it.
// A short one has a single loop, whose end is hard enough to predict.
Values RaggedSums::sumRun(Stretch range, int width, ValueRange sums,
                          Step step) {
  const int count = static_cast<int>(sums.size());
  const int ways =
      width == 1 ? std::clamp(kIndependentSums / count, 1, kMaxWays) : 1;
  const int trip = width == 1 ? kMaxWays : width;
  Values rest = e.choose(
      range.size() >=
          select(areRowsLearnt() | e.boolean(width > 1), e.i64(trip), kLongRun),
      [&] {
        Expr end = range.end - range.size() % trip;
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
    return step(index, {}, 1, old);
  });
}

Values RaggedSums::sumWide(Stretch range, int ways, int width, ValueRange sums,
                           Step step) {
  Values wide, totals(sums);
  for (int way = 0; way < ways; ++way)
    for (auto [i, type] : llvm::enumerate(sums.getTypes()))
      wide.push_back(neutral(e, combinerOf(i),
                             width == 1 ? type : VectorType::get(width, type)));
  const int turns = width == 1 ? kMaxWays : 1;
  wide =
      e.loop(range.begin, range.end, turns * width, wide,
             [&](Expr first, ValueRange old) {
               Values next(old);
               for (int turn = 0; turn < turns; ++turn) {
                 auto own = MutableArrayRef(next).slice(
                     turn % ways * sums.size(), sums.size());
                 llvm::copy(step(first + turn, turn, width, own), own.begin());
               }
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
Combiner RaggedSums::combinerOf(size_t i) const {
  return ReduceOp(nest.reductions[i % nest.reductions.size()]).getCombiner();
}

Values RaggedSums::neutrals(const Point &point) {
  Values sums;
  for (auto [i, term] : llvm::enumerate(nest.terms()))
    sums.push_back(neutral(e, combinerOf(i),
                           point.along == kAxes
                               ? term.getType()
                               : point.span.typeOf(term.getType())));
  return sums;
}

Values RaggedSums::start(const Position &position, const Point &point) {
  if (scattered.empty())
    return neutrals(point);
  Evaluator evaluator(space, position);
  // Equal parts of a complex number share one reduction.
  return llvm::map_to_vector(
      ArrayRef(nest.outputs).take_front(nest.reductions.size()),
      [&](const Access &output) { return evaluator.read(output, point); });
}

Values RaggedSums::add(Evaluator &evaluator, const Point &point,
                       ValueRange sums) {
  Values next;
  for (auto [i, term] : llvm::enumerate(nest.terms()))
    next.push_back(combine(e, combinerOf(i), sums[i],
                           point.along == kAxes
                               ? evaluator.get(term, point)
                               : evaluator.getVector(term, point)));
  return next;
}

void RaggedSums::finish(const Position &position, ArrayRef<Point> chunk,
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

} // namespace mlir::loom
