#include "dialects/Codegen/Axis.h"

#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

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
