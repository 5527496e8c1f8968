// Turns each step of an equation into one linalg op on a tensor of zeros: the
// named op that means exactly the same, or else a generic that casts in its
// body. A broadcast axis is read at the constant 0.
//
//   mk,nk->mn on int8 to int32   =>  linalg.matmul indexing_maps = [...]
//   the same on uint8 and int8   =>  linalg.generic { extui, extsi, muli, addi
//   }

#include "dialects/Builders/Contractions.h"

#include "dialects/Builders/Errors.h"
#include "dialects/Builders/Scalars.h"
#include "dialects/Builders/SparseOrder.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <numeric>

using namespace mlir;
using linalg::TypeFn;

namespace einloom {
namespace {

struct Input : Tensor {
  Subscripts subscripts;
};

} // namespace

void loadBuilderDialects(MLIRContext &context) {
  context.loadDialect<arith::ArithDialect, complex::ComplexDialect,
                      linalg::LinalgDialect, tensor::TensorDialect>();
}

static RankedTensorType getType(const Tensor &tensor) {
  return cast<RankedTensorType>(tensor.value.getType());
}

/// The size of `index`: static if any input knows it.
static OpFoldResult getSize(ImplicitLocOpBuilder &b, ArrayRef<Input> inputs,
                            Index index) {
  std::pair<Value, size_t> dynamic;
  for (const Input &input : inputs) {
    for (auto [axis, size] : llvm::enumerate(getType(input).getShape())) {
      if (input.subscripts[axis] != index)
        continue;
      if (ShapedType::isStatic(size))
        return b.getIndexAttr(size);
      if (!dynamic.first)
        dynamic = {input.value, axis};
    }
  }
  auto axis = static_cast<int64_t>(dynamic.second);
  return tensor::DimOp::create(b, dynamic.first, axis).getResult();
}

/// Builds the named op for `lhs` times `rhs`, or returns null. The maps number
/// the result's axes first and the summed index last, as named ops do.
static Value buildNamedProduct(ImplicitLocOpBuilder &b, const Tensor &lhs,
                               const Tensor &rhs, const Tensor &init,
                               ArrayRef<AffineMap> maps) {
  unsigned rank = maps[2].getNumResults();
  auto reads = [&](AffineMap map, ArrayRef<unsigned> loops) {
    return map == AffineMap::getMultiDimMapWithTargets(rank + 1, loops,
                                                       b.getContext());
  };
  auto castsAlike = [&](bool isSigned) {
    return isNamedOpCast(lhs.type, init.type, isSigned) &&
           isNamedOpCast(rhs.type, init.type, isSigned);
  };
  SmallVector<Value> inputs{lhs.value, rhs.value};
  SmallVector<NamedAttribute> attributes;

  if (castsAlike(/*isSigned=*/true)) {
    if (rank == 0 && reads(maps[0], {0}) && reads(maps[1], {0}))
      return linalg::DotOp::create(b, inputs, init.value).getResult(0);
    if (rank == 1 && reads(maps[0], {0, 1}) && reads(maps[1], {1}))
      return linalg::MatvecOp::create(b, inputs, init.value).getResult(0);
    if (rank == 1 && reads(maps[0], {1}) && reads(maps[1], {1, 0}))
      return linalg::VecmatOp::create(b, inputs, init.value).getResult(0);
  } else if (castsAlike(/*isSigned=*/false)) {
    // The ops above accept this attribute but ignore it.
    attributes.emplace_back(
        "cast", b.getAttr<linalg::TypeFnAttr>(TypeFn::cast_unsigned));
  } else {
    return {};
  }

  Operation *op = nullptr;
  if (rank == 2 && (reads(maps[0], {0, 2}) || reads(maps[0], {2, 0})) &&
      (reads(maps[1], {2, 1}) || reads(maps[1], {1, 2})))
    op = linalg::MatmulOp::create(b, inputs, init.value, attributes);
  else if (rank == 3 &&
           (reads(maps[0], {0, 1, 3}) || reads(maps[0], {0, 3, 1})) &&
           (reads(maps[1], {0, 3, 2}) || reads(maps[1], {0, 2, 3})))
    op = linalg::BatchMatmulOp::create(b, inputs, init.value, attributes);
  else
    return {};
  op->setAttr("indexing_maps", b.getAffineMapArrayAttr(maps));
  return op->getResult(0);
}

/// The product of `inputs` cast to `type`, summed over what `result` lacks.
static Input buildStep(ImplicitLocOpBuilder &b, ArrayRef<Input> inputs,
                       const Subscripts &result, DType type,
                       Attribute encoding) {
  Subscripts loops = result;
  for (const Input &input : inputs)
    for (Index index : input.subscripts)
      if (index != kBroadcast && !llvm::is_contained(loops, index))
        loops.push_back(index);
  auto getMap = [&](const Subscripts &subscripts) {
    auto exprs = llvm::map_to_vector(subscripts, [&](Index index) {
      return index == kBroadcast
                 ? b.getAffineConstantExpr(0)
                 : b.getAffineDimExpr(llvm::find(loops, index) - loops.begin());
    });
    return AffineMap::get(loops.size(), 0, exprs, b.getContext());
  };
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Input &input : inputs) {
    values.push_back(input.value);
    maps.push_back(getMap(input.subscripts));
  }
  maps.push_back(getMap(result));

  auto sizes = llvm::map_to_vector(
      result, [&](Index index) { return getSize(b, inputs, index); });
  Value init = tensor::EmptyOp::create(
      b, sizes, toMLIRType(b.getContext(), type), encoding);
  size_t summed = loops.size() - result.size();
  if (summed > 0)
    init = linalg::FillOp::create(b, buildZero(b, type), init).getResult(0);

  if (inputs.size() == 2 && summed == 1)
    for (size_t first : {0, 1})
      if (Value named = buildNamedProduct(
              b, inputs[first], inputs[1 - first], {init, type},
              {maps[first], maps[1 - first], maps[2]}))
        return {{named, type}, result};

  SmallVector<utils::IteratorType> iterators(result.size(),
                                             utils::IteratorType::parallel);
  iterators.append(summed, utils::IteratorType::reduction);
  auto buildBody = [&](OpBuilder &builder, Location loc, ValueRange elements) {
    ImplicitLocOpBuilder body(loc, builder);
    Value value;
    for (auto [input, element] : llvm::zip_first(inputs, elements)) {
      Value factor = buildCast(body, element, input.type, type);
      value = value ? buildMultiply(body, value, factor) : factor;
      // An einsum leaves the order of its operands open.
      if (auto product = value.getDefiningOp<arith::MulFOp>();
          product && inputs.size() > 2)
        product.setFastmath(arith::FastMathFlags::reassoc);
    }
    if (summed > 0)
      value = buildAdd(body, elements.back(), value);
    linalg::YieldOp::create(body, value);
  };
  auto generic = linalg::GenericOp::create(b, init.getType(), values, init,
                                           maps, iterators, buildBody);
  return {{generic.getResult(0), type}, result};
}

/// A broadcast axis can be dynamic where its index is repeated on a static 1.
/// No indexing map would check its size, so a cast does.
static Value pinBroadcastAxes(ImplicitLocOpBuilder &b, const Input &input) {
  SmallVector<int64_t> shape(getType(input).getShape());
  for (auto [size, index] : llvm::zip_equal(shape, input.subscripts))
    if (index == kBroadcast)
      size = 1;
  RankedTensorType type = getType(input).clone(shape);
  if (type == getType(input))
    return input.value;
  return tensor::CastOp::create(b, type, input.value);
}

static SmallVector<ContractionStep>
plan(const Equation &equation, ArrayRef<Tensor> operands, Attribute encoding) {
  auto isSparse = llvm::map_to_vector(
      operands, [](Tensor t) { return getType(t).getEncoding() != nullptr; });
  if (!llvm::is_contained(isSparse, true))
    return orderContractions(equation);
  isSparse.push_back(encoding != nullptr);
  return orderSparseContractions(equation, isSparse);
}

llvm::Expected<Tensor> buildContraction(ImplicitLocOpBuilder &b,
                                        const Equation &equation,
                                        ArrayRef<Tensor> operands,
                                        DType resultType, Attribute encoding) {
  auto types = llvm::map_to_vector(operands, [](Tensor t) { return t.type; });
  if (!resultType) {
    if (llvm::all_of(types, [](DType type) { return type->storageOnly; }))
      return typeError(Twine(equation.name) +
                       ": every operand has a storage type (operand 0 is " +
                       types[0]->name +
                       "), so out_dtype must name the result's type");
    resultType = promote(types);
  }
  for (auto [operand, type] : llvm::enumerate(types))
    if (llvm::Error error = checkCast(
            type, resultType, equation.name + ": operand " + Twine(operand)))
      return error;

  SmallVector<Input> tensors;
  for (auto [operand, subscripts] : zip_equal(operands, equation.operands)) {
    Input &input = tensors.emplace_back(Input{operand, subscripts});
    input.value = pinBroadcastAxes(b, input);
  }
  DType accumulator = getAccumulatorType(resultType);
  SmallVector<ContractionStep> steps = plan(equation, operands, encoding);
  for (const ContractionStep &step : steps) {
    auto inputs = llvm::map_to_vector(
        step.inputs, [&](size_t tensor) { return tensors[tensor]; });
    tensors.push_back(
        buildStep(b, inputs, step.result, accumulator,
                  &step == &steps.back() ? encoding : Attribute()));
  }
  if (accumulator == resultType)
    return tensors.back();
  return buildAstype(b, tensors.back(), resultType);
}

llvm::Expected<Tensor> buildAstype(ImplicitLocOpBuilder &b, Tensor operand,
                                   DType type) {
  if (llvm::Error error = checkCast(operand.type, type, "astype: the operand"))
    return error;
  Subscripts axes(getType(operand).getRank());
  std::iota(axes.begin(), axes.end(), 0);
  return buildStep(b, Input{operand, axes}, axes, type,
                   getType(operand).getEncoding());
}

} // namespace einloom
