#include "dialects/Support/Combiners.h"

namespace mlir::loom {

static bool isOnlyUsedBy(Value value, Operation *op) {
  return value.hasOneUse() && *value.user_begin() == op;
}

static std::optional<Accumulation> matchStep(Value next, Value accumulator) {
  Operation *op = next.getDefiningOp();
  if (!op || !isa<arith::ArithDialect>(op->getDialect()) || !next.hasOneUse() ||
      !isOnlyUsedBy(accumulator, op))
    return std::nullopt;
  std::optional<Combiner> combiner =
      symbolizeCombiner(op->getName().stripDialect());
  if (!combiner)
    return std::nullopt;
  return Accumulation{*combiner, op,
                      op->getOperand(op->getOperand(0) == accumulator ? 1 : 0)};
}

static SmallVector<Accumulation, 2> matchResult(linalg::GenericOp op,
                                                unsigned result) {
  Value next = op.getBody()->getTerminator()->getOperand(result);
  Value accumulator = op.getRegionOutputArgs()[result];
  if (std::optional<Accumulation> step = matchStep(next, accumulator))
    return {*step};

  auto pair = next.getDefiningOp<complex::CreateOp>();
  if (!pair || !next.hasOneUse() || !accumulator.hasNUses(2))
    return {};
  std::optional<Accumulation> real, imaginary;
  for (Operation *user : accumulator.getUsers()) {
    if (auto part = dyn_cast<complex::ReOp>(user))
      real = matchStep(pair.getReal(), part);
    if (auto part = dyn_cast<complex::ImOp>(user))
      imaginary = matchStep(pair.getImaginary(), part);
  }
  if (!real || !imaginary)
    return {};
  return {*real, *imaginary};
}

SmallVector<Accumulation, 2> matchAccumulation(linalg::GenericOp op,
                                               unsigned result) {
  // If each accumulator flows only into its own result, no term depends on one.
  for (unsigned other = 0; other < op.getNumDpsInits(); ++other)
    if (matchResult(op, other).empty())
      return {};
  return matchResult(op, result);
}

// Lets LLVM turn the products of `term` into fused multiply-adds. A complex
// product has two of them under a sum.
static void allowFusing(Value term, arith::FastMathFlagsAttr flags, int depth) {
  Operation *op = term.getDefiningOp();
  if (auto product = dyn_cast_or_null<arith::MulFOp>(op))
    product.setFastmath(product.getFastmath() | arith::FastMathFlags::contract);
  if (depth == 0 || !isa_and_nonnull<arith::AddFOp, arith::SubFOp>(op) ||
      !llvm::all_of(op->getOperands(), [](Value operand) {
        return operand.getDefiningOp<arith::MulFOp>();
      }))
    return;
  op->setAttr("fastmath", flags);
  for (Value operand : op->getOperands())
    allowFusing(operand, flags, depth - 1);
}

Value combine(Emitter &e, Combiner combiner, Value a, Value b) {
  if (isa<ComplexType>(a.getType()))
    return complex::AddOp::create(e, a, b);
  if (combiner == Combiner::addf) {
    auto flags = arith::FastMathFlagsAttr::get(e.getContext(),
                                               arith::FastMathFlags::contract);
    allowFusing(b, flags, /*depth=*/1);
    return arith::AddFOp::create(e, a, b, flags);
  }
  OperationState state(e.getLoc(),
                       ("arith." + stringifyCombiner(combiner)).str(), {a, b},
                       a.getType());
  return e.OpBuilder::create(state)->getResult(0);
}

Value combineLanes(Emitter &e, Combiner combiner, Value lanes) {
  auto type = dyn_cast<VectorType>(lanes.getType());
  if (!type)
    return lanes;
  for (int64_t half = type.getNumElements() / 2; half > 0; half /= 2) {
    auto part = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          e, lanes, lanes, llvm::to_vector(llvm::seq(first, first + half)));
    };
    lanes = combine(e, combiner, part(0), part(half));
  }
  return vector::ExtractOp::create(e, lanes, 0);
}

Value neutral(Emitter &e, Combiner combiner, Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  unsigned width = 64;
  if (auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type)))
    width = integer.getWidth();
  switch (combiner) {
  case Combiner::addf:
    return e.real(type, -0.0);
  case Combiner::mulf:
  case Combiner::muli:
    return e.integer(type, 1);
  case Combiner::minimumf:
    return e.real(type, infinity);
  case Combiner::maximumf:
    return e.real(type, -infinity);
  case Combiner::minnumf:
  case Combiner::maxnumf:
    return e.real(type, std::numeric_limits<double>::quiet_NaN());
  case Combiner::minsi:
    return e.integer(type, llvm::maxIntN(width));
  case Combiner::maxsi:
    return e.integer(type, llvm::minIntN(width));
  case Combiner::minui:
  case Combiner::andi:
    return e.integer(type, -1);
  case Combiner::addi:
  case Combiner::maxui:
  case Combiner::ori:
  case Combiner::xori:
    return e.integer(type, 0);
  }
  llvm_unreachable("unknown combiner");
}

Value startOf(Emitter &e, Combiner combiner, Type type) {
  return combiner == Combiner::addf ? e.zero(type) : neutral(e, combiner, type);
}

} // namespace mlir::loom
