// Moves kernels that read only constants to the function that the compiler
// runs. The same generated code computes them, so their values do not change,
// and a large one takes no longer than any kernel.
//
//   %t = loom.kernel { %weights[j, i] }  =>  %t = loom.constant prepared 0

#include "dialects/Support/Memory.h"
#include "dialects/Support/Prepared.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_PRECOMPUTEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Whether a call needs `kernel` itself, and not just a constant made from it.
bool isNeededByCall(KernelOp kernel) {
  return llvm::any_of(kernel->getUsers(), [](Operation *user) {
    auto reader = user->getParentOfType<KernelOp>();
    return !reader || !constantBytes(reader.getResult());
  });
}

void precompute(KernelOp kernel, IRMapping &copies) {
  RankedTensorType type = kernel.getResult().getType();
  Type element = type.getElementType();
  int64_t offset =
      reservePrepared(kernel, type.getNumElements() * bytesOf(element));
  auto constant = [&](Emitter &e, Type as) -> Value {
    return ConstantOp::create(e, as, offset, /*prepared=*/true);
  };

  auto copy = cast<KernelOp>(cloneIntoPrepare(kernel, copies));
  Emitter once(copy);
  auto writer = KernelOp::create(
      once, Type(), copy.getSizes(), copy.getDepths(),
      constant(once, MemRefType::get(type.getShape(), element)));
  writer.getRegion().takeBody(copy.getRegion());
  copy.erase();

  Emitter e(kernel);
  kernel.getResult().replaceAllUsesWith(constant(e, type));
}

struct PrecomputePass : impl::PrecomputePassBase<PrecomputePass> {
  void runOnOperation() override {
    IRMapping copies;
    // A kernel that reads no array, such as a fill, is cheaper than its result.
    for (KernelOp kernel : collect<KernelOp>(getOperation()))
      if (constantBytes(kernel.getResult()) > 0 && isNeededByCall(kernel))
        precompute(kernel, copies);
  }
};

} // namespace
} // namespace mlir::loom
