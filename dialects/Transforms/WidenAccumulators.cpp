// Moves reductions over narrow types into 32 bits. For floats that is the
// numeric rule: the sum is rounded once. For integers the low bits stay the
// same, and the products can use dot instructions.
//
//   sum(a * b : bf16)  =>  truncf(sum(extf(a) * extf(b) : f32))

#include "dialects/Support/Combiners.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_WIDENACCUMULATORSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

Value convert(Emitter &e, Value value, Type type, bool isSigned) {
  if (isa<IntegerType>(type))
    return e.resize(value, type, isSigned);
  if (type.isF32())
    return arith::ExtFOp::create(e, type, value);
  return arith::TruncFOp::create(e, type, value);
}

linalg::GenericOp convertAll(Emitter &e, Value tensor, Type element,
                             bool isSigned) {
  Value empty = tensor::EmptyOp::create(
      e, e.shape(tensor), element,
      cast<RankedTensorType>(tensor.getType()).getEncoding());
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  AffineMap identity = e.getMultiDimIdentityMap(rank);
  return linalg::GenericOp::create(
      e, empty.getType(), tensor, empty, ArrayRef{identity, identity},
      SmallVector(rank, utils::IteratorType::parallel),
      [&](OpBuilder &, Location, ValueRange elements) {
        linalg::YieldOp::create(e, convert(e, elements[0], element, isSigned));
      });
}

// Whether `term` is a product that may be taken in the accumulator's type.
bool isProduct(Combiner combiner, Value term) {
  Operation *op = term.getDefiningOp();
  return isa_and_nonnull<arith::MulFOp>(op)   ? combiner == Combiner::addf
         : isa_and_nonnull<arith::MulIOp>(op) ? combiner == Combiner::addi
         : isa_and_nonnull<arith::AndIOp>(op) ? combiner == Combiner::ori
                                              : false;
}

void widen(linalg::GenericOp op, unsigned position, const Accumulation &step) {
  Type narrow = step.term.getType();
  Emitter e(step.op);
  Type wide = isa<FloatType>(narrow) ? Type(e.getF32Type()) : e.getI32Type();
  bool isSigned =
      step.combiner != Combiner::minui && step.combiner != Combiner::maxui;

  Value term;
  if (isProduct(step.combiner, step.term)) {
    Operation *product = step.term.getDefiningOp();
    Values factors;
    for (Value factor : product->getOperands())
      factors.push_back(convert(e, factor, wide, isSigned));
    product = e.clone(*product);
    product->setOperands(factors);
    term = product->getResult(0);
    term.setType(wide);
  } else {
    term = convert(e, step.term, wide, isSigned);
  }
  BlockArgument accumulator = op.getRegionOutputArgs()[position];
  accumulator.setType(wide);
  step.op->setOperands({accumulator, term});
  step.op->getResult(0).setType(wide);

  e.setInsertionPoint(op);
  OpOperand *init = op.getDpsInitOperand(position);
  init->set(convertAll(e, init->get(), wide, isSigned).getResult(0));

  Value result = op.getResult(position);
  Type oldType = result.getType();
  SmallVector<OpOperand *> uses =
      llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  result.setType(init->get().getType());
  e.setInsertionPointAfter(op);
  Value rounded = e.fold<tensor::CastOp>(
      oldType, convertAll(e, result, narrow, isSigned).getResult(0));
  for (OpOperand *use : uses)
    use->set(rounded);
}

struct WidenAccumulatorsPass
    : impl::WidenAccumulatorsPassBase<WidenAccumulatorsPass> {
  void runOnOperation() override {
    for (linalg::GenericOp op : collect<linalg::GenericOp>(getOperation()))
      for (unsigned i = 0; i < op.getNumResults(); ++i) {
        Type type = getElementTypeOrSelf(op.getResult(i));
        if (op.getNumReductionLoops() == 0 || !type.isIntOrFloat() ||
            type.getIntOrFloatBitWidth() >= 32)
          continue;
        for (const Accumulation &step : matchAccumulation(op, i))
          widen(op, i, step);
      }
  }
};

} // namespace
} // namespace mlir::loom
