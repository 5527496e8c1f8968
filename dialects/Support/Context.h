// Reading the runtime's LoomContext from generated code.
#ifndef EINLOOM_DIALECTS_SUPPORT_CONTEXT_H
#define EINLOOM_DIALECTS_SUPPORT_CONTEXT_H

#include "dialects/Loom/Loom.h"
#include "dialects/Support/Emitter.h"
#include "runtime/abi/abi.h"

namespace mlir::loom {

/// The field at byte `offset` of the structure at `pointer`.
inline Value loadField(Emitter &e, Type type, Value pointer, size_t offset) {
  Value address =
      LLVM::GEPOp::create(e, pointer.getType(), e.getI8Type(), pointer,
                          ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(offset)});
  return LLVM::LoadOp::create(e, type, address);
}

inline Value threadContext(Emitter &e) {
  return ContextOp::create(e, LLVM::LLVMPointerType::get(e.getContext()));
}

/// Calls the callback at byte `offset` of the context. Without a `result` type
/// it returns nothing.
inline Value callBack(Emitter &e, size_t offset, Type result,
                      ValueRange arguments) {
  Value context = threadContext(e);
  Values operands{loadField(e, context.getType(), context, offset), context};
  llvm::append_range(operands, arguments);
  auto type = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(e.getContext()),
      llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  auto call = LLVM::CallOp::create(e, type, operands);
  return result ? call.getResult() : Value();
}

} // namespace mlir::loom

#endif
