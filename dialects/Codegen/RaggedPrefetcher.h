// Asks for the dense rows that a ragged depth will gather some entries later.
#ifndef EINLOOM_DIALECTS_CODEGEN_RAGGEDPREFETCHER_H
#define EINLOOM_DIALECTS_CODEGEN_RAGGEDPREFETCHER_H

#include "dialects/Codegen/RaggedLoops.h"

namespace mlir::loom {

class RaggedPrefetcher : protected RaggedLoops {
protected:
  using RaggedLoops::RaggedLoops;

  /// For a chunk of so many vectors, which `isWhole` if it begins its row.
  Expr isWorthFetching(int64_t vectors, bool isWhole) const;
  void prefetch(Position position, ArrayRef<Point> chunk);

private:
  bool isGathered(const Access &access) const;
  SmallVector<const Access *> gathered() const;
  int64_t bytesIn(const Access &access, int64_t vectors) const;
  bool mayPassLastEntry() const;
};

} // namespace mlir::loom

#endif
