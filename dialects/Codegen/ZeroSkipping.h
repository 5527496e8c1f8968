// A rectifier leaves most of the next product's rows zero. With finite weights
// their terms add nothing, so a block that has few others visits only those.
// Each sum keeps its order, and so its bits.
#ifndef EINLOOM_DIALECTS_CODEGEN_ZEROSKIPPING_H
#define EINLOOM_DIALECTS_CODEGEN_ZEROSKIPPING_H

#include "dialects/Codegen/Packing.h"
#include "dialects/Codegen/Partition.h"
#include "dialects/Codegen/Sums.h"

namespace mlir::loom {

/// For a packed plan that reads its rows in place, in panels of `tile`.
std::optional<Skipping> planSkipping(const Plan &plan, const Nest &nest,
                                     const Target &target, Tile tile);

class ZeroSkipper {
public:
  /// Its plan must have `skipping`.
  explicit ZeroSkipper(const Space &space);

  /// The scratch that a task needs.
  int64_t bytes() const;

  /// Whether a block's weights are finite, and a sample of its rows is mostly
  /// zero.
  Expr suits(const Task &task, Stretch depth, const Panels &weights) const;

  struct Memory {
    /// The weights of this block, and of the next.
    const Panels &weights, &next;
    /// Those of the task's earlier blocks.
    const Sums &sums;
    Value scratch;
  };

  /// Adds a block of the depth to the sums. The last stores the results.
  void run(const Task &task, Stretch depth, const Memory &memory) const;

private:
  Sums sumPart(const Task &part, const Panels &weights, Value next,
               Value scratch) const;
  Value rowAddress(const Task &task, Expr row) const;
  Expr offsetAlongDepth(Expr position) const;
  Expr findNonzeros(Value chunk) const;
  Value vectorAddress(Value weights, int vector) const;
  void addTerms(Expr nonzeros, Value chunk, Value weights,
                const Sums &sums) const;
  void prefetchPart(Value weights, Expr part) const;

  const Space &space;
  Emitter &e;
  const Plan &plan;
  const Access &rows;
  const int vectors, steps;
};

} // namespace mlir::loom

#endif
