//   for each chunk of the depth, whose weights then stay in the first cache
//     for each row
//       for each bit of a mask of its nonzeros: add to a row of sums

#include "dialects/Codegen/ZeroSkipping.h"

#include "dialects/Support/Prepared.h"

namespace mlir::loom {

// A chunk has a bit for each step in one register, and is worth its sums'
// loads.
static constexpr int kMaxSteps = 64, kMinSteps = 32;

// With fewer rows, reading the weights takes longer than multiplying.
static constexpr int64_t kMinRows = 40;

// This many rows share a chunk's weights, and repay fetching them.
static constexpr int64_t kMaxRows = 112;

static constexpr int64_t kSamples = 16;

// The sixteenths of nonzeros from which tiles are as fast. Each term here takes
// a load, and waits for the one before unless the row of sums is wide.
static constexpr int kDenseShare = 10, kNarrowDenseShare = 6;

static const Access *findRows(const Plan &plan, const Nest &nest) {
  auto product = nest.terms()[0].getDefiningOp<arith::MulFOp>();
  if (!product || plan.rhs.size() != 1 ||
      !llvm::is_contained(product->getOperands(), plan.rhs[0]))
    return nullptr;
  return nest.sourceOf(product.getLhs() == plan.rhs[0] ? product.getRhs()
                                                       : product.getLhs());
}

std::optional<Skipping> planSkipping(const Plan &plan, const Nest &nest,
                                     const Target &target, Tile tile) {
  ReduceOp sum = nest.reductions[0];
  // Adding the initial value hides the sign of a sum of zeros.
  if (!nest.followsRectifier || target.chunkBytes == 0 ||
      nest.reductions.size() != 1 || sum.getCombiner() != Combiner::addf ||
      !sum.getType().isF32() || !matchPattern(sum.getInit(), m_PosZeroFloat()))
    return std::nullopt;
  const Access *rows = findRows(plan, nest);
  if (!rows || (rows->loops & setOf(plan.axes[kColumn])) ||
      nest.extentOf(plan.axes[kRow]).constant().value_or(kMinRows) < kMinRows ||
      llvm::any_of(nest.readsOf(plan.rhs), [](const Access *read) {
        return read->memref && !constantBytes(read->pointer);
      }))
    return std::nullopt;
  Walk depth(nest, *rows, plan.axes[kDepth]);
  int64_t run = depth.run().constant().value_or(1);
  int64_t columns = nest.extentOf(plan.axes[kColumn]).constant().value_or(1);
  for (int vectors : {kIndependentSums, kIndependentSums / 2})
    for (int steps : {kMaxSteps, kMinSteps})
      if (depth.stride() == 1 && run % steps == 0 &&
          vectors % tile.width == 0 &&
          columns % (int64_t{vectors} * plan.lanes) == 0 &&
          int64_t{steps} * vectors * target.vectorBytes <= target.chunkBytes)
        return Skipping{vectors, steps};
  return std::nullopt;
}

ZeroSkipper::ZeroSkipper(const Space &space)
    : space(space), e(space.e), plan(space.plan),
      rows(*findRows(plan, space.nest)), vectors(plan.skipping->vectors),
      steps(plan.skipping->steps) {}

// The sums, and then an address for each row and one more.
int64_t ZeroSkipper::bytes() const {
  return kMaxRows * vectors * space.target.vectorBytes +
         static_cast<int64_t>(
             llvm::alignTo((kMaxRows + 1) * sizeof(int64_t), kLineBytes));
}

Value ZeroSkipper::rowAddress(const Task &task, Expr row) const {
  return Evaluator(space).addressOf(
      rows, task.point.with(kRow, row).with(kDepth, e.i64(0)));
}

Expr ZeroSkipper::offsetAlongDepth(Expr position) const {
  return Walk(space.nest, rows, plan.axes[kDepth]).offset(position);
}

// A NaN counts.
Expr ZeroSkipper::findNonzeros(Value chunk) const {
  auto type = VectorType::get(steps, rows.element);
  Value lanes = arith::CmpFOp::create(e, arith::CmpFPredicate::UNE,
                                      load(e, type, chunk), e.zero(type));
  return e.resize(LLVM::BitcastOp::create(e, e.getIntegerType(steps), lanes),
                  e.getI64Type(), /*isSigned=*/false);
}

Expr ZeroSkipper::suits(const Task &task, Stretch depth,
                        const Panels &weights) const {
  Expr chunks = depth.size() / steps;
  Values count =
      e.loop(0, e.i64(kSamples), 1, {e.i64(0)}, [&](Expr i, ValueRange so) {
        // Each part of the depth meets rows from all over the task.
        constexpr int64_t scramble = 7;
        Expr row =
            task.rows.begin + task.rows.size() * (2 * i + 1) / (2 * kSamples);
        Expr first =
            depth.begin + i * scramble % kSamples * chunks / kSamples * steps;
        Expr nonzeros = findNonzeros(advance(
            e, rowAddress(task, row), rows.element, offsetAlongDepth(first)));
        return Values{e(so[0]) + e(LLVM::CtPopOp::create(e, nonzeros))};
      });
  int share = vectors < kIndependentSums ? kNarrowDenseShare : kDenseShare;
  return (e(count[0]) < kSamples * steps * share / 16) &
         (space.extent(kRow) >= kMinRows) & weights.areFinite(task.columns);
}

// From the address of the first vector at some step.
Value ZeroSkipper::vectorAddress(Value weights, int vector) const {
  int64_t column = int64_t{vector} * plan.lanes,
          inPanel = column % plan.columnStep;
  return advance(e, weights, rows.element,
                 (column - inPanel) * Panels::stepsOfColumns(plan) + inPanel);
}

// `sums` begins with the row.
void ZeroSkipper::addTerms(Expr nonzeros, Value chunk, Value weights,
                           const Sums &sums) const {
  auto type = VectorType::get(plan.lanes, rows.element);
  auto place = [&](int vector) {
    return sums.addressOf(0, e.i64(0), e.i64(int64_t{vector} * plan.lanes));
  };
  Values state;
  for (int i = 0; i < vectors; ++i)
    state.push_back(load(e, type, place(i)));
  state.push_back(nonzeros);
  state = e.loopWhile(
      state, [&](ValueRange old) { return unequal(e(old.back()), 0); },
      [&](ValueRange old) {
        Expr left = e(old.back());
        Expr step = e(LLVM::CountTrailingZerosOp::create(
            e, left.type(), left, /*is_zero_poison=*/true));
        Expr factor = broadcast(
            e, load(e, rows.element, advance(e, chunk, rows.element, step)),
            plan.lanes);
        Value first = advance(e, weights, rows.element, step * plan.columnStep);
        Values next;
        for (int i = 0; i < vectors; ++i)
          next.push_back(sums.combine(
              0, old[i], factor * load(e, type, vectorAddress(first, i))));
        next.push_back(left & (left - 1));
        return next;
      });
  for (int i = 0; i < vectors; ++i)
    store(e, state[i], place(i));
}

// Each row asks for its part of the next chunk's weights.
void ZeroSkipper::prefetchPart(Value weights, Expr part) const {
  int64_t all = space.extent(kRow).constant().value_or(kMaxRows);
  int64_t height =
      llvm::divideCeilSigned(all, llvm::divideCeilSigned(all, kMaxRows));
  int64_t panelBytes = steps * plan.columnStep * bytesOf(rows.element);
  int64_t lines = llvm::divideCeilSigned(panelBytes, height * kLineBytes);
  for (int i = 0; i < vectors;
       i += static_cast<int>(plan.columnStep / plan.lanes))
    for (int64_t line = 0; line < lines; ++line)
      prefetch(e,
               advance(e, vectorAddress(weights, i), e.getI8Type(),
                       (part * lines + line) * kLineBytes),
               Cache::L2);
}

// `next` is where the weights of the following part begin.
Sums ZeroSkipper::sumPart(const Task &part, const Panels &weights, Value next,
                          Value scratch) const {
  Expr zero = e.i64(0), count = part.rows.size();
  const Sums sums{space, scratch, e.i64(plan.columnUnit()), zero, zero};
  Value table = sums.addressOf(0, e.i64(kMaxRows), zero);
  auto entry = [&](Expr row) { return advance(e, table, pointerType(e), row); };
  e.loop(0, count, 1, [&](Expr row) {
    Value address = rowAddress(part, part.rows.begin + row);
    store(e, address, entry(row));
    store(e, address, entry(row + 1));
    store(e, e.zero(VectorType::get(plan.columnUnit(), rows.element)),
          sums.addressOf(0, row, zero));
  });

  e.loop(part.depth.begin, part.depth.end, steps, [&](Expr first) {
    Expr offset = offsetAlongDepth(first);
    auto chunkOf = [&](Expr row) {
      return advance(e, load(e, pointerType(e), entry(row)), rows.element,
                     offset);
    };
    auto weightsAt = [&](Expr position) {
      return weights.addressOf(0, part.columns.begin,
                               position - part.depth.begin);
    };
    Value own = weightsAt(first);
    Value later = arith::SelectOp::create(e, first + steps < part.depth.end,
                                          weightsAt(first + steps), next);
    // A row's mask is found early, since the end of its loop is mispredicted.
    e.loop(0, count, 1, {findNonzeros(chunkOf(zero))},
           [&](Expr row, ValueRange nonzeros) {
             Expr following = findNonzeros(chunkOf(row + 1));
             prefetchPart(later, row);
             addTerms(e(nonzeros[0]), chunkOf(row), own, sums.from(row, zero));
             return Values{following};
           });
  });
  return {space, scratch, sums.pitch, part.rows.begin, part.columns.begin};
}

void ZeroSkipper::run(const Task &task, Stretch depth,
                      const Memory &memory) const {
  const Sums &sums = memory.sums;
  auto runPart = [&](const Task &part) {
    Value later = arith::SelectOp::create(
        e, part.columns.end < task.columns.end,
        memory.weights.addressOf(0, part.columns.end, e.i64(0)),
        memory.next.addressOf(0, task.columns.begin, e.i64(0)));
    Sums fresh = sumPart(part, memory.weights, later, memory.scratch);
    auto total = [&](const Point &point) {
      Value sum = fresh.get(0, point);
      return e.choose(
          equal(depth.begin, task.depth.begin), [&] { return Values{sum}; },
          [&] { return Values{sums.combine(0, sums.get(0, point), sum)}; })[0];
    };
    auto finish = [&](const Point &point) {
      Evaluator evaluator(space);
      Sums::finish(space, evaluator, point,
                   [&](size_t) { return total(point); });
    };
    auto keep = [&](const Point &point) { sums.set(0, point, total(point)); };
    e.when(
        equal(depth.end, task.depth.end),
        [&] { forPoints(space, part, part.rows, finish); },
        [&] { forPoints(space, part, part.rows, keep); });
  };
  Expr height = ceilDiv(task.rows.size(), ceilDiv(task.rows.size(), kMaxRows));
  e.loop(task.rows.begin, task.rows.end, height, [&](Expr row) {
    e.loop(task.columns.begin, task.columns.end, plan.columnUnit(),
           [&](Expr column) {
             runPart({task.point,
                      task.slice,
                      {row, min(row + height, task.rows.end)},
                      {column, column + plan.columnUnit()},
                      depth});
           });
  });
}

} // namespace mlir::loom
