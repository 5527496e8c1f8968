// Forward differentiation: builds the tangent of each value after it.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_LINEARIZER_H
#define EINLOOM_DIALECTS_DERIVATIVES_LINEARIZER_H

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Dependence.h"

namespace mlir::loom::derivatives {

/// A tangent is widened, has its value's shape and pattern, and is null where
/// it is known to be zero.
class Linearizer {
public:
  /// With `outer`, values from outside a block have their tangents too.
  explicit Linearizer(const Linearizer *outer = nullptr) : outer(outer) {}

  void set(Value value, Value tangent) { tangents[value] = tangent; }
  Value lookup(Value value) const;
  Value orZeros(Emitter &e, Value value) const;

  LogicalResult run(Block &block) { return run(block.begin(), block.end()); }

private:
  LogicalResult run(Block::iterator begin, Block::iterator end);
  LogicalResult visit(Operation *op);
  void visitRearrangement(Emitter &e, Operation *op);
  LogicalResult visit(scf::ForOp loop);
  LogicalResult visit(scf::IfOp branch);
  LogicalResult visit(Emitter &e, linalg::GenericOp op);
  FailureOr<Value> linearizeExtreme(Emitter &e, linalg::GenericOp op,
                                    OpOperand &init, const Update &update);
  /// Null unless all that the loop does is to scatter a maximum or a minimum.
  std::optional<LogicalResult> linearizeScatteredExtreme(scf::ForOp loop);

  /// Builds a scalar from a copy of an op's body.
  using Formula = function_ref<Value(GenericBuilder &, const IRMapping &)>;
  /// `start` plus the tangents of the terms that go into `init`, of
  /// those for which `filter` holds if there is one.
  FailureOr<Value> sumTangents(Emitter &e, linalg::GenericOp op,
                               OpOperand &init, Value term, Value start,
                               Formula filter = nullptr);

  const Linearizer *outer;
  DenseMap<Value, Value> tangents;
};

/// Makes `function` take (arguments, results, tangents of `wrt`), and give the
/// tangents of its dense, inexact results.
LogicalResult linearize(func::FuncOp function, ArrayRef<unsigned> wrt);

} // namespace mlir::loom::derivatives

#endif
