// The checks that come before upstream's own.

#include "dialects/Builders/CheckedOps.h"

#include "dialects/Builders/Errors.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Bytecode/Encoding.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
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

/// Bytecode cannot express a reference to what is out of scope, such as the
/// result of an op that was never inserted.
static LogicalResult verifyScopes(Operation *root) {
  WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    for (Block *successor : op->getSuccessors())
      if (op == root || successor->getParent() != op->getParentRegion())
        return op->emitOpError("branches to a block outside its parent op");
    for (OpOperand &operand : op->getOpOperands()) {
      Region *scope = operand.get().getParentRegion();
      if (op != root && !(scope && scope->isAncestor(op->getParentRegion())))
        return op->emitOpError("operand #")
               << operand.getOperandNumber()
               << " is not defined in a region that holds this use";
    }
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

static OwningOpRef<ModuleOp> isolate(Operation *root) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(root->getLoc());
  auto b = ImplicitLocOpBuilder::atBlockEnd(root->getLoc(), module->getBody());
  IRMapping standIns;
  root->walk([&](Operation *op) {
    for (Value value : op->getOperands()) {
      bool isInside = op != root &&
                      root->isAncestor(value.getParentRegion()->getParentOp());
      if (!isInside && !standIns.contains(value))
        standIns.map(value, UnrealizedConversionCastOp::create(
                                b, value.getType(), ValueRange())
                                .getResult(0));
    }
  });
  b.clone(*root, standIns);
  return module;
}

llvm::Error writeUnverified(Operation *op, raw_ostream &stream,
                            bool withResourceData) {
  ErrorLog log(op->getContext());
  if (failed(verifyScopes(op)))
    return valueError(log.str());
  OwningOpRef<ModuleOp> copy;
  if (!isa<ModuleOp>(op) || op->getParentOp() || op->getNumOperands() > 0)
    copy = isolate(op);

  // The writer of later versions assumes that mandatory attributes are there,
  // and that each user of a value is in the module.
  BytecodeWriterConfig config;
  config.setDesiredBytecodeVersion(bytecode::kUseListOrdering - 1);
  config.setElideResourceDataFlag(!withResourceData);
  if (failed(writeBytecodeToFile(copy ? *copy : op, stream, config)))
    return valueError("the op cannot be written as bytecode: " + log.str());
  return llvm::Error::success();
}

} // namespace einloom
