// The checks that come before upstream's own.

#include "dialects/Builders/CheckedOps.h"

#include "dialects/Builders/Errors.h"

#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

using namespace mlir;

namespace einloom {

ErrorLog::ErrorLog(MLIRContext *context)
    : handler(context, [this](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
          return;
        llvm::raw_string_ostream os(text);
        os << (text.empty() ? "" : "\n");
        if (auto loc =
                diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
          os << loc.getFilename().strref() << ':' << loc.getLine() << ':'
             << loc.getColumn() << ": error: ";
        os << diagnostic;
      }) {}

llvm::Error checkAttributes(OperationName name, Location loc,
                            NamedAttrList attributes) {
  ErrorLog log(loc.getContext());
  if (failed(name.verifyInherentAttrs(
          attributes, [&] { return emitError(loc) << name << ": "; })))
    return typeError(log.str());
  return llvm::Error::success();
}

llvm::Error inferResultTypes(OperationState &state) {
  auto *inference = state.name.getInterface<InferTypeOpInterface>();
  if (!inference)
    return llvm::Error::success();

  // Inference casts operand types and reads attributes without a check. ODS's
  // verifier has those checks, ahead of the ones on results, so it is run on a
  // stand-in whose results are placeholders.
  size_t count = state.name.hasTrait<OpTrait::NResults<2>::Impl>() ? 2 : 1;
  SmallVector<Type> placeholders(count, NoneType::get(state.getContext()));
  OwningOpRef<Operation *> probe = Operation::create(
      state.location, state.name, placeholders, state.operands,
      NamedAttrList(state.attributes), /*properties=*/nullptr, state.successors,
      state.regions.size());
  {
    ErrorLog log(state.getContext());
    (void)state.name.verifyInvariants(*probe);
    for (StringRef fault : {"operand #", "operand group", " operands, but",
                            "single operand", "zero operands", "attribute"})
      if (StringRef(log.str()).contains(fault))
        return typeError(log.str());
  }

  ErrorLog log(state.getContext());
  if (failed(inference->inferReturnTypes(
          state.getContext(), state.location, probe->getOperands(),
          probe->getRawDictionaryAttrs(), probe->getPropertiesStorage(),
          probe->getRegions(), state.types)) ||
      llvm::is_contained(state.types, Type()))
    return typeError(state.name.getStringRef() +
                     ": the result types cannot be inferred. " + log.str());
  return llvm::Error::success();
}

/// The dominance check assumes that a value is defined in a region around its
/// use, and not in an op that was never inserted.
static LogicalResult verifyScopes(Operation *root) {
  WalkResult result = root->walk([&](Operation *op) -> WalkResult {
    if (op == root)
      return WalkResult::advance();
    for (OpOperand &operand : op->getOpOperands()) {
      Region *scope = operand.get().getParentRegion();
      if (!scope || !scope->isAncestor(op->getParentRegion()))
        return op->emitOpError("operand #")
               << operand.getOperandNumber()
               << " is not defined in a region that holds this use";
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// An op's verifier may assume that the ops around it have passed theirs.
static LogicalResult verifyParents(Operation *op) {
  Operation *parent = op->getParentOp();
  return success(!parent ||
                 (succeeded(verifyParents(parent)) &&
                  succeeded(parent->getName().verifyInvariants(parent))));
}

llvm::Error verifyOp(Operation *op) {
  ErrorLog log(op->getContext());
  bool looksAround = op->hasTrait<OpTrait::IsTerminator>() ||
                     op->getName().getStringRef() == "linalg.index";
  if (failed(verifyScopes(op)) || (looksAround && failed(verifyParents(op))) ||
      failed(verify(op)))
    return valueError(log.str());
  return llvm::Error::success();
}

} // namespace einloom
