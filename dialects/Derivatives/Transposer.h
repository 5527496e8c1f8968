// Reverse differentiation: runs the linear ops of a block backwards.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_TRANSPOSER_H
#define EINLOOM_DIALECTS_DERIVATIVES_TRANSPOSER_H

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Dependence.h"

namespace mlir::loom::derivatives {

/// The linear ops stay where they are, to give their shapes and patterns, and
/// are swept away afterwards. All that is new is built at `e`.
class Transposer {
public:
  Transposer(Emitter &e, SetVector<Value> &linear) : e(e), linear(linear) {}

  /// Adds to the cotangent of `value`, if that is linear.
  void accumulate(Value value, Value cotangent);
  /// The cotangent so far, or zeros.
  Value get(Value value);

  LogicalResult run(ArrayRef<Operation *> ops);

private:
  LogicalResult visit(Operation *op);
  void visit(tensor::ExtractOp op, Value cotangent);
  void visit(tensor::InsertOp op, Value cotangent);
  void visit(tensor::ExtractSliceOp op, Value cotangent);
  void visit(tensor::InsertSliceOp op, Value cotangent);
  void visit(tensor::FromElementsOp op, Value cotangent);
  void visit(arith::SelectOp op, Value cotangent);
  Value unreshape(Operation *op, Value cotangent);

  LogicalResult visit(linalg::GenericOp op, Value cotangent);

  LogicalResult visit(scf::ForOp loop);
  LogicalResult visit(scf::IfOp branch);
  Values linearCaptures(Operation *op) const;
  Values getAll(ValueRange values);
  /// Transposes a copy of `block`. Takes the cotangents of what it yields and
  /// of `captures`, and gives those of `wanted`.
  FailureOr<Values> runCopy(Block &block, IRMapping &copy, ValueRange ofYields,
                            ValueRange captures, ValueRange ofCaptures,
                            ValueRange wanted);

  Emitter &e;
  SetVector<Value> &linear;
  DenseMap<Value, Value> cotangents;
  /// The slices that are taken out of an array, changed, and put back.
  DenseSet<Operation *> replacedSlices;
};

} // namespace mlir::loom::derivatives

#endif
