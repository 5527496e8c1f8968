// Gives integer arithmetic a value wherever upstream has a trap or poison, and
// turns loom.dot into the target's instruction or its exact equivalent.
//
//   x / 0 = 0     MIN / -1 = MIN     x << 64 = 0     fptosi(NaN) = 0

#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LEGALIZEINTEGERSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

unsigned widthOf(Value value) {
  Type element = getElementTypeOrSelf(value);
  return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
}

// Replaces the result of `op` by a function of it.
void amend(Emitter &e, Operation *op, function_ref<Expr(Expr)> function) {
  Value result = e.clone(*op)->getResult(0);
  replace(op, {function(e(result))});
}

void guardDivision(Emitter &e, Operation *op) {
  bool isSigned = !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op);
  Expr x = e(op->getOperand(0)), y = e(op->getOperand(1));
  Expr isZero = equal(y, 0), isMinusOne = isSigned ? equal(y, -1) : isZero;
  op->setOperand(1, select(isZero | isMinusOne, 1, y));
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return;
  amend(e, op, [&](Expr quotient) {
    return select(isZero, 0,
                  isSigned ? select(isMinusOne, 0 - x, quotient) : quotient);
  });
}

void guardShift(Emitter &e, Operation *op) {
  Expr amount = e(op->getOperand(1));
  unsigned last = widthOf(amount) - 1;
  Expr clamped = e.fold<arith::MinUIOp>(amount, e.integer(amount.type(), last));
  op->setOperand(1, clamped);
  if (!isa<arith::ShRSIOp>(op))
    amend(e, op, [&](Expr shifted) {
      return select(equal(amount, clamped), shifted, 0);
    });
}

void saturate(Emitter &e, Operation *op) {
  bool isSigned = isa<arith::FPToSIOp>(op);
  Type type = op->getResult(0).getType();
  unsigned width = widthOf(op->getResult(0));
  Expr x = e(op->getOperand(0));
  if (widthOf(x) < 32)
    x = e.fold<arith::ExtFOp>(withElement(x.type(), e.getF32Type()), x);
  double limit = std::ldexp(1.0, static_cast<int>(width - isSigned));
  Expr clamped =
      select(x > (isSigned ? -limit : 0.0), x, isSigned ? -limit : 0.0);
  if (isSigned)
    clamped = select(equal(x, x), clamped, 0.0);
  // Processors convert to signed integers of 32 bits or more.
  Type wide = withElement(type, e.getIntegerType(std::max(width, 32U)));
  Expr converted = isSigned || width < 32
                       ? e.fold<arith::FPToSIOp>(wide, clamped)
                       : e.fold<arith::FPToUIOp>(wide, clamped);
  Expr largest = e.integer(wide, isSigned ? llvm::maxIntN(width) : -1);
  replace(op, {e.resize(select(x >= limit, largest, converted),
                        getElementTypeOrSelf(type))});
}

// By squaring. A negative exponent gives the quotient 1 / x^-n, truncated.
void expandPower(Emitter &e, math::IPowIOp op) {
  Expr x = e(op.getLhs()), n = e(op.getRhs());
  Values state =
      e.loop(0, e.index(widthOf(x)), 1, {e.integer(x.type(), 1), x, n},
             [](Expr i, ValueRange state) -> Values {
               Emitter &e = i.builder();
               Expr power = e(state[0]), square = e(state[1]),
                    bits = e(state[2]);
               return {select(equal(bits & 1, 0), power, power * square),
                       square * square, bits >> 1};
             });
  Expr isUnit = equal(x, 1) | equal(x, -1);
  replace(op, {select((n >= 0) | isUnit, e(state[0]), 0)});
}

void lowerDot(Emitter &e, DotOp op, const Target &target) {
  const DotInstruction &dot = *findDot(op.getInstruction());
  VectorType type = op.getType();
  auto parts = [&](Value operand) -> Value {
    Type element = e.getIntegerType(dot.bits);
    return LLVM::BitcastOp::create(
        e,
        VectorType::get(type.getNumElements() * dot.group(),
                        dot.isFloat ? e.getBF16Type() : element),
        operand);
  };
  if (llvm::any_of(target.dots, [&](const DotInstruction &own) {
        return own.intrinsic == dot.intrinsic;
      })) {
    Values operands{parts(op.getLhs()), parts(op.getRhs())};
    if (dot.accumulates)
      operands.insert(operands.begin(), op.getSum());
    Expr result = e(LLVM::CallIntrinsicOp::create(
                        e, type, e.getStringAttr(dot.intrinsic), operands)
                        .getResult(0));
    return replace(op, {dot.accumulates ? result : e(op.getSum()) + result});
  }
  Expr sum = e(op.getSum());
  for (int i = 0; i < dot.group(); ++i) {
    auto part = [&](Value operand, bool isSigned) {
      if (dot.isFloat)
        return e.bitcast(e(operand) >> (i * dot.bits) << dot.bits,
                         e.getF32Type());
      Expr narrow =
          e.resize(e(operand) >> (i * dot.bits), e.getIntegerType(dot.bits));
      return e.resize(narrow, e.getI32Type(), isSigned);
    };
    sum = sum +
          part(op.getLhs(), dot.lhsSigned) * part(op.getRhs(), dot.rhsSigned);
  }
  replace(op, {sum});
}

struct LegalizeIntegersPass
    : TargetedPass<impl::LegalizeIntegersPassBase<LegalizeIntegersPass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (Operation *op : collect(getOperation())) {
      Emitter e(op);
      TypeSwitch<Operation *>(op)
          .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                arith::FloorDivSIOp, arith::CeilDivSIOp, arith::CeilDivUIOp>(
              [&](auto) { guardDivision(e, op); })
          .Case<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(
              [&](auto) { guardShift(e, op); })
          .Case<arith::FPToSIOp, arith::FPToUIOp>(
              [&](auto) { saturate(e, op); })
          .Case([&](math::IPowIOp power) { expandPower(e, power); })
          .Case([&](DotOp dot) { lowerDot(e, dot, description); });
    }
  }
};

} // namespace
} // namespace mlir::loom
