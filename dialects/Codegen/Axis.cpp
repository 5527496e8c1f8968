#include "dialects/Codegen/Axis.h"

#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

// Shorter runs take too many divisions for each entry of a table.
static constexpr int64_t kShortRun = 16;

Walk::Walk(const Nest &nest, const Access &access, ArrayRef<unsigned> loops) {
  for (unsigned loop : loops) {
    Level level{nest.extents[loop], access.strides[loop]};
    if (!levels.empty() && levels.back().stride == level.stride * level.extent)
      levels.back() = {levels.back().extent * level.extent, level.stride};
    else
      levels.push_back(level);
  }
  if (levels.empty())
    levels.push_back({1, 0});
}

Walk Walk::withTable(Value offsets, Expr first) const {
  Walk walk = *this;
  walk.table = offsets;
  walk.origin = first;
  if (!run().constant() || !stride().constant())
    walk.actual = findActualRun(first.builder());
  return walk;
}

Walk::ActualRun Walk::findActualRun(Emitter &e) const {
  Expr length = e.i64(1), step = e.i64(0), continues = e.boolean(true);
  for (const Level &level : llvm::reverse(levels)) {
    Expr extent = level.extent.emit(e), distance = level.stride.emit(e);
    step = select(equal(length, 1), distance, step);
    continues = continues & (equal(extent, 1) | equal(distance, step * length));
    length = select(continues, length * extent, length);
  }
  return {length, step};
}

void Walk::fillTable(Stretch range) const {
  Emitter &e = origin.builder();
  if (range.begin.is(0) && actual) {
    // Each level repeats the offsets inside it, which takes no division.
    store(e, e.i64(0), table);
    Expr period = e.i64(1);
    for (auto [i, level] : llvm::enumerate(llvm::reverse(levels))) {
      Expr end = i + 1 == levels.size()
                     ? range.end
                     : min(period * max(level.extent.emit(e), 1), range.end);
      Expr step = level.stride.emit(e);
      e.loop(period, end, 1, [&](Expr position) {
        store(e, offset(position - period) + step, entryOf(position));
      });
      period = end;
    }
    return;
  }
  Walk plain = *this;
  plain.table = nullptr;
  // The outermost level repeats the offsets of the others.
  Size period = 1;
  for (const Level &level : llvm::drop_begin(levels))
    period = period * level.extent;
  Expr length = actual ? actual->length : run().emit(e), back = period.emit(e);
  Expr repeated =
      select(length < kShortRun, min(range.begin + back, range.end), range.end);
  forRuns(Size(Value(length)), {range.begin, repeated}, {},
          [&](Stretch some, ValueRange) {
            Expr first = plain.offset(some.begin);
            Expr step = actual ? actual->stride : stride().emit(e);
            e.loop(some.begin, some.end, 1, [&](Expr position) {
              store(e, first + (position - some.begin) * step,
                    entryOf(position));
            });
            return Values();
          });
  e.loop(repeated, range.end, 1, [&](Expr position) {
    store(e, offset(position - back) + levels[0].stride.emit(e),
          entryOf(position));
  });
}

Value Walk::entryOf(Expr position) const {
  Emitter &e = position.builder();
  return advance(e, table, e.getI64Type(), position - origin);
}

Expr Walk::offset(Expr position) const {
  Emitter &e = position.builder();
  if (table)
    return load(e, e.getI64Type(), entryOf(position));
  SmallVector<Expr> extents;
  for (const Level &level : levels)
    extents.push_back(level.extent.emit(e));
  Expr sum = e.i64(0);
  for (auto [digit, level] : llvm::zip(delinearize(position, extents), levels))
    sum = sum + digit * level.stride.emit(e);
  return sum;
}

std::optional<Size> commonRun(const Nest &nest,
                              ArrayRef<const Access *> accesses,
                              ArrayRef<unsigned> loops) {
  auto isLinear = [&](ArrayRef<unsigned> some) {
    return llvm::all_of(accesses, [&](const Access *access) {
      return Walk(nest, *access, some).isLinear();
    });
  };
  if (isLinear(loops))
    return std::nullopt;
  while (!isLinear(loops))
    loops.consume_front();
  return nest.extentOf(loops);
}

Values forRuns(const Size &run, Stretch range, ValueRange initial,
               function_ref<Values(Stretch, ValueRange)> body) {
  Emitter &e = range.begin.builder();
  Expr length = run.emit(e);
  Values state(initial);
  state.push_back(range.begin - range.begin % max(length, 1));
  state = e.loopWhile(
      state,
      [&](ValueRange now) {
        return max(e(now.back()), range.begin) < range.end;
      },
      [&](ValueRange now) {
        Expr first = e(now.back()), next = first + length;
        Values results = body({max(first, range.begin), min(next, range.end)},
                              now.drop_back());
        results.push_back(next);
        return results;
      });
  state.pop_back();
  return state;
}

} // namespace mlir::loom
