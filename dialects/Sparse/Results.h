// The ways to compute a result of a formula, from the fastest to the most
// general. Each file says when its way applies.
#ifndef EINLOOM_DIALECTS_SPARSE_RESULTS_H
#define EINLOOM_DIALECTS_SPARSE_RESULTS_H

#include "dialects/Sparse/Domain.h"

namespace mlir::loom {

/// One result of a formula.
struct Goal {
  Formula &formula;
  Step step;
  /// The loop of each of its dimensions.
  LoopList kept;
  /// Where the term changes the result.
  Support support;

  /// The loops that some sparse input has.
  LoopList sparseLoops() const { return formula.loopsOf(~Clause{0}); }
  /// The widest among the inputs.
  int64_t indexBits() const;
};

/// Two sparse matrices that share one loop, each as rows of entries.
struct Product {
  /// `left` has the loops (row, inner), and `right` has (inner, column).
  Stored left, right;
  unsigned row, inner, column;

  /// Prefers `rows` as the loop of the rows.
  static std::optional<Product> match(Emitter &e, const Goal &goal,
                                      unsigned rows, int64_t indexBits);
  Value evaluate(Emitter &e, const Goal &goal, Value leftEntry,
                 Value rightEntry, ValueRange indices) const;
  /// The product as a sparse matrix (row, column).
  Stored multiply(Emitter &e, const Goal &goal) const;

  size_t leftInput;
};

/// `init` with the terms combined into it. Null if that needs every point.
Value reduceToDense(Emitter &e, const Goal &goal, Value init);

/// The result where its support is not everywhere, in `format` if there is one.
Stored computeSparse(Emitter &e, const Goal &goal,
                     std::optional<Format> format);

/// The elements of `dense` at which `mask` holds, or else that are not zero.
Stored compress(Emitter &e, Value dense, const Format &format,
                Value mask = nullptr);

/// Checks the arrays when it runs.
Stored assemble(Emitter &e, sparse_tensor::AssembleOp op);

/// A tensor of zeros, in the format of `type` if that has one.
Stored emptyLike(Emitter &e, Type type, Values shape);

Value densify(Emitter &e, const Stored &stored);

Value castElements(Emitter &e, Value dense, Type element);

/// All results, from a generic that visits every point. `inits` are dense.
Values visitEverywhere(Emitter &e, Formula &formula, ValueRange inits);

/// A mask of the entries that a sparse result has by the structure of its
/// inputs, from a visit to every point. Null if structure rules out none.
Value findStored(Emitter &e, Formula &formula, OpResult result,
                 const Stored &init);

/// Fuses functions that do not keep zeros into the generics that read them.
void inlineBackgrounds(ModuleOp module);

} // namespace mlir::loom

#endif
