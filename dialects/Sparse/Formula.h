// A linalg.generic that reads or writes sparse tensors: which operands must
// store an entry for a value to matter, and its body, to be emitted anywhere.
#ifndef EINLOOM_DIALECTS_SPARSE_FORMULA_H
#define EINLOOM_DIALECTS_SPARSE_FORMULA_H

#include "dialects/Builders/Sparsity.h"
#include "dialects/Sparse/Pattern.h"

namespace mlir::loom {

using LoopList = SmallVector<unsigned>;

/// The loop of each subscript. Empty if one of them is not just a loop.
LoopList loopsIn(AffineMap map);

/// A bit for each sparse input, all of which store an entry.
using Clause = unsigned;

/// The points at which one of the clauses holds. None implies another.
struct Support : SmallVector<Clause> {
  bool isEverywhere() const { return !empty() && front() == 0; }
  Clause mentioned() const;
};

struct SparseInput {
  Value tensor;
  Stored stored;
  /// The loop of each dimension. Empty if some subscript is not just a loop.
  LoopList loops;
  /// The values of the body that are its element.
  Values elements;
};

/// How a result takes in a term: by a combiner, or by replacing its element.
struct Step {
  std::optional<Combiner> combiner;
  Value term;
};

class Formula {
public:
  /// Each subset of the inputs is analysed on its own.
  static constexpr size_t kMaxInputs = 10;

  Formula(Emitter &e, linalg::GenericOp op, const StoredTensors &tensors);

  linalg::GenericOp op;
  Values extents;
  SmallVector<SparseInput, 2> inputs;

  /// Nothing unless the result can be computed by walking patterns.
  std::optional<Step> stepOf(unsigned result);
  /// Nothing unless the result takes in one term at each point.
  std::optional<Step> matchStep(unsigned result);
  LoopList keptBy(unsigned result);
  /// The loops of the inputs in `clause`.
  LoopList loopsOf(Clause clause) const;
  Values extentsOf(ArrayRef<unsigned> loops) const;

  /// Where `value` may differ from zero, or from `ignored` if that is given.
  Support supportOf(Value value, Attribute ignored = nullptr) const;
  /// The value of `value` where nothing is stored, if that is a constant.
  const einloom::Zeros &background() const { return zeros.front(); }
  /// Whether `value` varies along one of `loops` where nothing is stored.
  bool backgroundVaries(Value value, ArrayRef<unsigned> loops);

  /// Gives an element, from its input's position and its subscripts.
  using Reader = function_ref<Element(size_t, ValueRange)>;

  /// Copies the body for the point `indices`. Values that `mapping` has already
  /// are left out, and so are those that need a result's old element. Gives
  /// whether each input stores an entry there.
  Values emit(Emitter &e, ValueRange indices, Reader read, IRMapping &mapping);
  Expr holds(Emitter &e, const Support &support, ValueRange areStored) const;

  /// Dense operands to read in another order, or from elsewhere.
  struct Source {
    Value tensor;
    AffineMap map;
    /// Tells fusion how the reads fall.
    StringRef mark;
  };
  SmallVector<Source> sources;

private:
  void addInput(Value tensor, const Stored &stored, Value element,
                AffineMap map);

  /// For each Clause, what is known where only its inputs store an entry.
  SmallVector<einloom::Zeros, 4> zeros;
};

} // namespace mlir::loom

#endif
