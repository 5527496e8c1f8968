// The points that a formula is computed at, as one pattern over its loops.
// However many sparse inputs it has, all later steps then walk a single tree.
#ifndef EINLOOM_DIALECTS_SPARSE_DOMAIN_H
#define EINLOOM_DIALECTS_SPARSE_DOMAIN_H

#include "dialects/Sparse/Formula.h"

namespace mlir::loom {

/// A format over some loops of a formula.
struct Layout {
  Format format;
  /// The loop of each dimension.
  LoopList loops;

  unsigned loopOf(size_t level) const {
    return loops[format.levels[level].dimension];
  }
};

class Domain {
public:
  /// The pattern of an input, if `support` is just that and it `suits`.
  /// Otherwise a join with the layout `joined`, which has the loops of all
  /// inputs.
  Domain(Emitter &e, Formula &formula, const Support &support,
         const Layout &joined, function_ref<bool(const Layout &)> suits);

  Pattern pattern;
  LoopList loops;

  /// The value of `term` at an entry, whose indices are `at`. The other loops
  /// take their `indices`, or become depths where that is null.
  Value evaluate(KernelBuilder &kernel, Value term, Expr entry, ValueRange at,
                 Values indices);

private:
  bool isAligned(const SparseInput &input) const {
    return input.stored.pattern.handle == pattern.handle &&
           input.loops == loops;
  }
  Pattern join(Emitter &e, const Support &support, const Layout &layout) const;
  void sampleOnce(Emitter &e);

  Formula &formula;
  /// Says which entry of each input that is not aligned an entry reads.
  Pattern sources;
  /// The inputs that store every entry of a join.
  Clause certain = 0;
  /// Dense operands that have been computed at the entries alone.
  DenseMap<Value, Value> samples;
};

/// Copies the dense operands whose rows are gathered along `sparse` loops, if
/// the rows are not contiguous.
void prepareGathers(Emitter &e, Formula &formula, ArrayRef<unsigned> sparse);

/// A tensor in another format, with its dimension `d` as dimension `order[d]`.
Stored convert(Emitter &e, const Stored &stored, const Format &format,
               ArrayRef<unsigned> order);

/// Those of `loops` that are among `others`, or that are not.
LoopList among(ArrayRef<unsigned> loops, ArrayRef<unsigned> others);
LoopList except(ArrayRef<unsigned> loops, ArrayRef<unsigned> others);

/// Where each of `loops` is in `list`.
LoopList positionsIn(ArrayRef<unsigned> list, ArrayRef<unsigned> loops);

} // namespace mlir::loom

#endif
