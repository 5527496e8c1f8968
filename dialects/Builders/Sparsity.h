// Where the values of a linalg body can differ from zero, given which of its
// sparse operands store an entry. Front ends and the compiler share it, so they
// agree on which results are sparse.
#ifndef EINLOOM_DIALECTS_BUILDERS_SPARSITY_H
#define EINLOOM_DIALECTS_BUILDERS_SPARSITY_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace einloom {

/// What is known of a body's values at a point where some elements are absent:
/// their operands store nothing there.
class Zeros {
public:
  Zeros(mlir::linalg::GenericOp op, mlir::ValueRange absent);

  /// Null unless `value` is the same at all such points.
  mlir::Attribute constantOf(mlir::Value value) const {
    return factOf(value).constant;
  }
  bool isZero(mlir::Value value) const;

private:
  struct Fact {
    mlir::Attribute constant;
    /// A zero that comes from an absent element. It annuls any product.
    bool isAbsent = false;
  };

  Fact factOf(mlir::Value value) const;
  Fact evaluate(mlir::Operation *op) const;

  llvm::DenseMap<mlir::Value, Fact> facts;
};

/// Whether an absent operand makes `op` zero, even against NaN or infinity.
bool isProduct(mlir::Operation *op);

/// Whether an elementwise `op` gives zero where its sparse inputs store
/// nothing.
bool keepsZeros(mlir::linalg::GenericOp op);

} // namespace einloom

#endif
