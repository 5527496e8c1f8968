// From a module in LLVM's dialect to native code.
#ifndef EINLOOM_DIALECTS_EMIT_EMIT_H
#define EINLOOM_DIALECTS_EMIT_EMIT_H

#include "dialects/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::loom {

/// Adds to `code` the table of runtime/abi/abi.h that describes the entries of
/// `module`, and the query function, which is all that it then exports.
void addModuleTable(ModuleOp module, llvm::Module &code);

/// The signatures in that table, as the JSON of a module file's description.
std::string describeModule(ModuleOp module);

enum class CodeForm : uint8_t { LLVM, Assembly, SharedObject };

/// Optimises and compiles `module`.
llvm::Expected<std::string> emitCode(ModuleOp module, const Target &target,
                                     CodeForm form);

/// Links objects into a shared object that needs only the C library.
llvm::Expected<std::string> linkSharedObject(ArrayRef<std::string> objects);

/// Loads a shared object into this process for good, and finds a symbol in it.
llvm::Expected<void *> loadSymbol(StringRef sharedObject, const char *symbol);

} // namespace mlir::loom

#endif
