// Says in a few words what each outermost kernel or parallel loop computes, and
// where the user wrote it. The words go into its location, which all the code
// made from it inherits, and end up in profiles and in the names of symbols.
//
//   loom.kernel { addf(mulf), tanh } loc("net.py":12:0)
//   =>  loc("contraction+tanh 128x64 over 32 f32 at net.py:12"("net.py":12:0))

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "llvm/Support/Path.h"

namespace mlir::loom {
#define GEN_PASS_DEF_NAMEKERNELSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// More would not fit a line of a table.
constexpr size_t kMaxWords = 5;

StringRef wordFor(ReduceOp op) {
  StringRef combiner = stringifyCombiner(op.getCombiner());
  if (combiner.starts_with("add"))
    return isa_and_present<arith::MulFOp, arith::MulIOp>(
               op.getTerm().getDefiningOp())
               ? "contraction"
               : "sum";
  if (combiner.starts_with("mul"))
    return "product";
  if (combiner.starts_with("min") || combiner.starts_with("max"))
    return combiner.take_front(3);
  return combiner.drop_back();
}

// Plain arithmetic is in every kernel, and so tells none apart.
std::string wordsFor(Operation *root) {
  SetVector<StringRef> words;
  bool computes = false;
  root->walk([&](Operation *op) {
    if (auto reduction = dyn_cast<ReduceOp>(op))
      words.insert(wordFor(reduction));
    else if (isa<BoundOp>(op))
      words.insert("gather");
    else if (isa<WithinOp>(op))
      words.insert("sparse");
    else if (isa<math::MathDialect>(op->getDialect()))
      words.insert(op->getName().stripDialect());
    computes |= isa<arith::ArithDialect>(op->getDialect()) &&
                !op->getResult(0).getType().isIndex();
  });
  if (words.empty())
    return computes ? "elementwise" : "copy";
  return llvm::join(words.getArrayRef().take_front(kMaxWords), "+");
}

std::string sizesOf(ValueRange sizes) {
  return llvm::join(
      llvm::map_to_vector(sizes,
                          [](Value size) -> std::string {
                            std::optional known = getConstantIntValue(size);
                            return known ? std::to_string(*known) : "?";
                          }),
      "x");
}

// Of kernels that run together, the first with a reduction says the most.
KernelOp principalOf(Operation *root) {
  SmallVector<KernelOp> kernels = collect<KernelOp>(root);
  for (KernelOp kernel : kernels)
    if (!kernel.getDepths().empty())
      return kernel;
  return kernels.empty() ? KernelOp() : kernels.back();
}

std::string nameOf(Operation *root, KernelOp kernel) {
  std::string name = wordsFor(root);
  llvm::raw_string_ostream out(name);
  // Within a parallel loop, a kernel has the sizes of one step.
  if (kernel == root && !kernel.getSizes().empty())
    out << " " << sizesOf(kernel.getSizes());
  if (!kernel.getDepths().empty())
    out << " over " << sizesOf(kernel.getDepths());
  out << " " << kernel.getYielded().getType();

  auto reductions = kernel.getBody()->getOps<ReduceOp>();
  Location where =
      reductions.empty() ? kernel.getLoc() : (*reductions.begin()).getLoc();
  if (auto named = where->findInstanceOf<NameLoc>())
    out << " in " << named.getName().getValue();
  if (auto position = where->findInstanceOf<FileLineColLoc>())
    out << " at " << llvm::sys::path::filename(position.getFilename()) << ":"
        << position.getLine();
  return name;
}

struct NameKernelsPass : impl::NameKernelsPassBase<NameKernelsPass> {
  void runOnOperation() override {
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<KernelOp, ParallelOp, scf::ParallelOp>(op))
        return WalkResult::advance();
      if (KernelOp kernel = principalOf(op))
        op->setLoc(NameLoc::get(
            StringAttr::get(&getContext(), nameOf(op, kernel)), op->getLoc()));
      // The kernels of a step may have parallel loops of their own.
      return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
    });
  }
};

} // namespace
} // namespace mlir::loom
