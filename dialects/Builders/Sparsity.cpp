#include "dialects/Builders/Sparsity.h"

#include "dialects/Loom/Loom.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace einloom {

static Attribute zeroOf(Type type) {
  Builder b(type.getContext());
  if (auto complexType = dyn_cast<ComplexType>(type))
    return b.getArrayAttr(
        SmallVector<Attribute>(2, zeroOf(complexType.getElementType())));
  return b.getZeroAttr(type);
}

static bool isZeroConstant(Attribute constant) {
  if (auto parts = dyn_cast_or_null<ArrayAttr>(constant))
    return llvm::all_of(parts, isZeroConstant);
  return constant && (matchPattern(constant, m_Zero()) ||
                      matchPattern(constant, m_AnyZeroFloat()));
}

// Upstream folds few of these for complex numbers or narrow floats.
static bool givesZeroForZeros(Operation *op) {
  return llvm::is_contained({"math", "complex"},
                            op->getName().getDialectNamespace()) &&
         llvm::is_contained(
             {"abs",   "absf", "add",   "angle",     "asin", "asinh", "atan",
              "atanh", "cbrt", "ceil",  "conj",      "erf",  "expm1", "floor",
              "log1p", "neg",  "round", "roundeven", "sign", "sin",   "sinh",
              "sqrt",  "sub",  "tan",   "tanh",      "trunc"},
             op->getName().stripDialect());
}

// Division by zero gives zero for integers.
static bool followsFirstOperand(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp,
             arith::RemSIOp, arith::RemUIOp, arith::ShLIOp, arith::ShRSIOp,
             arith::ShRUIOp>(op);
}

static Attribute fold(Operation *op, ArrayRef<Attribute> operands) {
  if (isa<complex::CreateOp>(op))
    return ArrayAttr::get(op->getContext(), operands);
  // A folder may change its op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.empty())
    return nullptr;
  for (auto [value, constant] : llvm::zip(op->getOperands(), operands))
    if (results[0] == OpFoldResult(value))
      return constant;
  return dyn_cast<Attribute>(results[0]);
}

bool isProduct(Operation *op) {
  return isa<arith::MulFOp, arith::MulIOp, arith::AndIOp, complex::MulOp>(op);
}

Zeros::Zeros(linalg::GenericOp op, ValueRange absent) {
  for (OpOperand *input : op.getDpsInputOperands())
    if (!isa<ShapedType>(input->get().getType()))
      facts[op.getMatchingBlockArgument(input)] = factOf(input->get());
  for (Value element : absent)
    facts[element] = {zeroOf(element.getType()), true};
  for (Operation &nested : op.getBody()->without_terminator())
    if (nested.getNumResults() == 1 && nested.getNumRegions() == 0 &&
        nested.getNumOperands() != 0 && !facts.contains(nested.getResult(0)))
      facts[nested.getResult(0)] = evaluate(&nested);
}

Zeros::Fact Zeros::factOf(Value value) const {
  Fact fact = facts.lookup(value);
  Operation *op = value.getDefiningOp();
  if (fact.constant || !op || matchPattern(value, m_Constant(&fact.constant)))
    return fact;
  // A literal that was cast outside the body.
  return !facts.contains(value) && op->getNumOperands() != 0 &&
                 isa<CastOpInterface, complex::CreateOp>(op)
             ? evaluate(op)
             : fact;
}

bool Zeros::isZero(Value value) const {
  return isZeroConstant(constantOf(value));
}

Zeros::Fact Zeros::evaluate(Operation *op) const {
  Type type = op->getResult(0).getType();
  if (isa<ShapedType>(type) || isa<loom::KeepOp>(op))
    return {};
  SmallVector<Fact> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value value) { return factOf(value); });
  SmallVector<Attribute> constants = llvm::map_to_vector(
      operands, [](const Fact &fact) { return fact.constant; });
  bool meetsAbsent =
      llvm::any_of(operands, [](const Fact &fact) { return fact.isAbsent; });
  auto known = [&](Attribute constant) {
    return Fact{constant, meetsAbsent && isZeroConstant(constant)};
  };

  if (isa<loom::StoredOp>(op))
    return known(BoolAttr::get(op->getContext(), !meetsAbsent));
  if (isa<arith::SelectOp>(op)) {
    if (constants[0])
      return known(constants[isZeroConstant(constants[0]) ? 2 : 1]);
    bool isZero = isZeroConstant(constants[1]) && isZeroConstant(constants[2]);
    return known(isZero ? zeroOf(type) : nullptr);
  }
  bool dividesZero = isa<complex::DivOp>(op) && operands[0].isAbsent &&
                     constants[1] && !isZeroConstant(constants[1]);
  if ((isProduct(op) && meetsAbsent) || dividesZero ||
      (followsFirstOperand(op) && operands[0].isAbsent) ||
      (givesZeroForZeros(op) && llvm::all_of(constants, isZeroConstant)))
    return known(zeroOf(type));
  if (llvm::is_contained(constants, nullptr))
    return {};
  return known(fold(op, constants));
}

bool keepsZeros(linalg::GenericOp op) {
  SmallVector<Value> absent;
  for (OpOperand &operand : op->getOpOperands())
    if (auto type = dyn_cast<RankedTensorType>(operand.get().getType());
        type && type.getEncoding())
      absent.push_back(op.getMatchingBlockArgument(&operand));
  Zeros zeros(op, absent);
  return !absent.empty() &&
         llvm::all_of(op.getBody()->getTerminator()->getOperands(),
                      [&](Value value) { return zeros.isZero(value); });
}

} // namespace einloom
