// Replaces each kernel by parallel, blocked, vectorised loops. Where the best
// method depends on a dynamic size, the code has several and picks at run time.
//
//   loom.kernel  =>  if rows <= 12 { read in place } else { pack and tile }

#include "dialects/Codegen/Driver.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_GENERATEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void emitFirstThatFits(Emitter &e, const Target &target, const Nest &nest,
                       ArrayRef<Plan> plans) {
  Space space{e, target, nest, plans.front()};
  int64_t limit = space.plan.maxRows;
  e.when(
      limit == 0 ? e.boolean(true) : space.extent(kRow) <= limit,
      [&] { emitKernel(space); },
      [&] { emitFirstThatFits(e, target, nest, plans.drop_front()); });
}

struct GeneratePass : impl::GeneratePassBase<GeneratePass> {
  using Base::Base;

  void runOnOperation() override {
    const Target *description = findTarget(target);
    if (!description)
      return signalPassFailure();
    for (KernelOp kernel : collect<KernelOp>(getOperation())) {
      Emitter e(kernel);
      Nest nest(e, kernel);
      e.when(nest.extentOf(nest.parallel).emit(e) > 0, [&] {
        emitFirstThatFits(e, *description, nest,
                          choosePlans(nest, *description));
      });
      kernel.erase();
    }
  }
};

} // namespace
} // namespace mlir::loom
