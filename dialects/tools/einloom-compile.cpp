// Compiles MLIR on standard input to a module file on standard output. It is a
// process of its own, so that a crash in it spares the host.
// runtime/abi/compiler.h has its exit statuses.

#include "dialects/Derivatives/Transform.h"
#include "dialects/Emit/Compilation.h"
#include "dialects/Emit/EinsumSource.h"
#include "dialects/Emit/Hosted.h"
#include "dialects/Emit/Limits.h"
#include "dialects/Support/Signature.h"
#include "dialects/Support/Upstream.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::loom;
namespace cl = llvm::cl;

namespace {

using enum einloom::abi::CompilerStatus;
using Status = einloom::abi::CompilerStatus;

struct Flags {
  cl::OptionCategory category{"einloom-compile"};
  cl::list<std::string> targets{
      "target", cl::cat(category),
      cl::desc("An instruction set; may repeat (default: this CPU's)")};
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
  cl::opt<std::string> transform{
      "transform", cl::cat(category), cl::value_desc("passes"),
      cl::desc("Differentiate or batch the function, and write that")};
  cl::opt<bool> einsum{"einsum", cl::cat(category),
                       cl::desc("Read an einsum and its operands' types")};
  cl::opt<bool> progress{"progress", cl::cat(category),
                         cl::desc("Name each step on standard error")};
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
               ? kCompiled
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
  return kCompiled;
}

Status findTargets(const Flags &flags, SmallVector<const Target *> &targets) {
  if (!findTarget(flags.tiles))
    return report(kBadProgram, "there is no target named " + flags.tiles);
  for (const std::string &name : flags.targets) {
    const Target *target = findTarget(name);
    if (!target)
      return report(kBadProgram, "there is no target named " + name);
    if (!targets.empty() && target->triple != targets.front()->triple)
      return report(kBadProgram, "one module cannot have code for both " +
                                     targets.front()->name + " and " + name +
                                     ": compile a file for each");
    if (!llvm::is_contained(targets, target))
      targets.push_back(target);
  }
  if (targets.empty())
    targets.push_back(findTarget(""));
  return kCompiled;
}

Status compile(MLIRContext &context, const Flags &flags) {
  Compilation compilation{.targets = {},
                          .tiles = flags.tiles,
                          .output = flags.emit,
                          .reference = flags.reference,
                          .verifyEach = flags.verifyEach,
                          .showsProgress = flags.progress};
  if (Status status = findTargets(flags, compilation.targets))
    return status;
  // A file is mapped, and constants in bytecode then stay where they are.
  auto input = llvm::MemoryBuffer::getOpenFile(
      STDIN_FILENO, flags.sourceName,
      /*FileSize=*/-1, /*RequiresNullTerminator=*/true, /*IsVolatile=*/false,
      llvm::Align(64));
  if (input.getError() == std::errc::not_enough_memory)
    return report(kOutOfMemory, "the source does not fit memory");
  if (!input)
    return report(kInternalError, input.getError().message());
  llvm::MemoryBuffer &source = **input;
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(*input), SMLoc());
  context.getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
    if (auto position =
            diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      llvm::errs() << position.getFilename().getValue() << ":"
                   << position.getLine() << ":" << position.getColumn() << ": ";
    report(kBadProgram, diagnostic.str());
  });

  if (!flags.einsum && failed(checkBrackets(*sources, context)))
    return kBadProgram;
  ModuleOp module;
  if (!flags.einsum)
    module = parseSourceFile<ModuleOp>(sources, &context).release();
  else if (llvm::Error error =
               readEinsum(source.getBuffer(), context).moveInto(module))
    return report(kBadProgram, llvm::toString(std::move(error)));
  if (!module || failed(checkSize(module)))
    return kBadProgram;
  if (Status status = selectFunction(module, flags))
    return status;
  if (flags.transform.getNumOccurrences() != 0)
    return failed(loom::transform(module, flags.transform, llvm::outs()))
               ? kBadProgram
               : kCompiled;
  return compilation.run(module, source, llvm::outs());
}

} // namespace

int main(int argc, char **argv) {
  deferToHost();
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
  _exit(llvm::outs().has_error() ? kCannotWrite : status);
}
