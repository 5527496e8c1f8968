// The constants section of a module file, and what goes into it.
#ifndef EINLOOM_DIALECTS_EMIT_CONSTANTS_H
#define EINLOOM_DIALECTS_EMIT_CONSTANTS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::loom {

using Bytes = std::unique_ptr<llvm::MemoryBuffer>;

/// Gives equal arrays one place, whichever function or target they come from.
class ConstantPool {
public:
  /// Arrays may be views of `source`, the program as it was read.
  explicit ConstantPool(llvm::MemoryBuffer &source) : source(source) {}

  /// The offset of the array in the section.
  int64_t add(Bytes array);

  int64_t size() const { return end; }

  /// Passes on the section piece by piece: it may be gigabytes.
  void read(function_ref<void(StringRef)> sink) const;

  /// Lets what has been read of a mapped source leave this process's memory.
  void releaseSource() const { source.dontNeedIfMmap(); }

private:
  struct Entry {
    int64_t offset;
    Bytes array;
  };

  llvm::MemoryBuffer &source;
  std::vector<Entry> entries;
  DenseMap<StringRef, SmallVector<size_t, 1>> byBeginning;
  int64_t end = 0;
};

/// Runs and removes the function that prepares constants. Then it moves to
/// `pool` those that a call reads, and makes each loom.constant an offset in
/// it. `module` is what the loop stage gives.
llvm::Error placeConstants(ModuleOp module, ConstantPool &pool);

/// Compiles the one function of `module` for this CPU, and runs it. Each
/// loom.result in it is the one of `arrays` at its position.
llvm::Error runOnHost(ModuleOp module, ArrayRef<void *> arrays,
                      function_ref<void()> afterEachLoop);

} // namespace mlir::loom

#endif
