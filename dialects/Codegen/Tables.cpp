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
  int64_t size = (capacity + kSlack) * bytesOf(e.getI64Type());
  for (const Access *access : accesses) {
    Walk walk(space.nest, *access, space.plan.axes[axis]);
    if (walk.isLinear() || find(*access, axis) || bytes + size > kMaxTableBytes)
      continue;
    bytes += size;
    Value table = memory.emplace_back(stackMemory(e, size));
    LLVM::LifetimeStartOp::create(e, table);
    walk = walk.withTable(table, range.begin);
    walk.fillTable(range);
    walks.emplace(std::pair(access, axis), walk);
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
