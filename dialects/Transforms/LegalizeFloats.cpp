// Makes floats narrower than f32 a matter of storage: arithmetic on them is
// done in f32, and conversions are a few integer operations that vectorise.
// LLVM would call a library for each element, and round twice from f64.
//
//   addf %a, %b : bf16  =>  encode(decode(%a) + decode(%b))

#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LEGALIZEFLOATSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

constexpr int kF32Mantissa = 23;
constexpr int kF32Bias = 127;
constexpr int64_t kF32Infinity = 0x7f800000, kF32QuietNan = 0x7fc00000;

bool isNarrow(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() < 32;
}

struct FloatFormat {
  explicit FloatFormat(Type type) {
    auto element = cast<FloatType>(getElementTypeOrSelf(type));
    const llvm::fltSemantics &semantics = element.getFloatSemantics();
    width = static_cast<int>(element.getWidth());
    mantissa = static_cast<int>(element.getFPMantissaWidth()) - 1;
    bias = 1 - APFloat::semanticsMinExponent(semantics);
    nan = APFloat::getQNaN(semantics).bitcastToAPInt().getSExtValue();
    overflow =
        APFloat::getLargest(semantics).bitcastToAPInt().getSExtValue() + 1;
  }

  int shift() const { return kF32Mantissa - mantissa; }
  int64_t rebias() const { return int64_t{kF32Bias - bias} << kF32Mantissa; }
  double smallest() const { return std::ldexp(1.0, 1 - bias - mantissa); }

  int width, mantissa, bias;
  int64_t nan;
  /// The code after the largest number: infinity, or NaN if there is none.
  int64_t overflow;
};

class Converter {
public:
  Converter(Operation *op, const Target &target) : e(op), target(target) {}

  // Any float as f32 or f64, exactly.
  Expr decode(Value value) {
    if (!isNarrow(value.getType()))
      return e(value);
    Type f32 = withElement(value.getType(), e.getF32Type());
    if (getElementTypeOrSelf(value).isF16() && target.convertsHalf)
      return e.fold<arith::ExtFOp>(f32, value);
    FloatFormat format(value.getType());
    Expr bits = e.resize(e.bitcast(value, e.getIntegerType(format.width)),
                         e.getI32Type(), /*isSigned=*/false);
    if (format.bias == kF32Bias)
      return asFloat(bits << format.shift());

    Expr code = bits & llvm::maxIntN(format.width);
    Expr normal = (code << format.shift()) + format.rebias();
    Expr tiny = asBits(e.fold<arith::SIToFPOp>(f32, code) * format.smallest());
    Expr magnitude =
        select(code < (1 << format.mantissa), tiny,
               select(code < format.overflow, normal, normal | kF32Infinity));
    return asFloat(magnitude | ((bits ^ code) << (32 - format.width)));
  }

  // An f32 or f64 as any float, rounded once to nearest even.
  Expr encode(Expr x, Type type) {
    if (x.type() == type)
      return x;
    if (getElementTypeOrSelf(type).isF64())
      return e.fold<arith::ExtFOp>(type, x);
    if (isNarrow(type) && getElementTypeOrSelf(x.type()).isF64())
      x = roundToOdd(x);
    Type element = getElementTypeOrSelf(type);
    if (element.isF32() || (element.isF16() && target.convertsHalf))
      return e(arith::TruncFOp::create(e, type, x));

    if (element.isBF16())
      return e.bitcast(upperHalf(roundToUpperHalf(x)), element);

    FloatFormat format(type);
    Expr bits = asBits(x), magnitude = bits & INT32_MAX;
    Expr isOdd = (magnitude >> format.shift()) & 1;
    int64_t belowHalf = (1 << (format.shift() - 1)) - 1;
    Expr code =
        (magnitude + (belowHalf - format.rebias()) + isOdd) >> format.shift();
    // Adding this leaves a subnormal's code in the low bits, rounded.
    Expr carrier =
        e.real(x.type(), std::ldexp(format.smallest(), kF32Mantissa));
    code = select(magnitude < format.rebias() + (1 << kF32Mantissa),
                  asBits(asFloat(magnitude) + carrier) - asBits(carrier),
                  min(code, format.overflow));
    code = select(magnitude > kF32Infinity, format.nan, code) |
           ((bits ^ magnitude) >> (32 - format.width));
    return e.bitcast(e.resize(code, e.getIntegerType(format.width)), element);
  }

  // An integer as an f32 or f64 that rounds to a narrow float as it does.
  Expr fromInteger(Operation *op) {
    Expr x = e(op->getOperand(0));
    bool isSigned = isa<arith::SIToFPOp>(op);
    unsigned width = getElementTypeOrSelf(x.type()).getIntOrFloatBitWidth();
    if (width > 53) {
      // Folds the 11 bits that f64 may lack into one sticky bit.
      x = e.resize(x, e.getI64Type(), isSigned);
      constexpr int64_t exact = int64_t{1} << 53, low = 0x7ff;
      Expr fits = isSigned ? below(x + exact, 2 * exact) : below(x, exact);
      x = select(fits, x, (x | ((x & low) + low)) & ~low);
    }
    Type type =
        withElement(x.type(), width > 24 ? e.getF64Type() : e.getF32Type());
    return isSigned ? e.fold<arith::SIToFPOp>(type, x)
                    : e.fold<arith::UIToFPOp>(type, x);
  }

  Values computeInF32(Operation *op) {
    Values operands;
    for (Value operand : op->getOperands())
      operands.push_back(decode(operand));
    SmallVector<Type> types(op->getResultTypes());
    for (Type &type : types)
      if (isNarrow(type))
        type = withElement(type, e.getF32Type());
    Values results(clone(e, op, types, operands)->getResults());
    for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
      result = encode(e(result), type);
    return results;
  }

private:
  Expr asBits(Value x) { return e.bitcast(x, e.getI32Type()); }
  Expr asFloat(Value x) { return e.bitcast(x, e.getF32Type()); }

  // A carry out of the fraction is the right exponent, and never reaches the
  // sign.
  Expr roundToUpperHalf(Expr x) {
    Expr bits = asBits(x);
    return select(e.fold<arith::CmpFOp>(arith::CmpFPredicate::UNO, x, x),
                  (bits & INT32_MIN) | kF32QuietNan,
                  bits + 0x7fff + ((bits >> 16) & 1));
  }

  // For a vector, one shuffle both shifts and narrows.
  Expr upperHalf(Expr words) {
    auto type = dyn_cast<VectorType>(words.type());
    if (!type)
      return e.resize(words >> 16, e.getI16Type());
    int64_t lanes = type.getNumElements();
    Value halves = vector::BitCastOp::create(
        e, VectorType::get(2 * lanes, e.getI16Type()), words);
    auto odd = llvm::map_to_vector(llvm::seq(lanes),
                                   [](int64_t lane) { return 2 * lane + 1; });
    return e(vector::ShuffleOp::create(e, halves, halves, odd));
  }

  // An inexact result gets an odd last bit, so it never looks like a tie.
  Expr roundToOdd(Expr x) {
    Expr nearest =
        e(arith::TruncFOp::create(e, withElement(x.type(), e.getF32Type()), x));
    Expr back = e.fold<math::AbsFOp>(e.fold<arith::ExtFOp>(x.type(), nearest));
    Expr magnitude = e.fold<math::AbsFOp>(x), bits = asBits(nearest);
    return asFloat(select(back > magnitude, (bits - 1) | 1,
                          select(back < magnitude, bits | 1, bits)));
  }

  Emitter e;
  const Target &target;
};

// vrangeps skips a NaN, so the lanes that have one are masked, and become NaN.
Value extremumByRange(Operation *op, VectorType type) {
  constexpr int kSignOfChosen = 4, kCurrentRounding = 4;
  Emitter e(op);
  Value a = op->getOperand(0), b = op->getOperand(1);
  Value mask = LLVM::BitcastOp::create(
      e, e.getIntegerType(type.getNumElements()),
      arith::CmpFOp::create(e, arith::CmpFPredicate::ORD, a, b));
  StringRef name = type.getElementType().isF32()
                       ? "llvm.x86.avx512.mask.range.ps.512"
                       : "llvm.x86.avx512.mask.range.pd.512";
  return LLVM::CallIntrinsicOp::create(
             e, type, e.getStringAttr(name),
             {a, b,
              e.integer(e.getI32Type(),
                        kSignOfChosen + isa<arith::MaximumFOp>(op)),
              e.real(type, std::numeric_limits<double>::quiet_NaN()), mask,
              e.integer(e.getI32Type(), kCurrentRounding)})
      .getResult(0);
}

// x86's minimum gives its second operand for a NaN or two zeros. Taken both
// ways round, the bits combine to the right answer sooner than LLVM's three
// blends.
void expandExtremum(Operation *op, const Target &target) {
  auto type = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!type || matchPattern(op->getOperand(1), m_Constant()))
    return;
  Type element = type.getElementType();
  if (target.hasRange &&
      type.getNumElements() * bytesOf(element) == target.vectorBytes)
    return replace(op, extremumByRange(op, type));
  Emitter e(op);
  Type bits = e.getIntegerType(element.getIntOrFloatBitWidth());
  Expr a = e(op->getOperand(0)), b = e(op->getOperand(1));
  auto pick = [&](Expr condition, Expr x, Expr y) {
    return e.bitcast(select(condition, x, y), bits);
  };
  Expr result =
      isa<arith::MinimumFOp>(op)
          ? pick(a < b, a, b) | pick(b < a, b, a)
          : (pick(a > b, a, b) & pick(b > a, b, a)) |
                e.resize(e.fold<arith::CmpFOp>(arith::CmpFPredicate::UNO, a, b),
                         bits);
  replace(op, {e.bitcast(result, element)});
}

struct LegalizeFloatsPass
    : TargetedPass<impl::LegalizeFloatsPassBase<LegalizeFloatsPass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    for (Operation *op : collect(getOperation())) {
      if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
          isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op) ||
          (llvm::none_of(op->getOperandTypes(), isNarrow) &&
           llvm::none_of(op->getResultTypes(), isNarrow)))
        continue;
      Converter converter(op, description);
      Type type = op->getResult(0).getType();
      if (isa<arith::ExtFOp, arith::TruncFOp>(op))
        replace(op,
                {converter.encode(converter.decode(op->getOperand(0)), type)});
      else if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
        replace(op, {converter.encode(converter.fromInteger(op), type)});
      else
        replace(op, converter.computeInF32(op));
    }
    for (Operation *op : collect(getOperation()))
      if (isa<arith::MinimumFOp, arith::MaximumFOp>(op) &&
          !description.hasMinimum)
        expandExtremum(op, description);
  }
};

} // namespace
} // namespace mlir::loom
