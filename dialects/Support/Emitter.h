// Arithmetic and loops in IR, written as they would be in C++. Everything
// folds as it is built, so one piece of code serves static and dynamic sizes.
#ifndef EINLOOM_DIALECTS_SUPPORT_EMITTER_H
#define EINLOOM_DIALECTS_SUPPORT_EMITTER_H

#include "dialects/Support/Upstream.h"

namespace mlir::loom {

class Emitter;

/// A number in IR: an integer, index or float, or a vector of them. Integers
/// are signed; `/` and `%` need them not to be negative, and `>>` shifts in
/// zeros.
class Expr {
public:
  Expr() = default;
  Expr(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}

  operator Value() const { return value; }
  explicit operator bool() const { return static_cast<bool>(value); }
  Type type() const { return value.getType(); }
  Emitter &builder() const { return *emitter; }

  /// The value of an integer constant. A true condition is nonzero.
  std::optional<int64_t> constant() const { return getConstantIntValue(value); }
  bool is(int64_t number) const { return constant() == number; }

private:
  Emitter *emitter = nullptr;
  Value value;
};

/// An operand of arithmetic: an Expr, or a literal that takes the type of the
/// other operand.
class Operand {
public:
  Operand(Expr expr) : expr(expr) {}
  template <std::integral T>
  Operand(T literal) : literal(static_cast<int64_t>(literal)) {}
  Operand(double literal) : literal(literal) {}

  Expr like(const Operand &other) const;

private:
  Expr expr;
  std::variant<int64_t, double> literal;
};

Expr operator+(Operand a, Operand b);
Expr operator-(Operand a, Operand b);
Expr operator*(Operand a, Operand b);
Expr operator/(Operand a, Operand b);
Expr operator%(Operand a, Operand b);
Expr operator&(Operand a, Operand b);
Expr operator|(Operand a, Operand b);
Expr operator^(Operand a, Operand b);
Expr operator<<(Operand a, Operand b);
Expr operator>>(Operand a, Operand b);
Expr operator<(Operand a, Operand b);
Expr operator<=(Operand a, Operand b);
Expr operator>(Operand a, Operand b);
Expr operator>=(Operand a, Operand b);
Expr equal(Operand a, Operand b);
Expr unequal(Operand a, Operand b);
Expr min(Operand a, Operand b);
Expr max(Operand a, Operand b);
Expr select(Expr condition, Operand a, Operand b);
Expr ceilDiv(Expr a, Operand b);
Expr roundUp(Expr a, Operand b);
/// Whether `a` is in [0, limit).
Expr below(Expr a, Operand limit);

using Values = SmallVector<Value>;

class Emitter : public ImplicitLocOpBuilder {
public:
  Emitter(Location loc, const OpBuilder &builder)
      : ImplicitLocOpBuilder(loc, builder) {}
  /// Builds in front of `op`.
  explicit Emitter(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Expr operator()(Value value) { return {*this, value}; }

  template <typename Op, typename... Args>
  Expr fold(Args &&...args) {
    return {*this, createOrFold<Op>(plain(std::forward<Args>(args))...)};
  }

  /// A constant of a scalar or vector type.
  Expr constant(Type type, TypedAttr element);
  Expr integer(Type type, int64_t number);
  Expr real(Type type, double number);
  Expr zero(Type type);
  Expr i64(int64_t number) { return integer(getI64Type(), number); }
  Expr index(int64_t number) { return integer(getIndexType(), number); }
  Expr index(OpFoldResult size);
  Expr boolean(bool truth) { return integer(getI1Type(), truth); }

  /// Converts between integer and index elements of any width.
  Expr resize(Value value, Type element, bool isSigned = true);
  Expr toI64(Value value) { return resize(value, getI64Type()); }
  Expr toIndex(Value value) { return resize(value, getIndexType()); }
  Expr bitcast(Value value, Type element);

  /// The size of a dimension of a tensor or memref, as an index.
  Expr dim(Value array, int64_t dimension);
  SmallVector<OpFoldResult> shape(Value array);

  /// The product of `sizes`, or -1 if one is negative or it overflows.
  Expr product(ArrayRef<OpFoldResult> sizes);

  /// A loop that carries values. One that runs once is only its body.
  Values loop(Operand begin, Expr end, Operand step, ValueRange initial,
              function_ref<Values(Expr, ValueRange)> body);
  void loop(Operand begin, Expr end, Operand step,
            function_ref<void(Expr)> body);
  /// Applies `body` while `condition` holds.
  Values loopWhile(ValueRange initial, function_ref<Expr(ValueRange)> condition,
                   function_ref<Values(ValueRange)> body);

  /// Branches. A constant condition builds only the side that is taken.
  Values choose(Expr condition, function_ref<Values()> then,
                function_ref<Values()> otherwise);
  void when(Expr condition, function_ref<void()> then,
            function_ref<void()> otherwise = nullptr);

private:
  // Builders that take a range of values would need two conversions.
  template <typename T>
  static decltype(auto) plain(T &&argument) {
    if constexpr (std::is_same_v<std::decay_t<T>, Expr>)
      return static_cast<Value>(argument);
    else
      return std::forward<T>(argument);
  }
};

/// `type` with its scalar replaced by `element`.
Type withElement(Type type, Type element);

} // namespace mlir::loom

#endif
