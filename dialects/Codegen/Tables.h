// Offsets along an axis that is not linear take divisions to find. A table has
// them for a block of positions, and serves every row that shares the block.
#ifndef EINLOOM_DIALECTS_CODEGEN_TABLES_H
#define EINLOOM_DIALECTS_CODEGEN_TABLES_H

#include "dialects/Codegen/Axis.h"

namespace mlir::loom {

struct Space;

class Tables {
public:
  /// Complete tables have each position that is evaluated or prefetched, so
  /// they serve scalars too. Others serve only the lanes of a vector.
  explicit Tables(bool isComplete = false) : isComplete(isComplete) {}
  bool servesScalars() const { return isComplete; }

  /// Fills the tables of those `accesses` that need one. `range` has at most
  /// `capacity` positions.
  void fill(const Space &space, Axis axis, ArrayRef<const Access *> accesses,
            Stretch range, int64_t capacity);

  /// Null if there is no such table.
  const Walk *find(const Access &access, Axis axis) const;

  /// Lets later kernels of the same function use the tables' part of the stack.
  void release(Emitter &e) const;

private:
  std::map<std::pair<const Access *, Axis>, Walk> walks;
  bool isComplete;
  Values memory;
  int64_t bytes = 0;
};

} // namespace mlir::loom

#endif
