#include "dialects/Sparse/SplitTensors.h"

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

void SplitTensors::define(Value tensor, Stored stored) {
  for (Operation *user : llvm::to_vector(tensor.getUsers())) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    if (!dim)
      continue;
    Emitter e(dim);
    Expr size = e.index(0);
    for (auto [d, own] : llvm::enumerate(stored.pattern.shape))
      size = select(equal(e(dim.getIndex()), d), e(own), size);
    dim.replaceAllUsesWith(Value(size));
    dim.getSourceMutable().set(stored.values);
  }
  tensors[tensor] = std::move(stored);
}

Value SplitTensors::denseOf(Emitter &e, Value tensor) const {
  return isStored(tensor) ? densify(e, tensors.at(tensor)) : tensor;
}

void SplitTensors::defineDense(Emitter &e, Value result, Value dense,
                               Value mask) {
  if (std::optional<Format> format = Format::of(result.getType()))
    define(result, compress(e, dense, *format, mask));
  else
    replaceWithCast(e, result, dense);
}

} // namespace mlir::loom
