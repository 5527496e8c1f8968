// The `loom` dialect. LoomOps.td describes its ops.
#ifndef EINLOOM_DIALECTS_LOOM_LOOM_H
#define EINLOOM_DIALECTS_LOOM_LOOM_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/Loom/LoomDialect.h.inc"
#include "dialects/Loom/LoomEnums.h.inc"

#define GET_OP_CLASSES
#include "dialects/Loom/LoomOps.h.inc"

#endif
