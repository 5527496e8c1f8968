// Sparse formats, as the encodings of tensor types.
#ifndef EINLOOM_DIALECTS_BUILDERS_ENCODINGS_H
#define EINLOOM_DIALECTS_BUILDERS_ENCODINGS_H

#include "runtime/abi/sparse.h"

#include "mlir/IR/Value.h"

namespace einloom {

/// `levels` must describe a tensor.
mlir::Attribute getEncoding(mlir::MLIRContext *context,
                            llvm::ArrayRef<LoomLevel> levels,
                            unsigned indexBits);

/// Gives `result` the encoding if its op keeps zeros, and says whether it does.
/// That op is an elementwise generic into a `tensor.empty` of its own, and has
/// no users yet.
bool encodeIfSparse(mlir::Value result, mlir::Attribute encoding);

} // namespace einloom

#endif
