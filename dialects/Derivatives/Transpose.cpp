// Turns the output of loom-linearize into reverse differentiation. Only linear
// ops are run backwards, so no function needs a second rule.
//
//   f(%x, %y, %dx) { %dx[i, k] * %x[k] summed over k }
//   =>
//   f(%x, %y, %gy) { %gy[i] * %x[k] }

#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Derivatives/Transposer.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_TRANSPOSEPASS
#include "dialects/Derivatives/Passes.h.inc"

void Transposer::accumulate(Value value, Value cotangent) {
  if (!linear.contains(value) || !cotangent)
    return;
  if (isa<TensorType>(value.getType()))
    cotangent = e.fold<tensor::CastOp>(widened(value.getType()), cotangent);
  cotangents[value] = add(e, cotangents.lookup(value), cotangent);
}

Value Transposer::get(Value value) {
  Value cotangent = cotangents.lookup(value);
  return cotangent ? cotangent : zerosLike(e, value);
}

LogicalResult Transposer::run(ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops)) {
    e.setLoc(op->getLoc());
    bool isReached = llvm::any_of(op->getResults(), [&](Value result) {
      return cotangents.lookup(result);
    });
    if ((isReached || replacedSlices.contains(op)) && failed(visit(op)))
      return failure();
  }
  return success();
}

LogicalResult Transposer::visit(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return visit(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return visit(branch);
  Value cotangent = get(op->getResult(0));
  if (isa<tensor::ExtractOp>(op) && isSparse(op->getOperand(0)))
    return refuse(op, "for a sparse tensor");
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](linalg::GenericOp known) { return visit(known, cotangent); })
      .Case<tensor::ExtractOp, tensor::InsertOp, tensor::ExtractSliceOp,
            tensor::InsertSliceOp, tensor::FromElementsOp, arith::SelectOp>(
          [&](auto known) {
            visit(known, cotangent);
            return success();
          })
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ReshapeOp, ValuesOp>([&](Operation *) {
        accumulate(op->getOperand(0), unreshape(op, cotangent));
        return success();
      })
      .Case([&](WithValuesOp sparse) {
        accumulate(sparse.getValues(), valuesOf(e, cotangent));
        return success();
      })
      .Default([&](Operation *) {
        for (OpOperand &operand : op->getOpOperands()) {
          if (!linear.contains(operand.get()))
            continue;
          FailureOr<Value> part = transposeScalar(e, operand, cotangent, {});
          if (failed(part))
            return refuse(op, "in reverse");
          accumulate(operand.get(), *part);
        }
        return success();
      });
}

void Transposer::visit(tensor::ExtractOp op, Value cotangent) {
  Value whole = get(op.getTensor());
  Value old = tensor::ExtractOp::create(e, whole, op.getIndices());
  cotangents[op.getTensor()] = tensor::InsertOp::create(
      e, add(e, old, cotangent), whole, op.getIndices());
}

void Transposer::visit(tensor::InsertOp op, Value cotangent) {
  Value element = tensor::ExtractOp::create(e, cotangent, op.getIndices());
  accumulate(op.getScalar(), element);
  accumulate(op.getDest(),
             tensor::InsertOp::create(e, zerosLike(e, element), cotangent,
                                      op.getIndices()));
}

void Transposer::visit(tensor::ExtractSliceOp op, Value cotangent) {
  Slice slice = Slice::from(op, op);
  bool isFirst = !cotangents.lookup(op.getSource());
  Value whole = get(op.getSource());
  if (!isFirst && !replacedSlices.contains(op))
    cotangent = add(e, slice.of(e, whole), cotangent);
  cotangents[op.getSource()] = slice.put(e, cotangent, whole);
}

// The op that reads the slice which `op` replaces, if nothing else uses the
// array. That slice of the cotangent then needs no clearing in between.
static Operation *earlierRead(tensor::InsertSliceOp op) {
  Operation *found = nullptr;
  for (OpOperand &use : op.getDest().getUses()) {
    if (&use == &op.getDestMutable() || isa<tensor::DimOp>(use.getOwner()))
      continue;
    auto read = dyn_cast<tensor::ExtractSliceOp>(use.getOwner());
    if (found || !read || read->getBlock() != op->getBlock() ||
        !read->isBeforeInBlock(op) ||
        !read.isSameAs(op, isEqualConstantIntOrValue))
      return nullptr;
    found = read;
  }
  return found;
}

void Transposer::visit(tensor::InsertSliceOp op, Value cotangent) {
  Slice slice = Slice::from(op, op.getSource());
  Value part = slice.of(e, cotangent);
  accumulate(op.getSource(), part);
  if (!linear.contains(op.getDest()))
    return;
  if (Operation *read = earlierRead(op);
      read && !cotangents.lookup(op.getDest()))
    replacedSlices.insert(read);
  else
    cotangent = slice.put(e, zerosLike(e, part), cotangent);
  accumulate(op.getDest(), cotangent);
}

void Transposer::visit(tensor::FromElementsOp op, Value cotangent) {
  SmallVector<int64_t> strides = computeStrides(op.getType().getShape());
  for (auto [i, element] : llvm::enumerate(op.getElements())) {
    Values at;
    if (!strides.empty())
      for (int64_t index : delinearize(i, strides))
        at.push_back(e.index(index));
    accumulate(element, tensor::ExtractOp::create(e, cotangent, at));
  }
}

void Transposer::visit(arith::SelectOp op, Value cotangent) {
  Value first = op.getTrueValue(), second = op.getFalseValue();
  Expr condition = e(op.getCondition());
  accumulate(first, select(condition, e(cotangent), e(zerosLike(e, first))));
  accumulate(second, select(condition, e(zerosLike(e, second)), e(cotangent)));
}

// `cotangent` in the shape of the operand of `op`.
Value Transposer::unreshape(Operation *op, Value cotangent) {
  Value source = op->getOperand(0);
  if (isa<ValuesOp>(op))
    return withValues(e, source, cotangent);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return tensor::ExpandShapeOp::create(e, source.getType(), cotangent,
                                         collapse.getReassociationIndices(),
                                         e.shape(source));
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return tensor::CollapseShapeOp::create(e, cotangent,
                                           expand.getReassociationIndices());
  if (!isa<tensor::ReshapeOp>(op))
    return cotangent;
  Values sizes =
      getValueOrCreateConstantIndexOp(e, e.getLoc(), e.shape(source));
  auto list = RankedTensorType::get({std::ssize(sizes)}, e.getIndexType());
  return tensor::ReshapeOp::create(
      e, source.getType(), cotangent,
      tensor::FromElementsOp::create(e, list, sizes));
}

namespace {

struct TransposePass : impl::TransposePassBase<TransposePass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation());
    if (!function || failed(transpose(function)))
      signalPassFailure();
  }

  LogicalResult transpose(func::FuncOp function) {
    SmallVector<BlockArgument> tangents = llvm::filter_to_vector(
        function.getArguments(), [&](BlockArgument argument) {
          return function.getArgAttr(argument.getArgNumber(), kTangentOf);
        });
    SetVector<Value> linear = smoothDependents(ArrayRef(tangents));
    auto ops = llvm::to_vector(llvm::make_pointer_range(function.front()));
    Emitter e(returnOf(function));
    Transposer transposer(e, linear);
    for (unsigned position : given) {
      if (position >= function.getNumResults())
        return emitError(function.getLoc())
               << "there is no result " << position;
      Value result = returnOf(function)->getOperand(position);
      transposer.accumulate(
          result, convertAll(e, addArgument(function, result.getType(), {}),
                             widened(getElementTypeOrSelf(result)), conjugate));
    }
    if (failed(transposer.run(ops)))
      return failure();

    SmallVector<Result> gradients;
    for (Value tangent : tangents)
      gradients.push_back(
          {convertAll(e, transposer.get(tangent), getElementTypeOrSelf(tangent),
                      conjugate)});
    setResults(function, gradients);
    // Only the shapes of the tangents still matter.
    for (BlockArgument tangent : tangents) {
      unsigned position = tangent.getArgNumber();
      tangent.replaceAllUsesWith(function.getArgument(
          function.getArgAttrOfType<IntegerAttr>(position, kTangentOf)
              .getInt()));
      (void)function.eraseArgument(position);
    }
    return success();
  }
};

} // namespace
} // namespace mlir::loom::derivatives
