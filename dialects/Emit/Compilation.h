// Takes a program through every stage, for each of its targets.
#ifndef EINLOOM_DIALECTS_EMIT_COMPILATION_H
#define EINLOOM_DIALECTS_EMIT_COMPILATION_H

#include "dialects/Target/Target.h"
#include "runtime/abi/compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::loom {

/// In the order in which they come about.
enum class Output : uint8_t {
  Bytecode,
  Kernels,
  Loops,
  LLVM,
  Assembly,
  Module
};

struct Compilation {
  /// Any output but a module is that of the first.
  SmallVector<const Target *> targets;
  /// Whose tiling to use instead of each target's own; may be empty.
  std::string tiles;
  Output output;
  bool reference;
  bool verifyEach;
  bool showsProgress;

  /// `module` was parsed from `source`, and is used up. Failures are reported
  /// as diagnostics.
  einloom::abi::CompilerStatus run(ModuleOp module, llvm::MemoryBuffer &source,
                                   raw_ostream &out) const;
};

} // namespace mlir::loom

#endif
