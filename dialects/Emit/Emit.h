// From a module in LLVM's dialect to the bytes of a .loom file.
#ifndef EINLOOM_DIALECTS_EMIT_EMIT_H
#define EINLOOM_DIALECTS_EMIT_EMIT_H

#include "dialects/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::loom {

enum class CodeForm : uint8_t { LLVM, Assembly, Object };

/// Adds to `code` the table of runtime/abi/abi.h that describes the entries of
/// `module`, and the query function, which is all that it then exports.
void addModuleTable(ModuleOp module, llvm::Module &code);

/// Optimises and compiles `module`.
llvm::Expected<std::string> emitCode(ModuleOp module, const Target &target,
                                     CodeForm form);

/// Links an object into a shared object that needs only the C library.
llvm::Expected<std::string> linkSharedObject(StringRef object);

/// Writes a module file with `code` and the constants of `module`.
void writeModuleFile(ModuleOp module, const Target &target, StringRef code,
                     raw_ostream &out);

} // namespace mlir::loom

#endif
