// What panels do for dot instructions: a lane holds several factors.
//
// The instruction for bfloat16 takes subnormal factors and sums for zero. So
// each strip and each tile of the panels is checked for numbers that could lead
// to those. Neither depends on the tasks, and so no result does.

#include "dialects/Codegen/Packing.h"

namespace mlir::loom {

// The bits of 2^-56. Numbers from there on are multiples of 2^-63, so their
// products and all sums of those are multiples of the least normal f32.
static constexpr int64_t kLeastOrdinary = (127 - 56) << 7;

// A factor in the low bits of an integer.
static Expr bitsOf(Expr factor) {
  Emitter &e = factor.builder();
  return isa<FloatType>(getElementTypeOrSelf(factor.type()))
             ? e.bitcast(factor, e.getI32Type()) >> 16
             : factor;
}

Value asDotOperand(const Space &space, Expr value, const Span &span) {
  Emitter &e = space.e;
  Expr narrow = e.resize(bitsOf(value),
                         e.getIntegerType(space.plan.dot->instruction->bits));
  return vector::BitCastOp::create(
      e, VectorType::get(space.plan.lanes, e.getI32Type()),
      select(span.mask(), narrow, 0));
}

// Positions from `end` of the depth on are zero.
Value Panels::readFactors(Evaluator &evaluator, const Point &at,
                          Expr end) const {
  Emitter &e = space.e;
  auto asFactor = [&](Expr packed) {
    return values[0] == space.plan.dot->flipped ? packed ^ flips() : packed;
  };
  if (at.along == kDepth)
    return asFactor(
        e(asDotOperand(space, evaluator.getVector(values[0], at), at.span)));

  int group = space.plan.group(), bits = 32 / group;
  Expr first = at.at[kDepth], packed = e.zero(at.span.typeOf(e.getI32Type()));
  for (int i = 0; i < group; ++i) {
    bool exists = i == 0 || space.divides(group, kDepth);
    Expr next = exists ? first + i : min(first + i, end - 1);
    Expr part = bitsOf(evaluator.getVector(values[0], at.with(kDepth, next))) &
                llvm::maxUIntN(bits);
    packed = packed | ((exists ? part : select(equal(next, first + i), part, 0))
                       << (i * bits));
  }
  return asFactor(packed);
}

// The operand of the rows, if it has the form of a panel: factors of the
// instruction's type, in whole vectors along the depth.
const Access *Panels::findPackedSource() const {
  const Plan &plan = space.plan;
  if (!plan.hasFloatDot() ||
      !space.divides(int64_t{plan.lanes} * plan.group(), kDepth))
    return nullptr;
  const Access *read =
      space.nest.sourceOf(values[0].getDefiningOp()->getOperand(0));
  if (!read || !read->element.isBF16() || !read->indirect.empty())
    return nullptr;
  Walk rows(space.nest, *read, plan.axes[kRow]),
      depth(space.nest, *read, plan.axes[kDepth]);
  return rows.isLinear() && depth.isLinear() && depth.stride() == 1 &&
                 rows.stride().constant().value_or(1) % plan.group() == 0
             ? read
             : nullptr;
}

Panels Panels::ofStrip(Value place, const Point &point, Stretch strip,
                       Stretch depth) const {
  Panels panels = at(place, strip.begin);
  const Access *read = findPackedSource();
  if (!read) {
    panels.pack(point, strip, depth);
    return panels;
  }
  panels.memory = Evaluator(space).addressOf(
      *read, point.with(kRow, strip.begin).with(kDepth, depth.begin));
  panels.steps =
      *Walk(space.nest, *read, space.plan.axes[kRow]).stride().constant() /
      space.plan.group();
  return panels;
}

// The sign bit of each factor in a vector.
Expr Panels::flips() const {
  Emitter &e = space.e;
  APInt sign = APInt::getSignMask(space.plan.dot->instruction->bits);
  return e.integer(VectorType::get(space.plan.lanes, e.getI32Type()),
                   APInt::getSplat(32, sign).getSExtValue());
}

// What is known of a vector of the columns lies in the step that pads its tile.
Value Panels::noteAddress(Expr position, int lane) const {
  return advance(space.e, addressOf(0, position, space.e.i64(steps - 1)),
                 storageOf(0), lane);
}

Value Panels::correction(Expr position, int lane) const {
  return load(space.e, flips().type(), noteAddress(position, lane));
}

// A flipped row adds the product of a flipped row of zeros too much.
void Panels::correct(Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  Type type = flips().type();
  e.loop(range.begin, range.end, plan.columnStep, [&](Expr column) {
    Values excess =
        e.loop(0, ceilDiv(depth.size(), plan.group()), 1,
               Values(plan.columnStep / plan.lanes, e.zero(type)),
               [&](Expr step, ValueRange sums) {
                 Values next;
                 for (auto [i, sum] : llvm::enumerate(sums)) {
                   std::array<Value, 2> factors = {
                       flips(), load(e, type,
                                     advance(e, addressOf(0, column, step),
                                             storageOf(0), i * plan.lanes))};
                   if (plan.dot->factors[0] != plan.dot->flipped)
                     std::swap(factors[0], factors[1]);
                   next.push_back(
                       DotOp::create(e, type, plan.dot->instruction->intrinsic,
                                     sum, factors[0], factors[1]));
                 }
                 return next;
               });
    for (auto [i, sum] : llvm::enumerate(excess))
      store(e, 0 - e(sum),
            noteAddress(column, static_cast<int>(i) * plan.lanes));
  });
}

// The magnitudes of bfloat16 are doubled, which drops the sign, and reduced by
// one, which makes zero the largest.
Expr Panels::noFactors() const {
  return space.e.integer(
      VectorType::get(int64_t{2} * space.plan.lanes, space.e.getI16Type()), -1);
}

static Expr smaller(Expr a, Expr b) {
  return a.builder().fold<arith::MinUIOp>(a, b);
}

static Expr areOrdinary(Expr smallest) {
  Emitter &e = smallest.builder();
  return e.fold<vector::ReductionOp>(vector::CombiningKind::OR,
                                     below(smallest, 2 * kLeastOrdinary - 1)) ^
         -1;
}

// Of `count` vectors from each of `firsts`, which begin `pitch` lanes apart.
Expr Panels::smallestOf(ValueRange firsts, Expr count, int64_t pitch) const {
  Emitter &e = space.e;
  Expr none = noFactors();
  return e(e.loop(0, count, 1, {none}, [&](Expr i, ValueRange so) {
    Expr least = none;
    for (Value first : firsts) {
      Expr x = load(e, none.type(), advance(e, first, storageOf(0), i * pitch));
      least = smaller(least, x + x - 1);
    }
    return Values{smaller(e(so[0]), least)};
  })[0]);
}

void Panels::noteSmallest(Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  e.loop(range.begin, range.end, plan.lanes, [&](Expr column) {
    store(e,
          smallestOf(vectorAddress(0, column, e.i64(0)),
                     ceilDiv(depth.size(), plan.group()), plan.columnStep),
          vectorAddress(0, column, e.i64(steps - 1)));
  });
}

Expr Panels::hasOrdinaryColumns(Expr position, int vectors) const {
  Expr least = noFactors();
  for (int i = 0; i < vectors; ++i)
    least = smaller(least, load(space.e, least.type(),
                                noteAddress(position, i * space.plan.lanes)));
  return areOrdinary(least);
}

Expr Panels::hasOrdinaryRows(Stretch range, Stretch depth) const {
  Emitter &e = space.e;
  int lanes = space.plan.lanes;
  Expr count = ceilDiv(depth.size(), lanes * space.plan.group());
  Values rows;
  for (int64_t i = 0; i < capacity; ++i)
    rows.push_back(addressOf(0, min(range.begin + i, range.end - 1), e.i64(0)));
  return areOrdinary(smallestOf(rows, count, lanes));
}

} // namespace mlir::loom
