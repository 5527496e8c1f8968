// The order of the passes, and the dialects that they need.
#ifndef EINLOOM_DIALECTS_TRANSFORMS_PIPELINE_H
#define EINLOOM_DIALECTS_TRANSFORMS_PIPELINE_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::loom {

struct PipelineOptions {
  /// Names of target descriptions: for instructions, and for tile shapes.
  std::string target;
  std::string tiles;
  /// Plain loops for everything.
  bool reference = false;
};

void registerDialects(DialectRegistry &registry);
/// Upstream does not say that the ops of sparse_tensor may be inlined.
void registerSparseInliner(DialectRegistry &registry);

/// Each stage takes what the one before it gives.
/// From a user's program to fused kernels on tensors.
void buildKernelStage(OpPassManager &passes, const PipelineOptions &options);
/// To loops over vectors and memory.
void buildLoopStage(OpPassManager &passes, const PipelineOptions &options);
/// To LLVM's dialect.
void buildLLVMStage(OpPassManager &passes, const PipelineOptions &options);

} // namespace mlir::loom

#endif
