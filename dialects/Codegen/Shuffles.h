// Moving lanes between vectors.
#ifndef EINLOOM_DIALECTS_CODEGEN_SHUFFLES_H
#define EINLOOM_DIALECTS_CODEGEN_SHUFFLES_H

#include "dialects/Support/Combiners.h"

namespace mlir::loom {

/// Lane `i` is lane `source(i)` of `a` followed by `b`.
Value shuffle(Emitter &e, Value a, Value b,
              function_ref<int64_t(int64_t)> source);

/// Lane `i` combines all lanes of vector `i`, in an order that is the same for
/// each. There are no more vectors than lanes.
Value combineEach(Emitter &e, Combiner combiner, ValueRange vectors);

/// The first lanes of all `vectors`, then their second lanes, and so on.
Value interleave(Emitter &e, ValueRange vectors);

/// Transposes squares with a side of `width`. `lines` gives one line of each,
/// for the `count` or more lines that exist; the last stands in for missing
/// ones. Square `i` is stored at `corner(i)`, with `pitch` elements to a row.
/// If a line is brief, its code is repeated and the squares stay in registers.
void transposeSquares(Emitter &e, int width, Expr count, bool isBrief,
                      function_ref<Values(Expr)> lines,
                      function_ref<Value(size_t)> corner, int64_t pitch);

/// The same, but gives the rows of each square instead of storing them.
SmallVector<Values> transposedSquares(Emitter &e, int width, Expr count,
                                      bool isBrief,
                                      function_ref<Values(Expr)> lines);

} // namespace mlir::loom

#endif
