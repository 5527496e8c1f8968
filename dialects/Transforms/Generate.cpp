// Replaces each kernel by parallel, blocked, vectorised loops. Where the best
// method depends on a dynamic size, the code has several and picks at run time.
//
//   loom.kernel  =>  if rows <= 12 { read in place } else { pack and tile }

#include "dialects/Codegen/Driver.h"
#include "dialects/Codegen/Ragged.h"
#include "dialects/Codegen/Rearrange.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_GENERATEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void emitArranged(Emitter &e, const Target &target, const Nest &nest,
                  Plan plan) {
  Nest arranged = arrangedFor(e, nest, plan);
  if (plan.stream)
    plan.stream = arranged.sourceOf(plan.stream->value);
  emitKernel({e, target, arranged, plan});
}

void emitFirstThatFits(Emitter &e, const Target &target, const Nest &nest,
                       ArrayRef<Plan> plans) {
  Space space{e, target, nest, plans.front()};
  const Plan &plan = space.plan;
  Expr fits = plan.condition ? plan.condition : e.boolean(true);
  if (plan.maxRows != 0)
    fits = fits & (space.extent(kRow) <= plan.maxRows);
  e.when(
      fits, [&] { emitArranged(e, target, nest, plan); },
      [&] { emitFirstThatFits(e, target, nest, plans.drop_front()); });
}

// Puts a kernel that stores the initial values in front of one that scatters.
void splitInitialValues(KernelOp kernel) {
  auto start = cast<KernelOp>(Emitter(kernel).clone(*kernel));
  Block *body = start.getBody();
  for (ReduceOp reduction : collect<ReduceOp>(start))
    replace(reduction, reduction.getInit());
  IRRewriter rewriter(start);
  (void)runRegionDCE(rewriter, start.getRegion());
  body->eraseArguments(start.getSizes().size(), start.getDepths().size());
  start.getDepthsMutable().clear();
}

struct GeneratePass : TargetedPass<impl::GeneratePassBase<GeneratePass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (KernelOp kernel : collect<KernelOp>(getOperation()))
      if (scatters(kernel))
        splitInitialValues(kernel);
    for (KernelOp kernel : collect<KernelOp>(getOperation())) {
      Emitter e(kernel);
      Nest nest(e, kernel);
      e.when(nest.extentOf(nest.parallel).emit(e) > 0, [&] {
        if (isRagged(kernel))
          return emitRagged(e, description, nest);
        joinDepths(e, nest);
        emitFirstThatFits(e, description, nest,
                          nest.reductions.empty()
                              ? planMap(e, nest, description)
                              : planReduction(e, nest, description));
      });
      kernel.erase();
    }
  }
};

} // namespace
} // namespace mlir::loom
