// Replaces each kernel by parallel, blocked, vectorised loops. Where the best
// method depends on a dynamic size, the code has several and picks at run time.
//
//   loom.kernel  =>  if rows <= 12 { read in place } else { pack and tile }

#include "dialects/Codegen/Driver.h"
#include "dialects/Codegen/Ragged.h"
#include "dialects/Codegen/Rearrange.h"
#include "dialects/Codegen/Staging.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_GENERATEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void generate(KernelOp kernel, const Target &target,
              bool followsRectifier = false);

void emitPlan(const Space &space, KernelOp kernel) {
  Emitter &e = space.e;
  auto emitFor = [&](const Nest &nest) {
    Plan plan = space.plan;
    if (plan.stream)
      plan.stream = nest.sourceOf(plan.stream->value);
    emitKernel({e, space.target, nest, plan});
  };
  e.when(
      isWorthStaging(space),
      [&] {
        emitStaged(space, kernel.getSizes(), emitFor,
                   [&](KernelOp copy) { generate(copy, space.target); });
      },
      [&] { emitFor(arrangedFor(e, space.nest, space.plan)); });
}

void emitFirstThatFits(Emitter &e, const Target &target, KernelOp kernel,
                       const Nest &nest, ArrayRef<Plan> plans) {
  Space space{e, target, nest, plans.front()};
  const Plan &plan = space.plan;
  Expr fits = plan.condition ? plan.condition : e.boolean(true);
  if (plan.maxRows != 0)
    fits = fits & (space.extent(kRow) <= plan.maxRows);
  e.when(
      fits, [&] { emitPlan(space, kernel); },
      [&] { emitFirstThatFits(e, target, kernel, nest, plans.drop_front()); });
}

void generate(KernelOp kernel, const Target &target, bool followsRectifier) {
  Emitter e(kernel);
  Nest nest(e, kernel);
  Values copies =
      stageOperands(e, nest, [&](KernelOp copy) { generate(copy, target); });
  if (!copies.empty())
    nest = Nest(e, kernel);
  nest.followsRectifier = followsRectifier;
  e.when(nest.extentOf(nest.parallel).emit(e) > 0, [&] {
    if (isRagged(kernel))
      return emitRagged(e, target, nest);
    joinDepths(e, nest);
    emitFirstThatFits(e, target, kernel, nest,
                      nest.reductions.empty() ? planMap(e, nest, target)
                                              : planReduction(e, nest, target));
  });
  for (Value copy : copies)
    memref::DeallocOp::create(e, copy);
  kernel.erase();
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

bool rectifies(KernelOp kernel) {
  return llvm::any_of(*kernel.getBody(), [](Operation &op) {
    return isa<arith::MaximumFOp, arith::MaxNumFOp>(op) &&
           matchPattern(op.getOperand(1), m_AnyZeroFloat());
  });
}

struct GeneratePass : TargetedPass<impl::GeneratePassBase<GeneratePass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (KernelOp kernel : collect<KernelOp>(getOperation()))
      if (scatters(kernel))
        splitInitialValues(kernel);
    bool hasRectified = false;
    for (KernelOp kernel : collect<KernelOp>(getOperation()))
      generate(kernel, description,
               std::exchange(hasRectified, hasRectified || rectifies(kernel)));
  }
};

} // namespace
} // namespace mlir::loom
