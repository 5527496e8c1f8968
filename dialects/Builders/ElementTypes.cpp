// Maps and promotes element types, from the one table that lists them.

#include "dialects/Builders/ElementTypes.h"

#include "dialects/Builders/Errors.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using einloom::abi::Kind;

namespace einloom {

llvm::Expected<DType> parseDType(StringRef name) {
  if (DType type = abi::findElementType(name))
    return type;
  return typeError("unsupported element type '" + name + "'");
}

Type toMLIRType(MLIRContext *context, DType type) {
  return parseType(type->mlir, context);
}

/// The narrowest type of `kind` with at least `bits` bits, or null.
static DType findNarrowest(Kind kind, int bits) {
  for (const abi::ElementType &type : abi::kElementTypes)
    if (type.kind == kind && type.bits >= bits)
      return &type;
  return nullptr;
}

DType toDType(Type type) {
  if (type.isIndex())
    return abi::findElementType("int64");
  bool isUnsigned = type.isUnsignedInteger();
  if (type.isInteger())
    type = IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
  for (const abi::ElementType &entry : abi::kElementTypes)
    if ((entry.kind == Kind::Unsigned) == isUnsigned &&
        toMLIRType(type.getContext(), &entry) == type)
      return &entry;
  return nullptr;
}

/// The narrowest type of `kind` that holds each of `types` of that kind, or
/// null if there are none.
static DType promoteKind(ArrayRef<DType> types, Kind kind) {
  DType widest = nullptr;
  for (DType type : types)
    if (type->kind == kind && (!widest || type->bits > widest->bits))
      widest = type;
  for (DType type : types)
    if (type->kind == kind && type != widest && type->bits == widest->bits)
      return findNarrowest(kind, 2 * widest->bits);
  return widest;
}

static DType promoteIntegers(ArrayRef<DType> types) {
  DType withSign = promoteKind(types, Kind::Signed);
  DType withoutSign = promoteKind(types, Kind::Unsigned);
  if (!withSign || !withoutSign)
    return withSign ? withSign : withoutSign;
  DType both = findNarrowest(
      Kind::Signed, std::max<int>(withSign->bits, 2 * withoutSign->bits));
  return both ? both : abi::findElementType("float64");
}

DType promote(ArrayRef<DType> types) {
  DType real = promoteKind(types, Kind::Float);
  if (!real)
    real = promoteIntegers(types);
  DType complex = promoteKind(types, Kind::Complex);
  if (!complex)
    return real ? real : abi::findElementType("bool");
  // A part of a complex64 holds floats of 32 bits and integers of 16.
  bool needsDouble = real && real->bits > (real->isInteger() ? 16 : 32);
  return needsDouble ? abi::findElementType("complex128") : complex;
}

DType getAccumulatorType(DType result) {
  DType float32 = abi::findElementType("float32");
  bool isNarrow = result->kind == Kind::Float && result->bits < float32->bits;
  return isNarrow ? float32 : result;
}

} // namespace einloom
