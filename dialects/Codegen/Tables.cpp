#include "dialects/Codegen/Tables.h"

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

// A kernel's tables are on the stack, which the application's threads may have
// little of.
static constexpr int64_t kMaxTableBytes = 40 << 10;

// The widest vector may start at the last position.
static constexpr int64_t kSlack = 64;

void Tables::fill(const Space &space, Axis axis,
                  ArrayRef<const Access *> accesses, Stretch range,
                  int64_t capacity) {
  Emitter &e = space.e;
  Type i64 = e.getI64Type();
  int64_t size = (capacity + kSlack) * bytesOf(i64);
  for (const Access *access : accesses) {
    Walk walk(space.nest, *access, space.plan.axes[axis]);
    if (walk.isLinear() || find(*access, axis) || bytes + size > kMaxTableBytes)
      continue;
    bytes += size;
    Value table = memory.emplace_back(stackMemory(e, size));
    LLVM::LifetimeStartOp::create(e, table);
    forRuns(walk.run(), range, {}, [&](Stretch run, ValueRange) {
      Expr first = walk.offset(run.begin), stride = walk.stride().emit(e);
      e.loop(run.begin, run.end, 1, [&](Expr position) {
        store(e, first + (position - run.begin) * stride,
              advance(e, table, i64, position - range.begin));
      });
      return Values();
    });
    walks.emplace(std::pair(access, axis), walk.withTable(table, range.begin));
  }
}

void Tables::release(Emitter &e) const {
  for (Value table : memory)
    LLVM::LifetimeEndOp::create(e, table);
}

const Walk *Tables::find(const Access &access, Axis axis) const {
  auto found = walks.find({&access, axis});
  return found == walks.end() ? nullptr : &found->second;
}

} // namespace mlir::loom
