#include "dialects/Emit/Compilation.h"

#include "dialects/Emit/Emit.h"
#include "dialects/Emit/ModuleFile.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Bytecode/BytecodeWriter.h"

namespace mlir::loom {
namespace {

using enum einloom::abi::CompilerStatus;
using Status = einloom::abi::CompilerStatus;

Status report(ModuleOp module, Status status, llvm::Error error) {
  llvm::handleAllErrors(
      std::move(error), [&](const llvm::ErrorInfoBase &cause) {
        emitError(UnknownLoc::get(module.getContext()), cause.message());
        if (cause.convertToErrorCode() == std::errc::not_enough_memory)
          status = kOutOfMemory;
      });
  return status;
}

Status print(ModuleOp module, raw_ostream &out) {
  module.print(out, OpPrintingFlags().elideLargeElementsAttrs());
  return kCompiled;
}

// The steps for one target.
struct Steps {
  const Compilation &compilation;
  const Target &target;

  void announce(StringRef step) const {
    if (compilation.showsProgress)
      llvm::errs() << (Twine(einloom::abi::kProgressMark) + step + " for " +
                       target.name + "\n")
                          .str();
  }

  bool run(StringRef step, ModuleOp module,
           void (*buildStage)(OpPassManager &, const PipelineOptions &)) const {
    announce(step);
    std::string name = target.name.str();
    PassManager passes(module.getContext());
    passes.enableVerifier(compilation.verifyEach);
    buildStage(passes,
               {name, compilation.tiles.empty() ? name : compilation.tiles,
                compilation.reference});
    return succeeded(applyPassManagerCLOptions(passes)) &&
           succeeded(passes.run(module));
  }

  // From loops to the text or the shared object that was asked for.
  Status finish(ModuleOp module, ConstantPool &constants,
                std::string &code) const {
    announce("packing constants");
    if (llvm::Error error = placeConstants(module, constants))
      return report(module, kBadProgram, std::move(error));
    if (!run("lowering", module, buildLLVMStage))
      return kBadProgram;
    announce("generating machine code");
    Output output = compilation.output;
    if (llvm::Error error =
            emitCode(module, target,
                     output == Output::LLVM       ? CodeForm::LLVM
                     : output == Output::Assembly ? CodeForm::Assembly
                                                  : CodeForm::SharedObject)
                .moveInto(code))
      return report(module, kInternalError, std::move(error));
    return kCompiled;
  }
};

} // namespace

Status Compilation::run(ModuleOp module, llvm::MemoryBuffer &source,
                        raw_ostream &out) const {
  if (output == Output::Bytecode)
    return failed(writeBytecodeToFile(module, out)) ? kInternalError
                                                    : kCompiled;
  // Kernels are the same for every target.
  if (!Steps{*this, *targets.front()}.run("fusing kernels", module,
                                          buildKernelStage))
    return kBadProgram;
  if (output == Output::Kernels)
    return print(module, out);

  ConstantPool constants(source);
  SmallVector<Variant> variants;
  for (const Target *target : targets) {
    Steps steps{*this, *target};
    OwningOpRef<ModuleOp> copy =
        target == targets.back() ? ModuleOp() : module.clone();
    ModuleOp lowered = copy ? *copy : module;
    if (!steps.run("generating loops", lowered, buildLoopStage))
      return kBadProgram;
    if (output == Output::Loops)
      return print(lowered, out);
    std::string code;
    if (Status status = steps.finish(lowered, constants, code))
      return status;
    if (output != Output::Module) {
      out << code;
      return kCompiled;
    }
    variants.push_back({target, std::move(code)});
  }
  writeModuleFile(variants, describeModule(module), constants, out);
  return kCompiled;
}

} // namespace mlir::loom
