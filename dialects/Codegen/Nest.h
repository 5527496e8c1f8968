// A kernel as the generators see it: loops, and for each array that it touches
// an address that is a sum of loop indices times strides. A transposed operand,
// a slice, a diagonal and a convolution's window are then all the same thing.
#ifndef EINLOOM_DIALECTS_CODEGEN_NEST_H
#define EINLOOM_DIALECTS_CODEGEN_NEST_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// A number times sizes that are known only at run time. In this form, one can
/// tell that a dynamic stride is the product of the sizes inside it.
class Size {
public:
  Size(int64_t factor = 0) : factor(factor) {}
  explicit Size(OpFoldResult index);

  Size operator*(const Size &other) const;
  Size plus(Emitter &e, const Size &other) const;
  bool operator==(const Size &other) const;

  std::optional<int64_t> constant() const;
  /// The magnitude, with a typical value for what is dynamic.
  double estimate() const;
  Expr emit(Emitter &e) const;
  /// It takes what is dynamic not to be 0, and so is often a constant.
  Expr isBelow(Emitter &e, int64_t limit) const;

private:
  int64_t factor;
  SmallVector<Value, 2> symbols;
};

/// Loops by number, the outermost first, or as the bits of a word.
using Loops = SmallVector<unsigned>;
using LoopSet = uint64_t;
LoopSet setOf(ArrayRef<unsigned> loops);

/// A real scalar in memory. Without `memref`, its value is its own offset,
/// which is how a loop's index is read.
struct Access {
  Value memref;
  Value pointer;
  Type element;
  SmallVector<Size> strides;
  /// Subscripts that are not linear in the loops, each with its stride.
  SmallVector<std::pair<Value, Size>> indirect;
  LoopSet loops = 0;
  /// The value that is read, or written.
  Value value;

  /// Whether the array is a temporary of a step of fused rows.
  bool isLocal() const {
    auto view = memref.getDefiningOp<ViewOp>();
    return view && view->getParentOfType<ParallelOp>();
  }
};

class Nest {
public:
  /// Computes addresses at the insertion point of `e`, in front of `kernel`.
  Nest(Emitter &e, KernelOp kernel);

  /// The same with its one output in `memref`, whose dimensions are `loops`.
  Nest writingTo(Emitter &e, Value memref, ArrayRef<unsigned> loops) const;

  bool contains(Value value) const { return value.getParentBlock() == body; }
  /// The loops that a value of the body depends on.
  LoopSet loopsOf(Value value) const { return dependence.lookup(value); }
  /// The access that gives `value`, if one does.
  const Access *sourceOf(Value value) const;
  /// The values of the body that `roots` need, down to accesses and reductions.
  SetVector<Value> needs(ValueRange roots) const;
  SmallVector<const Access *> readsOf(ValueRange roots) const;
  /// The instructions that `roots` take, beside their reads.
  int64_t countOperations(ValueRange roots) const;
  /// The reads of `roots`, and the outputs.
  SmallVector<const Access *> accessesOf(ValueRange roots) const;
  /// For how many positions of `axis` in a row `access` stays on an element, if
  /// all that moves it is a loop's index over a constant; or else 0.
  int64_t stretchOf(const Access &access, ArrayRef<unsigned> axis) const;
  /// Whether `subscript` is the parent of a pattern's node. Those come in
  /// order.
  bool rises(Value subscript) const;

  /// Whether the kernel is a step of fused rows, which are short and many.
  bool isStep() const;

  /// What the reductions combine, and what is stored.
  Values terms() const;
  Values results() const;

  Size extentOf(ArrayRef<unsigned> loops) const;
  /// The same as a number of at least 1.
  double estimateOf(ArrayRef<unsigned> loops) const {
    return std::max(extentOf(loops).estimate(), 1.0);
  }
  /// How many elements an access visits, counting repeats in a window.
  Size footprintOf(const Access &access) const;

  SmallVector<Size> extents;
  /// Without the loops that run once.
  Loops parallel, depth;
  /// One output, or one for each part of a complex number.
  SmallVector<Access, 0> inputs, outputs;
  /// What the body asks to have fetched for later kernels.
  SmallVector<Access, 0> hints;
  SmallVector<ReduceOp> reductions;
  /// Whether an earlier kernel takes a maximum with zero.
  bool followsRectifier = false;

private:
  Access describe(Emitter &e, Value memref, ValueRange subscripts, int part);
  Access describeHint(Emitter &e, memref::PrefetchOp hint);
  void addSubscript(Emitter &e, Access &access, Value subscript,
                    const Size &stride);
  void visit(Emitter &e, Value value);

  Block *body;
  DenseMap<Value, LoopSet> dependence;
  DenseMap<Value, unsigned> sources;
};

} // namespace mlir::loom

#endif
