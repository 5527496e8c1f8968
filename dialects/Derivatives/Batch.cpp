// Gives some arguments, and all that depends on them, a leading axis of
// examples. A generic gets one more parallel loop, so a batch of products with
// one shared factor is one larger product. What has no rule of its own, such as
// a loop, runs once for each example.
//
//   y[i] += w[i, k] * x[k]  =>  y[b, i] += w[i, k] * x[b, k]

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Dependence.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_BATCHPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

template <typename T, typename Range>
SmallVector<T> prepend(T first, Range &&rest) {
  SmallVector<T> all{std::move(first)};
  llvm::append_range(all, rest);
  return all;
}

// The examples share a pattern, so they are the last level, and dense.
Attribute batchedFormat(sparse_tensor::SparseTensorEncodingAttr format) {
  if (!format)
    return nullptr;
  MLIRContext *context = format.getContext();
  AffineMap levels = format.getDimToLvl();
  if (!levels)
    levels = AffineMap::getMultiDimIdentityMap(format.getDimRank(), context);
  auto kinds = llvm::to_vector(format.getLvlTypes());
  kinds.emplace_back(sparse_tensor::LevelFormat::Dense);
  return sparse_tensor::SparseTensorEncodingAttr::get(
      context, kinds,
      levels.shiftDims(1).insertResult(getAffineDimExpr(0, context),
                                       levels.getNumResults()),
      AffineMap(), format.getPosWidth(), format.getCrdWidth());
}

RankedTensorType batchedType(Type type, int64_t size) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return RankedTensorType::get({size}, type);
  return RankedTensorType::get(
      prepend(size, tensor.getShape()), tensor.getElementType(),
      batchedFormat(sparse_tensor::getSparseTensorEncoding(type)));
}

// Builds the batched form of each op beside it. The ops for one example stay,
// on arguments without values, to give their shapes and patterns.
class Batcher {
public:
  Batcher(Emitter &e, OpFoldResult size) : e(e), size(size) {}

  void set(Value value, Value batch) { batches[value] = batch; }

  /// The batch of `value`, which is copies of it if it does not vary.
  Value stretch(Value value) {
    if (Value batch = batches.lookup(value))
      return batch;
    Value empty = emptyBatch(value);
    if (value.getDefiningOp<tensor::EmptyOp>())
      return empty;
    auto producer = value.getDefiningOp<linalg::GenericOp>();
    if (producer && producer.getInputs().empty() && isSparse(value))
      return batchGeneric(producer)[cast<OpResult>(value).getResultNumber()];
    GenericBuilder builder(e, e.shape(empty));
    Emitter &body = builder.body();
    Value element = builder.read(value, identityOn(empty).drop_front());
    if (isSparse(value))
      element = select(body(StoredOp::create(body, element)),
                       body(KeepOp::create(body, element)),
                       body.zero(element.getType()));
    return builder.finish(empty, identityOn(empty),
                          [&](Value) { return element; });
  }

  LogicalResult visit(Operation *op) {
    if (isa<tensor::DimOp>(op) || !anyVaries(inputsOf(op).getArrayRef()))
      return success();
    e.setLoc(op->getLoc());
    e.setInsertionPointAfter(op);
    bool readsSparse = llvm::any_of(inputsOf(op), isSparse);
    bool givesSparse = llvm::any_of(op->getResults(), isSparse);
    Values results = givesSparse && !readsSparse ? Values() : batchAtOnce(op);
    if (results.empty() && hasVaryingShape(op))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' cannot be batched: the shape of its "
             << "result may differ between examples";
    if (results.empty()) {
      if (givesSparse || llvm::any_of(inputsOf(op), [&](Value value) {
            return isSparse(value) && varies(value);
          }))
        return emitError(op->getLoc())
               << "'" << op->getName() << "' cannot be batched here: the "
               << "examples of a sparse tensor must share one pattern";
      results = batchInTurn(op);
    }
    for (auto [result, batch] : llvm::zip(op->getResults(), results))
      set(result, e.fold<tensor::CastOp>(typeOf(result), batch));
    stale.push_back(op);
    return success();
  }

  /// The ops for one example must not fail on the values that they lack.
  void removeStaleChecks() {
    for (Operation *op : stale)
      for (CheckOp check : collect<CheckOp>(op))
        check.erase();
  }

  bool varies(Value value) const { return batches.contains(value); }

private:
  bool anyVaries(ValueRange values) const {
    return llvm::any_of(values, [&](Value value) { return varies(value); });
  }

  bool hasVaryingShape(Operation *op) const {
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
      return anyVaries(slice.getSizes());
    if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
      return varies(reshape.getShape());
    auto isDynamic = [](Type type) {
      auto shaped = dyn_cast<ShapedType>(type);
      return shaped && !shaped.hasStaticShape();
    };
    return !isa<scf::ForOp, DestinationStyleOpInterface>(op) &&
           llvm::any_of(op->getResultTypes(), isDynamic);
  }

  RankedTensorType typeOf(Value value) const {
    return batchedType(value.getType(), getConstantIntValue(size).value_or(
                                            ShapedType::kDynamic));
  }

  Sizes shapeOf(Value value) {
    return prepend(size,
                   isa<TensorType>(value.getType()) ? e.shape(value) : Sizes());
  }

  Value emptyBatch(Value value) {
    RankedTensorType type = typeOf(value);
    return tensor::EmptyOp::create(e, shapeOf(value), type.getElementType(),
                                   type.getEncoding());
  }

  // Gives nothing if there is no rule.
  Values batchAtOnce(Operation *op) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      return capturesOnlyElements(generic) ? batchGeneric(generic) : Values();
    if (auto sparse = dyn_cast<WithValuesOp>(op))
      return {batchValues(sparse)};
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op);
        insert && !anyVaries(op->getOperands().drop_front(2)))
      return {sliceOf(insert).put(e, stretch(insert.getSource()),
                                  stretch(insert.getDest()))};
    if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
        anyVaries(op->getOperands().drop_front()))
      return {};

    Value source = batches.lookup(op->getOperand(0)), result = op->getResult(0);
    RankedTensorType type = typeOf(result);
    if (isa<tensor::CastOp>(op))
      return {tensor::CastOp::create(e, type, source)};
    if (isa<sparse_tensor::ConvertOp>(op))
      return {sparse_tensor::ConvertOp::create(e, type, source)};
    if (isa<ValuesOp>(op))
      return {unbatchValues(source, result)};
    if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op)) {
      Slice slice = sliceOf(extract);
      slice.shape = type.getShape();
      return {slice.of(e, source)};
    }
    if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
      return {tensor::CollapseShapeOp::create(
          e, source, groupsOf(collapse.getReassociationIndices(), source))};
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
      return {tensor::ExpandShapeOp::create(
          e, type, source, groupsOf(expand.getReassociationIndices(), type),
          prepend(size, expand.getMixedOutputShape()))};
    return {};
  }

  Slice sliceOf(OffsetSizeAndStrideOpInterface op) {
    return {prepend<OpFoldResult>(e.getIndexAttr(0), op.getMixedOffsets()),
            prepend(size, op.getMixedSizes()),
            prepend<OpFoldResult>(e.getIndexAttr(1), op.getMixedStrides()),
            std::nullopt};
  }

  static SmallVector<ReassociationIndices>
  groupsOf(ArrayRef<ReassociationIndices> groups, ShapedType expanded) {
    // Axes of size 1 that become none join the examples.
    if (groups.empty())
      return {llvm::to_vector<2>(llvm::seq(expanded.getRank()))};
    auto all = prepend(ReassociationIndices{-1}, groups);
    for (ReassociationIndices &group : all)
      for (int64_t &axis : group)
        ++axis;
    return all;
  }

  static SmallVector<ReassociationIndices>
  groupsOf(ArrayRef<ReassociationIndices> groups, Value expanded) {
    return groupsOf(groups, cast<ShapedType>(expanded.getType()));
  }

  Value transposed(Value matrix) {
    Sizes sizes = e.shape(matrix);
    std::swap(sizes[0], sizes[1]);
    GenericBuilder builder(e, sizes);
    Value element =
        builder.read(matrix, {e.getAffineDimExpr(1), e.getAffineDimExpr(0)});
    return builder.finish(tensor::EmptyOp::create(e, sizes, element.getType()),
                          identityOn(matrix), [&](Value) { return element; });
  }

  Value batchValues(WithValuesOp op) {
    Value flat = tensor::CollapseShapeOp::create(
        e, transposed(stretch(op.getValues())), {ReassociationIndices{0, 1}});
    return withValues(e, stretch(patternOf(op.getTensor())), flat);
  }

  Value unbatchValues(Value sparse, Value ofOne) {
    Sizes sizes{Value(e.dim(ofOne, 0)), size};
    auto type = RankedTensorType::get(decomposeMixedValues(sizes).first,
                                      getElementTypeOrSelf(sparse));
    return transposed(tensor::ExpandShapeOp::create(
        e, type, valuesOf(e, sparse), {ReassociationIndices{0, 1}}, sizes));
  }

  bool capturesOnlyElements(linalg::GenericOp op) const {
    bool does = true;
    visitUsedValuesDefinedAbove(op.getRegion(), [&](OpOperand *use) {
      does &= !varies(use->get()) || !isa<TensorType>(use->get().getType()) ||
              isa<tensor::ExtractOp, tensor::DimOp>(use->getOwner());
    });
    return does;
  }

  Values batchGeneric(linalg::GenericOp op) {
    Values operands;
    SmallVector<AffineMap> maps;
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = op.getMatchingIndexingMap(&operand).shiftDims(1);
      bool isBatch = varies(operand.get()) || op.isDpsInit(&operand);
      operands.push_back(isBatch ? stretch(operand.get()) : operand.get());
      maps.push_back(isBatch ? map.insertResult(e.getAffineDimExpr(0), 0)
                             : map);
    }
    ValueRange inits = ArrayRef(operands).take_back(op.getNumDpsInits());
    auto batch = linalg::GenericOp::create(
        e, inits.getTypes(), ArrayRef(operands).drop_back(inits.size()), inits,
        maps,
        prepend(utils::IteratorType::parallel, op.getIteratorTypesArray()));
    e.cloneRegionBefore(op.getRegion(), batch.getRegion(),
                        batch.getRegion().end());

    for (linalg::IndexOp index : collect<linalg::IndexOp>(batch))
      if (index->getParentOfType<linalg::LinalgOp>() == batch)
        index.setDim(index.getDim() + 1);
    Emitter body(&batch.getBody()->front());
    Value example = linalg::IndexOp::create(body, 0);
    SmallVector<OpOperand *> uses;
    visitUsedValuesDefinedAbove(batch.getRegion(), [&](OpOperand *use) {
      if (varies(use->get()) && !isa<tensor::DimOp>(use->getOwner()))
        uses.push_back(use);
    });
    SmallVector<tensor::ExtractOp> reads;
    for (OpOperand *use : uses) {
      Value all = batches.lookup(use->get());
      if (isa<TensorType>(use->get().getType()))
        reads.push_back(cast<tensor::ExtractOp>(use->getOwner()));
      else
        all = tensor::ExtractOp::create(body, all, example);
      use->set(all);
    }
    for (tensor::ExtractOp read : reads)
      read->insertOperands(1, example);
    return batch.getResults();
  }

  Slice exampleOf(Value batch, Value index, Value ofOne) {
    Slice slice = Slice::whole(e, batch);
    slice.offsets[0] = index;
    slice.sizes[0] = e.getIndexAttr(1);
    slice.shape = cast<ShapedType>(ofOne.getType()).getShape();
    return slice;
  }

  Values batchInTurn(Operation *op) {
    Values empties = llvm::map_to_vector(
        op->getResults(), [&](Value result) { return emptyBatch(result); });
    auto step = [&](ArrayRef<Value> at, ValueRange batched) {
      IRMapping copy;
      for (Value input : inputsOf(op))
        if (Value all = batches.lookup(input))
          copy.map(input, isa<TensorType>(input.getType())
                              ? exampleOf(all, at[0], input).of(e, all)
                              : tensor::ExtractOp::create(e, all, at));
      Values next;
      for (auto [result, all] :
           llvm::zip(e.clone(*op, copy)->getResults(), batched))
        next.push_back(isa<TensorType>(result.getType())
                           ? exampleOf(all, at[0], result).put(e, result, all)
                           : tensor::InsertOp::create(e, result, all, at));
      return next;
    };
    return nestLoops(e, Value(e.index(size)), empties, step);
  }

  Emitter &e;
  OpFoldResult size;
  DenseMap<Value, Value> batches;
  SmallVector<Operation *> stale;
};

struct BatchPass : impl::BatchPassBase<BatchPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation(), batched);
    if (!function || failed(batch(function)))
      signalPassFailure();
  }

  LogicalResult batch(func::FuncOp function) {
    if (batched.empty())
      return emitError(function.getLoc()) << "no argument is batched";
    auto ops = llvm::to_vector(
        llvm::make_pointer_range(function.front().without_terminator()));
    Emitter e(&function.front().front());
    SmallVector<std::pair<Value, Value>> examples;
    for (unsigned position : batched) {
      Value argument = function.getArgument(position);
      if (isSparse(argument))
        return emitError(function.getLoc())
               << "argument " << position << " is sparse: batch its values";
      examples.emplace_back(stub(e, argument), argument);
      function.removeArgAttr(position, attr::kStrides);
    }
    Batcher batcher(e, e.shape(examples[0].second)[0]);
    for (auto [example, all] : examples)
      batcher.set(example, all);
    for (Operation *op : ops)
      if (failed(batcher.visit(op)))
        return failure();

    e.setInsertionPoint(returnOf(function));
    SmallVector<Result> results = resultsOf(function);
    for (Result &result : results)
      result.value = isSparse(result.value) ? patternOf(result.value)
                                            : batcher.stretch(result.value);
    setResults(function, results);
    batcher.removeStaleChecks();
    return success();
  }

  // Gives `argument` its new axis, and its users a value of its old shape.
  Value stub(Emitter &e, Value argument) {
    Type old = argument.getType();
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    argument.setType(batchedType(old, size < 0 ? ShapedType::kDynamic : size));
    Value example = tensor::EmptyOp::create(
        e, ArrayRef(e.shape(argument)).drop_front(), getElementTypeOrSelf(old));
    if (!isa<TensorType>(old))
      example = tensor::ExtractOp::create(e, example, ValueRange());
    for (OpOperand *use : uses)
      use->set(example);
    return example;
  }
};

} // namespace
} // namespace mlir::loom::derivatives
