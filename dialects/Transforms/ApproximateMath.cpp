// Expands transcendental functions to arithmetic, where LLVM would call the C
// library for each element. Scalars get the same operations as vectors, so an
// element's bits do not depend on where in a loop it falls.
//
//   math.exp %x : vector<8xf32>  =>  2^n * polynomial(%x - n * log(2))

#include "dialects/Codegen/Transcendentals.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_APPROXIMATEMATHPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

using Function = Expr (Transcendentals::*)(Expr);

// Null for what is left to the C library.
Function findFunction(Operation *op, bool isF32, bool hasFma) {
  using T = Transcendentals;
  auto when = [](bool has, Function function) {
    return has ? function : nullptr;
  };
  return TypeSwitch<Operation *, Function>(op)
      .Case([](math::ExpOp) { return &T::exp; })
      .Case([](math::Exp2Op) { return &T::exp2; })
      .Case([](math::ExpM1Op) { return &T::expm1; })
      .Case([](math::SinhOp) { return &T::sinh; })
      .Case([](math::CoshOp) { return &T::cosh; })
      .Case([](math::TanhOp) { return &T::tanh; })
      .Case([](math::LogOp) { return &T::log; })
      .Case([](math::Log2Op) { return &T::log2; })
      .Case([](math::Log10Op) { return &T::log10; })
      .Case([](math::Log1pOp) { return &T::log1p; })
      .Case([](math::AsinhOp) { return &T::asinh; })
      .Case([](math::AcoshOp) { return &T::acosh; })
      .Case([](math::AtanhOp) { return &T::atanh; })
      .Case([&](math::SinOp) { return when(hasFma, &T::sin); })
      .Case([&](math::CosOp) { return when(hasFma, &T::cos); })
      .Case([&](math::TanOp) { return when(hasFma, &T::tan); })
      .Case([&](math::AsinOp) { return when(isF32, &T::asin); })
      .Case([&](math::AcosOp) { return when(isF32, &T::acos); })
      .Case([&](math::AtanOp) { return when(isF32, &T::atan); })
      .Case([&](math::ErfOp) { return when(isF32, &T::erf); })
      .Case([&](math::ErfcOp) { return when(isF32, &T::erfc); })
      .Case([&](math::CbrtOp) { return when(isF32, &T::cbrt); })
      .Default([](Operation *) { return nullptr; });
}

// The exponent of a power, if it is a constant.
std::optional<double> constantExponent(Operation *op) {
  if (!isa<math::PowFOp, math::FPowIOp>(op))
    return std::nullopt;
  if (APFloat real(0.0);
      matchPattern(op->getOperand(1), m_ConstantFloat(&real)))
    return real.convertToDouble();
  if (APInt whole; matchPattern(op->getOperand(1), m_ConstantInt(&whole)))
    return whole.signedRoundToDouble();
  return std::nullopt;
}

Values approximate(Emitter &e, Operation *op, const Target &target) {
  Expr x = e(op->getOperand(0));
  Type element = getElementTypeOrSelf(x.type());
  if (!element.isF32() && !element.isF64())
    return {};

  std::optional<double> exponent = constantExponent(op);
  if (exponent == 2)
    return {x * x};
  if (exponent == 3)
    return {x * x * x};
  if (exponent == -1)
    return {1 / x};

  Transcendentals functions(e, x.type(), target);
  if (Function function = findFunction(op, element.isF32(), target.hasFma))
    return {(functions.*function)(x)};
  if (isa<math::SincosOp>(op) && target.hasFma)
    return {functions.sin(x), functions.cos(x)};
  if (isa<math::PowFOp>(op) && element.isF32())
    return {functions.pow(x, e(op->getOperand(1)))};
  if (isa<math::Atan2Op>(op) && element.isF32())
    return {functions.atan2(x, e(op->getOperand(1)))};
  return {};
}

struct ApproximateMathPass
    : TargetedPass<impl::ApproximateMathPassBase<ApproximateMathPass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (Operation *op : collect(getOperation())) {
      if (!isa<math::MathDialect>(op->getDialect()))
        continue;
      Emitter e(op);
      if (Values results = approximate(e, op, description); !results.empty())
        replace(op, results);
    }
  }
};

} // namespace
} // namespace mlir::loom
