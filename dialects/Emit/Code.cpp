// Hands a module to LLVM. The generators have already vectorised and unrolled
// it, so only a few cleaning passes run: the default pipeline takes several
// times as long and would vectorise the loops at the edges again.

#include "dialects/Emit/Emit.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/Target.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::loom {
namespace {

constexpr const char *kPasses =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

std::unique_ptr<llvm::TargetMachine> machineFor(const Target &target) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  llvm::Triple triple(target.triple);
  std::string unused;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, unused)
          ->createTargetMachine(triple, target.cpu, target.features, {},
                                llvm::Reloc::PIC_, std::nullopt,
                                llvm::CodeGenOptLevel::Default));
}

llvm::Error optimize(llvm::Module &code, llvm::TargetMachine &machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&code), kPasses,
                    reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  return error ? llvm::unwrap(error) : llvm::Error::success();
}

} // namespace

llvm::Expected<std::string> emitCode(ModuleOp module, const Target &target,
                                     CodeForm form) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(module, context, "einloom");
  if (!code)
    return llvm::createStringError("cannot translate the module to LLVM IR");

  std::unique_ptr<llvm::TargetMachine> machine = machineFor(target);
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  addModuleTable(module, *code);
  for (llvm::Function &function : *code) {
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr("tune-cpu", "generic");
  }
  if (llvm::Error error = optimize(*code, *machine))
    return error;

  SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (form == CodeForm::LLVM) {
    out << *code;
  } else {
    llvm::legacy::PassManager passes;
    machine->addPassesToEmitFile(passes, out, nullptr,
                                 form == CodeForm::Object
                                     ? llvm::CodeGenFileType::ObjectFile
                                     : llvm::CodeGenFileType::AssemblyFile);
    passes.run(*code);
  }
  return std::string(bytes);
}

} // namespace mlir::loom
