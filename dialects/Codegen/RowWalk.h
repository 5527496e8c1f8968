// A product that gathers wide rows takes its own rows in the order of the
// pattern's walk, once the runtime has found one. No sum depends on that order.
#ifndef EINLOOM_DIALECTS_CODEGEN_ROWWALK_H
#define EINLOOM_DIALECTS_CODEGEN_ROWWALK_H

#include "dialects/Codegen/RaggedLoops.h"

namespace mlir::loom {

class RowWalk : RaggedLoops {
public:
  /// Asks the runtime for the walk, if the kernel could gain from one.
  RowWalk(Emitter &e, const Target &target, const Nest &nest);

  /// Whether this call has a walk, if its columns fill so many `vectors`.
  Expr serves(std::optional<int64_t> vectors = std::nullopt) const;

  /// These need one: the entries in front of a step, and its row.
  Expr entriesBefore(Expr step) const;
  Visit visit(Expr step) const;

private:
  const Access *findGathered();
  Expr field(Expr step, int which) const;
  void prefetchFor(Expr step) const;

  const Access *coordinates = nullptr, *gathered = nullptr;
  Value array;
  Expr isFound;
};

} // namespace mlir::loom

#endif
