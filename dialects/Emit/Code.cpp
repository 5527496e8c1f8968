// Hands a module to LLVM. The generators have already vectorised and unrolled
// it, so only a few cleaning passes run: the default pipeline takes several
// times as long and would vectorise the loops at the edges again.

#include "dialects/Emit/Emit.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/Target.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/SplitModule.h"

namespace mlir::loom {
namespace {

constexpr const char *kPasses =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

// A part of this size takes about 0.1 s, which repays moving it to a thread.
// The parts follow from the module alone, so no machine gets other code.
constexpr unsigned kInstructionsPerPart = 4000;
constexpr unsigned kMaxParts = 16;

void initializeBackends() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

std::unique_ptr<llvm::TargetMachine> machineFor(const Target &target) {
  llvm::Triple triple(target.triple);
  std::string unused;
  llvm::TargetOptions options;
  // At LLVM's 16 bytes, Zen 5 takes a tenth longer over some short sparse rows.
  options.LoopAlignment = 32;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, unused)
          ->createTargetMachine(triple, target.cpu, target.features, options,
                                llvm::Reloc::PIC_, std::nullopt,
                                llvm::CodeGenOptLevel::Default));
}

// For a shared object, this gives an object to link.
std::string compile(llvm::Module &code, llvm::TargetMachine &machine,
                    CodeForm form) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMCantFail(LLVMRunPasses(llvm::wrap(&code), kPasses,
                             reinterpret_cast<LLVMTargetMachineRef>(&machine),
                             options));
  LLVMDisposePassBuilderOptions(options);

  SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (form == CodeForm::LLVM) {
    out << code;
  } else {
    llvm::legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, out, nullptr,
                                form == CodeForm::Assembly
                                    ? llvm::CodeGenFileType::AssemblyFile
                                    : llvm::CodeGenFileType::ObjectFile);
    passes.run(code);
  }
  return std::string(bytes);
}

// A context serves one thread, so each part moves to its own as bitcode.
SmallVector<std::string> compileInParts(llvm::Module &code,
                                        const Target &target, unsigned count) {
  SmallVector<std::string> parts;
  llvm::SplitModule(
      code, count,
      [&](std::unique_ptr<llvm::Module> part) {
        llvm::raw_string_ostream out(parts.emplace_back());
        llvm::WriteBitcodeToFile(*part, out);
      },
      /*PreserveLocals=*/false, /*RoundRobin=*/true);
  llvm::parallelForEach(parts, [&](std::string &part) {
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module =
        llvm::cantFail(llvm::parseBitcodeFile({part, "einloom"}, context));
    part = compile(*module, *machineFor(target), CodeForm::SharedObject);
  });
  return parts;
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

  initializeBackends();
  std::unique_ptr<llvm::TargetMachine> machine = machineFor(target);
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  addModuleTable(module, *code);
  unsigned definitions = 0;
  for (llvm::Function &function : *code) {
    function.addFnAttr(llvm::Attribute::NoUnwind);
    function.addFnAttr("tune-cpu", "generic");
    // For the backtraces of debuggers and profilers.
    function.setUWTableKind(llvm::UWTableKind::Default);
    definitions += function.hasLocalLinkage();
  }

  if (form != CodeForm::SharedObject)
    return compile(*code, *machine, form);
  // One kernel is an entry and a task, and gains nothing from being split.
  unsigned parts = std::min({code->getInstructionCount() / kInstructionsPerPart,
                             definitions - 1, kMaxParts});
  if (parts > 1)
    return linkSharedObject(compileInParts(*code, target, parts));
  return linkSharedObject(compile(*code, *machine, form));
}

} // namespace mlir::loom
