#include "dialects/Sparse/KernelBuilder.h"

#include "dialects/Support/Combiners.h"

#include "mlir/Analysis/SliceAnalysis.h"

namespace mlir::loom {

KernelBuilder::KernelBuilder(Emitter &at, ValueRange sizes)
    : outer(at), e(at),
      kernel(KernelOp::create(at, RankedTensorType::get({}, at.getI1Type()),
                              sizes, ValueRange(), Value())) {
  outer.setInsertionPoint(kernel);
  e.createBlock(&kernel.getRegion(), {}, sizes.getTypes(),
                SmallVector<Location>(sizes.size(), e.getLoc()));
}

Expr KernelBuilder::index(size_t dimension) {
  return e(kernel.getBody()->getArgument(dimension));
}

Expr KernelBuilder::addDepth(Value extent) {
  kernel.getDepthsMutable().append(extent);
  return e(kernel.getBody()->addArgument(extent.getType(), e.getLoc()));
}

void KernelBuilder::restrict(Value index, Value begin, Value end) {
  conditions.push_back(WithinOp::create(e, index, begin, end));
}

static Values factorsOf(Value term) {
  auto product = term.getDefiningOp<arith::MulFOp>();
  if (!product ||
      !bitEnumContainsAll(product.getFastmath(), arith::FastMathFlags::reassoc))
    return {term};
  Values factors = factorsOf(product.getLhs());
  factors.push_back(product.getRhs());
  return factors;
}

Value KernelBuilder::factoredSum(Value init, Value term) {
  // An empty sum is zero, whatever its factors.
  if (!conditions.empty() || llvm::any_of(kernel.getDepths(), [](Value depth) {
        return getConstantIntValue(depth) < 1;
      }))
    return nullptr;
  // A slice would miss what an op with regions gives.
  if (llvm::any_of(*kernel.getBody(),
                   [](Operation &op) { return op.getNumRegions() > 0; }))
    return nullptr;
  SetVector<Operation *> varying;
  for (Value depth :
       kernel.getBody()->getArguments().take_back(kernel.getDepths().size()))
    getForwardSlice(depth, &varying);
  Expr inside, outside;
  for (Value factor : factorsOf(term)) {
    Operation *op = factor.getDefiningOp();
    Expr &product = varying.contains(op) || !op ? inside : outside;
    product = product ? product * e(factor) : e(factor);
  }
  if (!inside || !outside)
    return nullptr;
  return e(init) +
         outside * e(ReduceOp::create(e, Combiner::addf, e.zero(term.getType()),
                                      inside, conditions));
}

Value KernelBuilder::reduce(Combiner combiner, Value init, Value term) {
  if (kernel.getDepths().empty())
    return combine(e, combiner, init, term);
  if (Value sum =
          combiner == Combiner::addf ? factoredSum(init, term) : nullptr)
    return sum;
  if (!isa<ComplexType>(term.getType()))
    return ReduceOp::create(e, combiner, init, term, conditions);
  return complex::CreateOp::create(e, term.getType(),
                                   reduce(combiner, e.fold<complex::ReOp>(init),
                                          e.fold<complex::ReOp>(term)),
                                   reduce(combiner, e.fold<complex::ImOp>(init),
                                          e.fold<complex::ImOp>(term)));
}

Value KernelBuilder::finish(Value element) {
  YieldOp::create(e, element);
  SmallVector<int64_t> shape;
  for (Value size : kernel.getSizes())
    shape.push_back(getConstantIntValue(size).value_or(ShapedType::kDynamic));
  kernel.getResult().setType(RankedTensorType::get(shape, element.getType()));
  return kernel.getResult();
}

Value transpose(Emitter &e, Value tensor, ArrayRef<unsigned> order) {
  Values sizes, subscripts(order.size());
  for (unsigned dimension : order)
    sizes.push_back(e.dim(tensor, dimension));
  KernelBuilder kernel(e, sizes);
  for (auto [d, dimension] : llvm::enumerate(order))
    subscripts[dimension] = kernel.index(d);
  return kernel.finish(tensor::ExtractOp::create(kernel.e, tensor, subscripts));
}

Value flatten(Emitter &e, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getRank() > 1)
    tensor = tensor::CollapseShapeOp::create(
        e, tensor,
        ArrayRef<ReassociationIndices>(
            llvm::to_vector<2>(llvm::seq(type.getRank()))));
  return e.fold<tensor::CastOp>(type.clone({ShapedType::kDynamic}), tensor);
}

} // namespace mlir::loom
