// Between sparse tensors and dense arrays, and between element types.

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom {

Value castElements(Emitter &e, Value dense, Type element) {
  if (getElementTypeOrSelf(dense) == element)
    return dense;
  Values shape = getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(dense));
  KernelBuilder kernel(e, shape);
  Values at;
  for (size_t d = 0; d < shape.size(); ++d)
    at.push_back(kernel.index(d));
  Value old = tensor::ExtractOp::create(kernel.e, dense, at);
  return kernel.finish(convertScalarToDtype(kernel.e, e.getLoc(), old, element,
                                            old.getType().isInteger(1)));
}

Stored emptyLike(Emitter &e, Type type, Values shape) {
  Format format = Format::of(type).value_or(Format::plain(64, shape.size(), 0));
  Pattern pattern = Pattern::derive(e, LOOM_DERIVE_JOIN, format,
                                    std::move(shape), {0, 0}, {});
  // Dense levels have entries all the same.
  KernelBuilder kernel(e, Value(pattern.entries(e)));
  Value zeros = kernel.finish(kernel.e.zero(getElementTypeOrSelf(type)));
  return {pattern, flatten(e, zeros), /*isEmpty=*/true};
}

Value densify(Emitter &e, const Stored &stored) {
  const Pattern &pattern = stored.pattern;
  KernelBuilder kernel(e, pattern.shape);
  Type type = getElementTypeOrSelf(stored.values);
  if (stored.isEmpty)
    return kernel.finish(kernel.e.zero(type));
  Values at(pattern.shape.size());
  for (auto [d, index] : llvm::enumerate(at))
    if (pattern.canLocate(d))
      index = kernel.index(d);
  Value value =
      stored.at(kernel.e, pattern.descend(kernel, 0, kernel.e.index(0), at))
          .value;
  for (auto [d, index] : llvm::enumerate(at))
    if (!pattern.canLocate(d))
      kernel.restrict(kernel.index(d), index);
  // Each element takes one term at most.
  return kernel.finish(
      kernel.reduce(type.isIntOrIndex() ? Combiner::ori : Combiner::addf,
                    kernel.e.zero(type), value));
}

static Expr isNonzero(Emitter &e, Value value) {
  if (!isa<ComplexType>(value.getType()))
    return unequal(e(value), 0);
  return isNonzero(e, e.fold<complex::ReOp>(value)) |
         isNonzero(e, e.fold<complex::ImOp>(value));
}

static Value findNonzero(Emitter &e, Value dense, const Values &shape) {
  KernelBuilder test(e, shape);
  Values at;
  for (size_t d = 0; d < shape.size(); ++d)
    at.push_back(test.index(d));
  return test.finish(
      isNonzero(test.e, tensor::ExtractOp::create(test.e, dense, at)));
}

Stored compress(Emitter &e, Value dense, const Format &format, Value mask) {
  Values shape = getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(dense));
  if (!mask)
    mask = findNonzero(e, dense, shape);
  Pattern pattern =
      Pattern::derive(e, LOOM_DERIVE_MASK, format, shape, {}, flatten(e, mask));

  KernelBuilder kernel(e, Value(pattern.entries(e)));
  Values at = pattern.climb(kernel, format.levels.size(), kernel.index(0));
  return {pattern, flatten(e, kernel.finish(tensor::ExtractOp::create(
                                  kernel.e, dense, at)))};
}

// The vectors of `element` in an array: itself, or the columns of a list of
// coordinates.
static Values vectorsIn(Emitter &e, Value array, Type element) {
  auto type = cast<ShapedType>(array.getType());
  if (type.getRank() == 1 && type.getElementType() == element)
    return {array};
  Values vectors;
  for (int64_t i = 0; i < (type.getRank() == 1 ? 1 : type.getDimSize(1)); ++i) {
    KernelBuilder kernel(e, Value(e.dim(array, 0)));
    Values at{kernel.index(0), kernel.e.index(i)};
    at.truncate(type.getRank());
    vectors.push_back(kernel.finish(
        kernel.e.resize(tensor::ExtractOp::create(kernel.e, array, at), element,
                        /*isSigned=*/false)));
  }
  return vectors;
}

Stored assemble(Emitter &e, sparse_tensor::AssembleOp op) {
  Format format = *Format::of(op.getType());
  Values arrays, shape;
  for (Value array : op.getLevels())
    arrays.append(vectorsIn(e, array, e.getIntegerType(format.indexBits)));
  for (int64_t size : op.getType().getShape())
    shape.push_back(e.index(size));
  bool areConstants = llvm::all_of(arrays, [](Value array) {
    return array.getDefiningOp<arith::ConstantOp>();
  });
  Pattern pattern = Pattern::derive(e, LOOM_DERIVE_ASSEMBLE, format, shape,
                                    static_cast<int64_t>(areConstants), arrays);
  Expr count = e.dim(op.getValues(), 0), entries = pattern.entries(e);
  CheckOp::create(
      e, count >= entries, Fault::value,
      withPosition("sparse_tensor.assemble: there are {} values for {} entries",
                   op.getLoc()),
      ValueRange{count, entries});
  // Upstream takes no slice of an empty tensor for valid.
  Value values = op.getValues();
  if (!count.is(0))
    values = tensor::ExtractSliceOp::create(
        e, values, OpFoldResult(e.getIndexAttr(0)),
        OpFoldResult(Value(entries)), OpFoldResult(e.getIndexAttr(1)));
  return {pattern, flatten(e, values)};
}

} // namespace mlir::loom
