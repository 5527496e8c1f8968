#include "dialects/Support/Emitter.h"

namespace mlir::loom {

using arith::CmpFPredicate;
using arith::CmpIPredicate;

Expr Operand::like(const Operand &other) const {
  if (expr)
    return expr;
  Emitter &e = other.expr.builder();
  if (const auto *number = std::get_if<int64_t>(&literal))
    return e.integer(other.expr.type(), *number);
  return e.real(other.expr.type(), std::get<double>(literal));
}

static bool isFloat(Expr x) {
  return isa<FloatType>(getElementTypeOrSelf(x.type()));
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Expr binary(Operand a, Operand b) {
  Expr x = a.like(b), y = b.like(a);
  return isFloat(x) ? x.builder().fold<FloatOp>(x, y)
                    : x.builder().fold<IntegerOp>(x, y);
}

// The commonest operations, which are done here if both operands are known.
template <typename IntegerOp, typename FloatOp, typename Wrapping>
static Expr ring(Operand a, Operand b) {
  Expr x = a.like(b), y = b.like(a);
  std::optional<uint64_t> p = x.constant(), q = y.constant();
  if (!p || !q)
    return binary<IntegerOp, FloatOp>(x, y);
  return x.builder().integer(x.type(),
                             static_cast<int64_t>(Wrapping()(*p, *q)));
}

static Expr compare(CmpIPredicate integers, CmpFPredicate floats, Operand a,
                    Operand b) {
  Expr x = a.like(b), y = b.like(a);
  if (APInt p, q; !isa<ShapedType>(x.type()) &&
                  matchPattern(Value(x), m_ConstantInt(&p)) &&
                  matchPattern(Value(y), m_ConstantInt(&q)))
    return x.builder().boolean(arith::applyCmpPredicate(integers, p, q));
  return isFloat(x) ? x.builder().fold<arith::CmpFOp>(floats, x, y)
                    : x.builder().fold<arith::CmpIOp>(integers, x, y);
}

// clang-format off
Expr operator+(Operand a, Operand b) { return ring<arith::AddIOp, arith::AddFOp, std::plus<>>(a, b); }
Expr operator-(Operand a, Operand b) { return ring<arith::SubIOp, arith::SubFOp, std::minus<>>(a, b); }
Expr operator*(Operand a, Operand b) { return ring<arith::MulIOp, arith::MulFOp, std::multiplies<>>(a, b); }
Expr operator&(Operand a, Operand b) { return binary<arith::AndIOp>(a, b); }
Expr operator|(Operand a, Operand b) { return binary<arith::OrIOp>(a, b); }
Expr operator^(Operand a, Operand b) { return binary<arith::XOrIOp>(a, b); }
Expr operator<<(Operand a, Operand b) { return binary<arith::ShLIOp>(a, b); }
Expr operator>>(Operand a, Operand b) { return binary<arith::ShRUIOp>(a, b); }
Expr min(Operand a, Operand b) { return binary<arith::MinSIOp, arith::MinimumFOp>(a, b); }
Expr max(Operand a, Operand b) { return binary<arith::MaxSIOp, arith::MaximumFOp>(a, b); }
Expr operator<(Operand a, Operand b) { return compare(CmpIPredicate::slt, CmpFPredicate::OLT, a, b); }
Expr operator<=(Operand a, Operand b) { return compare(CmpIPredicate::sle, CmpFPredicate::OLE, a, b); }
Expr operator>(Operand a, Operand b) { return compare(CmpIPredicate::sgt, CmpFPredicate::OGT, a, b); }
Expr operator>=(Operand a, Operand b) { return compare(CmpIPredicate::sge, CmpFPredicate::OGE, a, b); }
Expr equal(Operand a, Operand b) { return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, a, b); }
Expr unequal(Operand a, Operand b) { return compare(CmpIPredicate::ne, CmpFPredicate::UNE, a, b); }
// clang-format on

// LLVM's strength reduction looks through an unsigned division by a variable,
// and then will not hoist anything built from it out of the innermost loop. So
// only a division by a constant, which is cheaper that way, is unsigned.
Expr operator/(Operand a, Operand b) {
  return b.like(a).constant() ? binary<arith::DivUIOp>(a, b)
                              : binary<arith::DivSIOp, arith::DivFOp>(a, b);
}

Expr operator%(Operand a, Operand b) {
  return b.like(a).constant() ? binary<arith::RemUIOp>(a, b)
                              : binary<arith::RemSIOp>(a, b);
}

Expr below(Expr a, Operand limit) {
  return a.builder().fold<arith::CmpIOp>(CmpIPredicate::ult, a, limit.like(a));
}

Expr select(Expr condition, Operand a, Operand b) {
  return condition.builder().fold<arith::SelectOp>(condition, a.like(b),
                                                   b.like(a));
}

Expr ceilDiv(Expr a, Operand b) { return (a + (b.like(a) - 1)) / b; }
Expr roundUp(Expr a, Operand b) { return ceilDiv(a, b) * b; }

Type withElement(Type type, Type element) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    return shaped.clone(element);
  return element;
}

// Folding leaves a constant behind for each step of a sum over static sizes.
// Made anew each time, they would be four fifths of a generated kernel.
static Value recentConstant(OpBuilder &b, Attribute value) {
  constexpr int kReach = 24;
  Block::iterator op = b.getInsertionPoint();
  for (int i = 0; i < kReach && op != b.getInsertionBlock()->begin(); ++i)
    if (auto constant = dyn_cast<arith::ConstantOp>(*--op);
        constant && constant.getValue() == value)
      return constant;
  return {};
}

Expr Emitter::constant(Type type, TypedAttr element) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    element = DenseElementsAttr::get(shaped, Attribute(element));
  Value earlier = recentConstant(*this, element);
  return (*this)(earlier ? earlier : arith::ConstantOp::create(*this, element));
}

Expr Emitter::integer(Type type, int64_t number) {
  Type element = getElementTypeOrSelf(type);
  if (isa<FloatType>(element))
    return real(type, static_cast<double>(number));
  unsigned width = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  APInt bits = APInt(64, number, /*isSigned=*/true).sextOrTrunc(width);
  return constant(type, getIntegerAttr(element, bits));
}

Expr Emitter::real(Type type, double number) {
  return constant(type, getFloatAttr(getElementTypeOrSelf(type), number));
}

Expr Emitter::zero(Type type) {
  auto complexType = dyn_cast<ComplexType>(type);
  if (!complexType)
    return integer(type, 0);
  Value part = zero(complexType.getElementType());
  return fold<complex::CreateOp>(type, part, part);
}

Expr Emitter::index(OpFoldResult size) {
  auto value = dyn_cast<Value>(size);
  return value ? (*this)(value) : index(*getConstantIntValue(size));
}

Expr Emitter::resize(Value value, Type element, bool isSigned) {
  Type from = getElementTypeOrSelf(value);
  Type type = withElement(value.getType(), element);
  if (from == element)
    return (*this)(value);
  if (from.isIndex() || element.isIndex())
    return isSigned ? fold<arith::IndexCastOp>(type, value)
                    : fold<arith::IndexCastUIOp>(type, value);
  if (from.getIntOrFloatBitWidth() > element.getIntOrFloatBitWidth())
    return fold<arith::TruncIOp>(type, value);
  return isSigned ? fold<arith::ExtSIOp>(type, value)
                  : fold<arith::ExtUIOp>(type, value);
}

Expr Emitter::bitcast(Value value, Type element) {
  return fold<arith::BitcastOp>(withElement(value.getType(), element), value);
}

Expr Emitter::dim(Value array, int64_t dimension) {
  if (auto type = cast<ShapedType>(array.getType());
      !type.isDynamicDim(dimension))
    return index(type.getDimSize(dimension));
  if (isa<TensorType>(array.getType()))
    return fold<tensor::DimOp>(array, dimension);
  return fold<memref::DimOp>(array, dimension);
}

SmallVector<OpFoldResult> Emitter::shape(Value array) {
  if (isa<TensorType>(array.getType()))
    return tensor::getMixedSizes(*this, getLoc(), array);
  return memref::getMixedSizes(*this, getLoc(), array);
}

Expr Emitter::product(ArrayRef<OpFoldResult> sizes) {
  Expr total = index(1), fits = boolean(true), signs = index(0),
       isEmpty = boolean(false);
  for (OpFoldResult size : sizes) {
    Expr factor = index(size);
    Values parts;
    createOrFold<arith::MulUIExtendedOp>(parts, Value(toI64(total)),
                                         Value(toI64(factor)));
    total = total * factor;
    fits = fits & equal((*this)(parts[1]), 0) & (total >= 0);
    signs = signs | factor;
    isEmpty = isEmpty | equal(factor, 0);
  }
  return select((fits | isEmpty) & (signs >= 0), total, -1);
}

Values Emitter::loop(Operand begin, Expr end, Operand step, ValueRange initial,
                     function_ref<Values(Expr, ValueRange)> body) {
  Expr first = begin.like(end), stride = step.like(end);
  if (std::optional<int64_t> length = (end - first).constant()) {
    if (*length <= 0)
      return initial;
    if (length <= stride.constant())
      return body(first, initial);
  }
  auto op = scf::ForOp::create(*this, first, end, stride, initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(
      *this, body((*this)(op.getInductionVar()), op.getRegionIterArgs()));
  return op.getResults();
}

void Emitter::loop(Operand begin, Expr end, Operand step,
                   function_ref<void(Expr)> body) {
  loop(begin, end, step, {}, [&](Expr i, ValueRange) {
    body(i);
    return Values();
  });
}

Values Emitter::loopWhile(ValueRange initial,
                          function_ref<Expr(ValueRange)> condition,
                          function_ref<Values(ValueRange)> body) {
  auto op = scf::WhileOp::create(*this, initial.getTypes(), initial);
  SmallVector<Location> locs(initial.size(), getLoc());
  InsertionGuard guard(*this);
  ValueRange state = createBlock(&op.getBefore(), {}, op.getResultTypes(), locs)
                         ->getArguments();
  scf::ConditionOp::create(*this, condition(state), state);
  state = createBlock(&op.getAfter(), {}, op.getResultTypes(), locs)
              ->getArguments();
  scf::YieldOp::create(*this, body(state));
  return op.getResults();
}

Values Emitter::choose(Expr condition, function_ref<Values()> then,
                       function_ref<Values()> otherwise) {
  if (condition.constant())
    return condition.is(0) ? otherwise() : then();
  // The result types are known only once a side has been built.
  auto build = [&](Region &region, function_ref<Values()> side) {
    InsertionGuard guard(*this);
    createBlock(&region);
    return scf::YieldOp::create(*this, side());
  };
  auto draft = scf::IfOp::create(*this, TypeRange(), condition, false, false);
  scf::YieldOp yield = build(draft.getThenRegion(), then);
  build(draft.getElseRegion(), otherwise);
  auto op = scf::IfOp::create(*this, yield.getOperandTypes(), condition, false,
                              false);
  op.getThenRegion().takeBody(draft.getThenRegion());
  op.getElseRegion().takeBody(draft.getElseRegion());
  draft.erase();
  return op.getResults();
}

void Emitter::when(Expr condition, function_ref<void()> then,
                   function_ref<void()> otherwise) {
  auto side = [](function_ref<void()> body) {
    return [body] {
      if (body)
        body();
      return Values();
    };
  };
  choose(condition, side(then), side(otherwise));
}

} // namespace mlir::loom
