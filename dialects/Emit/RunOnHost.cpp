// Runs generated code inside the compiler, which so needs no interpreter. The
// loops are already tiled for the target, so what they write has its layout,
// even where the instructions that write it are another CPU's.

#include "dialects/Emit/Constants.h"
#include "dialects/Emit/Emit.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"
#include "dialects/Transforms/Pipeline.h"
#include "runtime/abi/abi.h"

#include "llvm/Support/Parallel.h"

#include <atomic>

namespace mlir::loom {
namespace {

// Less work than this does not repay starting the threads.
constexpr int64_t kMinSharedCycles = 2'000'000;

struct HostContext : LoomContext {
  ArrayRef<void *> arrays;
  function_ref<void()> afterEachLoop;
};

HostContext &hostOf(LoomContext *context) {
  return *static_cast<HostContext *>(context);
}

void *allocate(LoomContext *, int64_t bytes) {
  constexpr size_t kAlignment = 64;
  return std::aligned_alloc(kAlignment, llvm::alignTo(bytes + 1, kAlignment));
}

int32_t parallelFor(LoomContext *context, LoomTask task, void *closure,
                    int64_t count, int64_t cost, int64_t scratchBytes) {
  HostContext inner = hostOf(context);
  inner.threads = 1;
  inner.afterEachLoop = nullptr;
  int64_t shares =
      std::min(count, cost < kMinSharedCycles ? 1 : context->threads);
  std::atomic<bool> failed = false;
  auto run = [&](size_t number) {
    auto share = static_cast<int64_t>(number);
    void *scratch = allocate(context, scratchBytes);
    if (!scratch || task(&inner, closure, count * share / shares,
                         count * (share + 1) / shares, scratch) != 0)
      failed = true;
    std::free(scratch);
  };
  if (shares > 1)
    llvm::parallelFor(0, shares, run);
  else if (shares == 1)
    run(0);
  if (hostOf(context).afterEachLoop)
    hostOf(context).afterEachLoop();
  return failed;
}

llvm::Expected<LoomEntry> compileForHost(ModuleOp module) {
  Builder b(module);
  Operation &function = module.getBody()->front();
  function.setAttr(attr::kEntry, b.getStringAttr("prepare"));
  function.setAttr(attr::kArguments, b.getArrayAttr({}));
  function.setAttr(attr::kResults, b.getArrayAttr({}));

  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  buildLLVMStage(passes, {});
  if (failed(passes.run(module)))
    return llvm::createStringError("cannot lower the code for constants");
  llvm::Expected<std::string> code =
      emitCode(module, *findTarget(""), CodeForm::SharedObject);
  if (!code)
    return code.takeError();
  llvm::Expected<void *> query = loadSymbol(*code, LOOM_QUERY_SYMBOL);
  if (!query)
    return query.takeError();
  return reinterpret_cast<LoomQuery>(*query)()->functions[0].entry;
}

} // namespace

llvm::Error runOnHost(ModuleOp module, ArrayRef<void *> arrays,
                      function_ref<void()> afterEachLoop) {
  llvm::Expected<LoomEntry> entry = compileForHost(module);
  if (!entry)
    return entry.takeError();
  HostContext context{{}, arrays, afterEachLoop};
  context.parallel_for = parallelFor;
  context.allocate = allocate;
  context.release = [](LoomContext *, void *memory) { std::free(memory); };
  context.result = [](LoomContext *self, int64_t index, const int64_t *) {
    return hostOf(self).arrays[index];
  };
  // Code with checks on values is left to calls, so only memory can run out.
  context.fail = [](auto...) {};
  context.threads = llvm::parallel::strategy.compute_thread_count();
  if ((*entry)(&context, nullptr) != 0)
    return llvm::createStringError(std::errc::not_enough_memory,
                                   "there is no memory to compute constants");
  return llvm::Error::success();
}

} // namespace mlir::loom
