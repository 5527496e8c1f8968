// Builds a linalg.generic from the inside out: its operands are whatever the
// body turns out to read.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_GENERICBUILDER_H
#define EINLOOM_DIALECTS_DERIVATIVES_GENERICBUILDER_H

#include "dialects/Derivatives/Number.h"

namespace mlir::loom::derivatives {

using Sizes = SmallVector<OpFoldResult>;
using Subscripts = ArrayRef<AffineExpr>;

Subscripts subscriptsOf(linalg::GenericOp op, OpOperand &operand);

/// The number of steps of each loop of `op`.
Sizes extentsOf(Emitter &e, linalg::GenericOp op);

/// One builder makes one op, at the insertion point of `outer`.
class GenericBuilder {
public:
  /// A loop with a value in `fixed` is not part of the op, but stays at that
  /// value. If all are so, there is no op, and the body is built in `outer`.
  GenericBuilder(Emitter &outer, ArrayRef<OpFoldResult> extents,
                 ArrayRef<Value> fixed = {});

  Emitter &body() { return isPoint ? outer : inner; }
  Block &block() { return *ownBlock; }

  Value index(unsigned loop);
  /// An element of `array`. A scalar is its own element.
  Value read(Value array, Subscripts subscripts);
  /// Copies the body of `op`, which has the same loops.
  IRMapping replay(linalg::GenericOp op);

  /// Ends with an array that is `start`, or zero, plus `term` summed over the
  /// loops that `subscripts` lack. It has the shape and pattern of `like`.
  Value sum(Value like, Subscripts subscripts, Value term,
            Value start = nullptr);

  /// Ends with each element of `init` replaced by `update` of it.
  Value finish(Value init, Subscripts subscripts,
               function_ref<Value(Value)> update);

private:
  struct Input {
    Value array;
    SmallVector<AffineExpr> subscripts;
  };

  bool isFixed(unsigned loop) const { return static_cast<bool>(fixed[loop]); }
  unsigned positionOf(unsigned loop) const;
  Value addInput(Value array, Subscripts subscripts);
  Value readSlice(Value array, Subscripts subscripts);
  void dropUnused();

  Emitter &outer;
  Sizes extents;
  Values fixed;
  bool isPoint;
  std::unique_ptr<Block> ownBlock;
  Emitter inner;
  SmallVector<Input> inputs;
};

} // namespace mlir::loom::derivatives

#endif
