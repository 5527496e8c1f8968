// Stores that go past the caches. A result that is too large to stay there is
// then not read before it is written, and pushes out none of its operands.
#ifndef EINLOOM_DIALECTS_CODEGEN_STREAMING_H
#define EINLOOM_DIALECTS_CODEGEN_STREAMING_H

#include "dialects/Codegen/Evaluator.h"

namespace mlir::loom {

/// Stores the result at `chunk`, which is neighbouring vectors of the columns.
/// They are streamed if they are whole and aligned, and the result is large.
/// Outlining adds the fence that shows them to other threads.
void writeStreaming(const Space &space, Evaluator &evaluator,
                    ArrayRef<Point> chunk);

} // namespace mlir::loom

#endif
