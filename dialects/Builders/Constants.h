// Loads a DLPack tensor into an attribute, in bulk.
//
// The bytes of the tensor, taken in row-major order, are the bytes of the
// elements of `type`: one element for a splat, or else all of them. An element
// takes whole bytes, except that `i1` is read as packed bits, least significant
// first, from anything but a tensor of booleans.
#ifndef EINLOOM_DIALECTS_BUILDERS_CONSTANTS_H
#define EINLOOM_DIALECTS_BUILDERS_CONSTANTS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Error.h"

#include <dlpack/dlpack.h>

namespace einloom {

/// A tensor in this process's memory, with the flags of its
/// `DLManagedTensorVersioned`.
struct ConstantSource {
  const DLTensor &tensor;
  uint64_t flags = 0;
};

/// Interns the data, which then lasts as long as the context.
llvm::Expected<mlir::DenseElementsAttr> getDenseAttr(mlir::ShapedType type,
                                                     ConstantSource source);

/// Copies the data once, into a blob. There are no splats, and `i1` is stored
/// as a byte an element.
llvm::Expected<mlir::DenseResourceElementsAttr>
getResourceAttr(mlir::ShapedType type, ConstantSource source,
                llvm::StringRef name);

} // namespace einloom

#endif
