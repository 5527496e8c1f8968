#include "dialects/Codegen/Factors.h"

namespace mlir::loom {
namespace {

struct Interval {
  int64_t low, high;

  static Interval of(unsigned bits, bool isSigned) {
    if (isSigned)
      return {llvm::minIntN(bits), llvm::maxIntN(bits)};
    return {0, static_cast<int64_t>(llvm::maxUIntN(bits))};
  }
  bool fits(Interval other) const {
    return low >= other.low && high <= other.high;
  }
};

// Bounds on an integer of at most 32 bits, read as signed.
Interval rangeOf(Value value, int depth = 0) {
  constexpr int maxDepth = 4;
  Interval any = Interval::of(value.getType().getIntOrFloatBitWidth(), true);
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return {*number, *number};
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth)
    return any;
  if (isa<arith::ExtSIOp>(op))
    return rangeOf(op->getOperand(0), depth + 1);
  if (isa<arith::ExtUIOp>(op))
    return Interval::of(op->getOperand(0).getType().getIntOrFloatBitWidth(),
                        false);
  if (!isa<arith::AddIOp, arith::SubIOp>(op))
    return any;
  Interval a = rangeOf(op->getOperand(0), depth + 1);
  Interval b = rangeOf(op->getOperand(1), depth + 1);
  Interval result = isa<arith::AddIOp>(op)
                        ? Interval{a.low + b.low, a.high + b.high}
                        : Interval{a.low - b.high, a.high - b.low};
  return result.fits(any) ? result : any;
}

// Whether the lower half of an f32's bits is zero.
bool fitsBfloat(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(op))
    return false;
  Type source = op->getOperand(0).getType();
  return source.isBF16() || source.getIntOrFloatBitWidth() <= 8;
}

} // namespace

Values sideOf(const Nest &nest, LoopSet own, LoopSet other) {
  SetVector<Value> side;
  auto consider = [&](Value value) {
    if ((nest.loopsOf(value) & own) && !(nest.loopsOf(value) & other))
      side.insert(value);
  };
  llvm::for_each(nest.terms(), consider);
  for (Value value : nest.needs(nest.terms()))
    if ((nest.loopsOf(value) & own) && (nest.loopsOf(value) & other) &&
        !nest.sourceOf(value))
      llvm::for_each(value.getDefiningOp()->getOperands(), consider);
  return llvm::to_vector(side);
}

std::optional<DotProduct>
matchDotProduct(const Nest &nest, const Target &target, Value flippable) {
  if (nest.reductions.size() != 1)
    return std::nullopt;
  ReduceOp sum = nest.reductions[0];
  auto product = sum.getTerm().getDefiningOp<arith::MulIOp>();
  if (!product || sum.getCombiner() != Combiner::addi ||
      !sum.getType().isInteger(32))
    return std::nullopt;
  Value x = product.getLhs(), y = product.getRhs();
  auto match = [&](const DotInstruction &dot,
                   Value flipped) -> std::optional<DotProduct> {
    auto fits = [&](Value factor, bool isSigned) {
      return rangeOf(factor).fits(
          Interval::of(dot.bits, isSigned != (factor == flipped)));
    };
    for (std::array factors : {std::array{x, y}, std::array{y, x}})
      if (fits(factors[0], dot.lhsSigned) && fits(factors[1], dot.rhsSigned))
        return DotProduct{&dot, factors, flipped};
    return std::nullopt;
  };
  for (unsigned bits : {8, 16})
    for (Value flipped : {Value(), flippable})
      for (const DotInstruction &dot : target.dots)
        if (auto found = dot.bits == bits && !dot.isFloat ? match(dot, flipped)
                                                          : std::nullopt)
          return found;
  return std::nullopt;
}

std::optional<DotProduct> matchFloatDot(const Nest &nest,
                                        const Target &target) {
  ReduceOp sum = nest.reductions[0];
  auto product = sum.getTerm().getDefiningOp<arith::MulFOp>();
  const auto *dot = llvm::find_if(
      target.dots, [](const DotInstruction &each) { return each.isFloat; });
  if (dot == target.dots.end() || nest.reductions.size() != 1 || !product ||
      sum.getCombiner() != Combiner::addf || !sum.getType().isF32() ||
      !llvm::all_of(product->getOperands(), fitsBfloat))
    return std::nullopt;
  return DotProduct{dot, {product.getLhs(), product.getRhs()}, nullptr};
}

} // namespace mlir::loom
