#include "dialects/Codegen/RaggedLoops.h"

#include "dialects/Support/Parallel.h"

namespace mlir::loom {

RaggedLoops::RaggedLoops(Emitter &e, const Target &target, const Nest &nest)
    : e(e), nest(nest), space{e, target, nest, plan},
      limits(nest.extents.size()), reads(nest.readsOf(nest.terms())) {
  ReduceOp reduction = nest.reductions[0];
  firstDepth = firstInner =
      reduction->getParentOfType<KernelOp>().getSizes().size();
  for (Value condition : reduction.getWhere()) {
    auto within = condition.getDefiningOp<WithinOp>();
    unsigned loop = cast<BlockArgument>(within.getIndex()).getArgNumber();
    limits[loop] = within;
    LoopSet needed = nest.loopsOf(within.getBegin());
    steering |= needed;
    if (loop >= firstDepth) {
      lastRagged = std::max(lastRagged.value_or(0), loop);
    } else {
      scattered.push_back(loop);
      firstInner = std::max<unsigned>(firstInner, std::bit_width(needed));
    }
  }
  plan.lanes =
      static_cast<int>(target.vectorBytes / bytesOf(nest.terms()[0].getType()));
  chooseLanes();
  for (unsigned loop : nest.parallel)
    if (!limits[loop] && !llvm::is_contained(plan.axes[kColumn], loop))
      rows.push_back(loop);
  llvm::sort(rows, [&](unsigned a, unsigned b) {
    return std::pair(!steers(a), a) < std::pair(!steers(b), b);
  });
}

bool RaggedLoops::steers(unsigned loop) const {
  return (steering & setOf(loop)) != 0;
}

bool RaggedLoops::isContiguous(unsigned loop) const {
  return llvm::all_of(reads, [&](const Access *read) {
    return llvm::is_contained({0, 1}, read->strides[loop]) &&
           llvm::none_of(read->indirect, [&](const auto &subscript) {
             return nest.loopsOf(subscript.first) & setOf(loop);
           });
  });
}

void RaggedLoops::chooseLanes() {
  Loops free = llvm::filter_to_vector(nest.parallel, [&](unsigned loop) {
    return !limits[loop] && !steers(loop);
  });
  Loops best = llvm::filter_to_vector(
      free, [&](unsigned loop) { return isContiguous(loop); });
  unsigned last = nest.extents.size() - 1;
  int64_t depth = nest.extents[last].constant().value_or(plan.lanes);
  if (best.empty() && last >= firstInner && depth > 1 && isContiguous(last)) {
    plan.axes[kColumn] = {last};
    plan.lanes = static_cast<int>(
        std::min<int64_t>(plan.lanes, llvm::bit_floor<uint64_t>(depth)));
  } else if (!free.empty()) {
    plan.axes[kColumn] = {(best.empty() ? free : best).back()};
    hasColumns = true;
  }
}

Position RaggedLoops::positionOf(Expr row) const {
  SmallVector<Expr> extents;
  for (unsigned loop : rows)
    extents.push_back(nest.extents[loop].emit(e));
  Position position(nest.extents.size());
  for (auto [loop, digit] : llvm::zip(rows, delinearize(row, extents)))
    position[loop] = digit;
  return position;
}

Expr RaggedLoops::valueAt(Value value, const Position &position) const {
  return e.toI64(Evaluator(space, position).get(value, Point()));
}

Stretch RaggedLoops::rangeOf(unsigned loop, const Position &position) const {
  WithinOp within = limits[loop];
  if (current.read)
    return current.entries;
  if (!within)
    return {e.i64(0), nest.extents[loop].emit(e)};
  return {valueAt(within.getBegin(), position),
          valueAt(within.getEnd(), position)};
}

Evaluator RaggedLoops::evaluatorAt(const Position &position) const {
  Evaluator evaluator(space, position);
  if (const Access *read = current.read)
    evaluator.bind(read->value, Point(),
                   load(e, read->element,
                        advance(e, current.coordinates, read->element,
                                position[firstDepth])));
  return evaluator;
}

bool RaggedLoops::isChecked(const Access &access) const {
  Values subscripts(llvm::make_first_range(access.indirect));
  return llvm::any_of(nest.needs(subscripts), [](Value value) {
    return value.getDefiningOp<BoundOp>();
  });
}

Values RaggedLoops::sumDepths(
    unsigned loop, unsigned end, Position position, ValueRange sums,
    function_ref<Values(const Position &, ValueRange)> step) const {
  if (loop == end)
    return step(position, sums);
  Stretch range = rangeOf(loop, position);
  return e.loop(range.begin, range.end, 1, sums,
                [&](Expr index, ValueRange old) {
                  position[loop] = index;
                  return sumDepths(loop + 1, end, position, old, step);
                });
}

void RaggedLoops::forDepths(unsigned loop, unsigned end,
                            const Position &position,
                            function_ref<void(const Position &)> step) const {
  sumDepths(loop, end, position, {}, [&](const Position &at, ValueRange) {
    step(at);
    return Values();
  });
}

Expr RaggedLoops::countTerms() const {
  Size terms = 1;
  for (unsigned loop = lastRagged.value_or(firstDepth);
       loop < nest.extents.size(); ++loop)
    terms = terms * nest.extents[loop];
  for (unsigned loop : rows)
    if (!steers(loop))
      terms = terms * nest.extents[loop];
  return terms.emit(e);
}

std::pair<Expr, Expr> RaggedLoops::nodesBefore(Expr row, Expr count) const {
  Position position = positionOf(row);
  std::pair nodes(row, count);
  LoopSet known = setOf(rows);
  for (unsigned loop = firstDepth; loop < limits.size() && limits[loop];
       ++loop) {
    Value begin = WithinOp(limits[loop]).getBegin();
    const LoopSet needed = nest.loopsOf(begin);
    if (needed == 0 || (needed & ~known) != 0 ||
        (loop > firstDepth && nest.readsOf(begin).size() > 1))
      break;
    position[loop] = valueAt(begin, position);
    nodes = {position[loop], nest.extents[loop].emit(e)};
    known = setOf(loop);
  }
  return nodes;
}

Position RaggedLoops::aimed(Position position) const {
  for (unsigned loop : scattered)
    position[loop] = valueAt(WithinOp(limits[loop]).getBegin(), position);
  return position;
}

} // namespace mlir::loom
