// Compiles MLIR on standard input to a module file on standard output. It is a
// process of its own, so that a crash in it spares the host.
//
// The exit status is 1 if the program is at fault, and 2 if the compiler is.

#include "dialects/Emit/Emit.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::loom;
namespace cl = llvm::cl;

namespace {

enum class Output : uint8_t {
  Bytecode,
  Kernels,
  Loops,
  LLVM,
  Assembly,
  Module
};
enum Status : uint8_t { kSuccess, kBadProgram, kInternalError };

struct Flags {
  cl::OptionCategory category{"einloom-compile"};
  cl::opt<std::string> target{
      "target", cl::cat(category),
      cl::desc("Instruction set (default: this CPU's)")};
  cl::opt<std::string> tiles{
      "tiles", cl::cat(category),
      cl::desc("Tile as for another target, to test it")};
  cl::opt<bool> reference{"reference", cl::cat(category),
                          cl::desc("Lower to plain loops")};
  cl::opt<std::string> function{"function", cl::cat(category),
                                cl::desc("Compile only this function")};
  cl::list<std::string> strides{
      "strides", cl::cat(category), cl::value_desc("argument:stride,..."),
      cl::desc("An argument's strides in elements, or ? for dynamic")};
  cl::opt<std::string> sourceName{"source-name", cl::cat(category),
                                  cl::init("<source>"),
                                  cl::desc("The input's name in messages")};
  cl::opt<bool> verifyEach{"verify-each", cl::cat(category),
                           cl::init(std::getenv("_EINLOOM_VERIFY") != nullptr),
                           cl::desc("Verify the IR after every pass")};
  cl::opt<Output> emit{
      "emit", cl::cat(category), cl::init(Output::Module),
      cl::desc("What to write"),
      cl::values(
          clEnumValN(Output::Bytecode, "bytecode", "The input, verified"),
          clEnumValN(Output::Kernels, "kernels", "Fused kernels"),
          clEnumValN(Output::Loops, "loops", "Loops over vectors"),
          clEnumValN(Output::LLVM, "llvm", "LLVM IR"),
          clEnumValN(Output::Assembly, "asm", "Assembly"),
          clEnumValN(Output::Module, "module", "A .loom file"))};
};

Status report(Status status, const Twine &message) {
  llvm::errs() << "error: " << message << "\n";
  return status;
}

LogicalResult setStrides(func::FuncOp function, StringRef flag) {
  auto [position, list] = flag.split(':');
  unsigned argument = 0;
  if (position.getAsInteger(10, argument) ||
      argument >= function.getNumArguments())
    return failure();
  SmallVector<int64_t> strides;
  for (StringRef stride : llvm::split(list, ','))
    if (strides.push_back(ShapedType::kDynamic);
        stride != "?" && stride.getAsInteger(10, strides.back()))
      return failure();
  function.setArgAttr(argument, attr::kStrides,
                      DenseI64ArrayAttr::get(function.getContext(), strides));
  return success();
}

Status selectFunction(ModuleOp module, const Flags &flags) {
  if (flags.function.getNumOccurrences() == 0)
    return flags.strides.empty()
               ? kSuccess
               : report(kBadProgram, "--strides needs --function");
  auto chosen = module.lookupSymbol<func::FuncOp>(flags.function);
  if (!chosen || !chosen.isPublic())
    return report(kBadProgram, "no public function is named " + flags.function);
  for (auto function : module.getOps<func::FuncOp>())
    if (function != chosen)
      function.setPrivate();
  for (const std::string &flag : flags.strides)
    if (failed(setStrides(chosen, flag)))
      return report(kBadProgram, "cannot read --strides=" + flag);
  return kSuccess;
}

Status lower(ModuleOp module, const Flags &flags) {
  PipelineOptions options{flags.target,
                          flags.tiles.empty() ? flags.target : flags.tiles,
                          flags.reference};
  PassManager passes(module.getContext());
  passes.enableVerifier(flags.verifyEach);
  buildKernelStage(passes, options);
  if (flags.emit > Output::Kernels)
    buildLoopStage(passes, options);
  if (flags.emit > Output::Loops)
    buildLLVMStage(passes, options);
  return failed(applyPassManagerCLOptions(passes)) || failed(passes.run(module))
             ? kBadProgram
             : kSuccess;
}

Status write(ModuleOp module, const Target &target, Output output) {
  if (output <= Output::Loops) {
    module.print(llvm::outs(), OpPrintingFlags().elideLargeElementsAttrs());
    return kSuccess;
  }
  llvm::Expected<std::string> code =
      emitCode(module, target,
               output == Output::LLVM       ? CodeForm::LLVM
               : output == Output::Assembly ? CodeForm::Assembly
                                            : CodeForm::Object);
  if (code && output == Output::Module)
    code = linkSharedObject(*code);
  if (!code)
    return report(kInternalError, llvm::toString(code.takeError()));
  if (output == Output::Module)
    writeModuleFile(module, target, *code, llvm::outs());
  else
    llvm::outs() << *code;
  return kSuccess;
}

Status compile(MLIRContext &context, const Flags &flags) {
  for (StringRef name : {StringRef(flags.target), StringRef(flags.tiles)})
    if (!findTarget(name))
      return report(kBadProgram, "there is no target named " + name);
  // A file is mapped, and constants in bytecode then stay where they are.
  auto input = llvm::MemoryBuffer::getOpenFile(
      STDIN_FILENO, flags.sourceName,
      /*FileSize=*/-1, /*RequiresNullTerminator=*/true, /*IsVolatile=*/false,
      llvm::Align(64));
  if (!input)
    return report(kInternalError, input.getError().message());
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(*input), SMLoc());
  context.getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
    if (auto position =
            diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      llvm::errs() << position.getFilename().getValue() << ":"
                   << position.getLine() << ":" << position.getColumn() << ": ";
    report(kBadProgram, diagnostic.str());
  });

  ModuleOp module = parseSourceFile<ModuleOp>(sources, &context).release();
  if (!module)
    return kBadProgram;
  if (flags.emit == Output::Bytecode)
    return failed(writeBytecodeToFile(module, llvm::outs())) ? kInternalError
                                                             : kSuccess;
  if (Status status = selectFunction(module, flags))
    return status;
  if (Status status = lower(module, flags))
    return status;
  return write(module, *findTarget(flags.target), flags.emit);
}

} // namespace

int main(int argc, char **argv) {
  Flags flags;
  registerPassManagerCLOptions();
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv);

  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  Status status = compile(context, flags);
  llvm::outs().flush();
  // Freeing the IR would only keep the caller waiting.
  _exit(llvm::outs().has_error() ? kInternalError : status);
}
