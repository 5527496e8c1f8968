#include "dialects/Emit/Limits.h"

#include "dialects/Support/Upstream.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::loom {
namespace {

// Twice what `einloom.ir` builds, and a small part of what fits the stack.
constexpr int kMaxBrackets = 256;

// A transformer has about a thousand for each layer.
constexpr int64_t kMaxOps = 1'000'000;

// A model that takes its weights as arguments has about ten for each layer, or
// a few hundred if the layer is a mixture of experts.
constexpr size_t kMaxOperands = 32768;

// The end of the string literal or comment that starts at `at`, or else `at`.
size_t skipText(StringRef text, size_t at) {
  if (text.substr(at).starts_with("//"))
    return std::min(text.find_first_of("\r\n", at), text.size());
  if (text[at] != '"')
    return at;
  for (++at; at < text.size() && text[at] != '"' && text[at] != '\n'; ++at)
    at += text[at] == '\\';
  return at;
}

} // namespace

LogicalResult checkBrackets(llvm::SourceMgr &sources, MLIRContext &context) {
  llvm::MemoryBufferRef file = *sources.getMemoryBuffer(1);
  StringRef text = isBytecode(file) ? "" : file.getBuffer();
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (StringRef pair = text.substr(at, 2);
        pair == "->" || pair == ">=" || pair == "<=")
      ++at;
    else if (StringRef("([{<").contains(text[at]))
      ++depth;
    else if (StringRef(")]}>").contains(text[at]))
      --depth;
    else
      at = skipText(text, at);
    if (depth > kMaxBrackets) {
      auto [line, column] =
          sources.getLineAndColumn(SMLoc::getFromPointer(text.data() + at));
      return emitError(FileLineColLoc::get(&context, file.getBufferIdentifier(),
                                           line, column))
             << "the text nests brackets more than " << kMaxBrackets << " deep";
    }
  }
  return success();
}

LogicalResult checkSize(ModuleOp module) {
  const CallGraph graph(module);
  SymbolTableCollection symbols;
  DenseMap<const CallGraphNode *, int64_t> lengths;
  // Callees come first. Recursion is not inlined, and finds no length here.
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group)
    for (const CallGraphNode *node : *group) {
      auto function = dyn_cast_if_present<func::FuncOp>(
          node->isExternal() ? nullptr
                             : node->getCallableRegion()->getParentOp());
      if (!function)
        continue;
      size_t operands = function.getNumArguments() + function.getNumResults();
      if (operands > kMaxOperands)
        return function.emitError()
               << function.getName() << " has " << operands
               << " arguments and results, but the limit is " << kMaxOperands;
      int64_t length = 0;
      function.walk([&](Operation *op) {
        ++length;
        if (auto call = dyn_cast<CallOpInterface>(op))
          length += lengths.lookup(graph.resolveCallable(call, symbols));
      });
      if (length > kMaxOps)
        return function.emitError()
               << function.getName() << " has " << length
               << " ops with those that it calls, but the limit is " << kMaxOps;
      if (!group.hasCycle())
        lengths[node] = length;
    }
  return success();
}

} // namespace mlir::loom
