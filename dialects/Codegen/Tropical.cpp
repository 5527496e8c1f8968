#include "dialects/Codegen/Tropical.h"

namespace mlir::loom {

bool isTropical(const Plan &plan, const Nest &nest, const Target &target) {
  ReduceOp op = nest.reductions[0];
  auto sum = op.getTerm().getDefiningOp<arith::AddFOp>();
  return plan.method == Method::Packed && !target.hasMinimum && sum &&
         nest.reductions.size() == 1 &&
         llvm::is_contained({Combiner::minimumf, Combiner::maximumf},
                            op.getCombiner()) &&
         storageOf(sum.getType()) == sum.getType() &&
         llvm::all_of(std::array{plan.lhs, plan.rhs}, [&](const Values &side) {
           return side.size() == 1 &&
                  llvm::is_contained(sum->getOperands(), side[0]);
         });
}

Expr isOrdinary(const Space &space, const Panels &panels, Axis own,
                Stretch range, Stretch depth) {
  Emitter &e = space.e;
  const Plan &plan = space.plan;
  if (!isTropical(plan, space.nest, space.target))
    return e.boolean(false);
  Type element = panels.storageOf(0),
       bits = e.getIntegerType(8 * bytesOf(element));
  VectorType type = VectorType::get(plan.lanes, element);
  bool isMinimum =
      ReduceOp(space.nest.reductions[0]).getCombiner() == Combiner::minimumf;
  // A row, or a tile of columns, is contiguous. What lies behind its last
  // element can only make the answer more cautious.
  int64_t width = own == kRow ? 1 : plan.columnStep;
  Values all =
      e.loop(range.begin, range.end, width,
             Value(e.integer(withElement(type, e.getI1Type()), 1)),
             [&](Expr position, ValueRange before) {
               Value first = panels.addressOf(0, position, e.i64(0));
               return e.loop(
                   0, depth.size() * width, plan.lanes, before,
                   [&](Expr i, ValueRange so) {
                     Expr x = load(e, type, advance(e, first, element, i));
                     // The infinity that never wins is common, and cannot meet
                     // its opposite.
                     Expr isFine = isMinimum ? x > -HUGE_VAL : x < HUGE_VAL;
                     return Values{
                         e(so[0]) & isFine &
                         unequal(e.bitcast(x, bits),
                                 llvm::minIntN(bits.getIntOrFloatBitWidth()))};
                   });
             });
  return e.fold<vector::ReductionOp>(vector::CombiningKind::AND, all[0]);
}

std::optional<Combiner> plainFormOf(ReduceOp op, const Target &target) {
  APFloat start(0.0);
  if (target.hasMinimum || storageOf(op.getType()) != op.getType() ||
      !matchPattern(op.getInit(), m_ConstantFloat(&start)) || start.isNaN())
    return std::nullopt;
  if (op.getCombiner() == Combiner::minnumf)
    return Combiner::minimumf;
  if (op.getCombiner() == Combiner::maxnumf)
    return Combiner::maximumf;
  return std::nullopt;
}

Value plainExtreme(Combiner combiner, Expr sum, Expr term) {
  return select(combiner == Combiner::minimumf ? term < sum : term > sum, term,
                sum);
}

} // namespace mlir::loom
