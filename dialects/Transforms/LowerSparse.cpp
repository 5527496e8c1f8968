// Splits each sparse tensor into a pattern and a vector of values, and turns
// the generics that touch one into kernels over its entries. An intermediate
// with a dense type stays sparse too, if it must be zero off a pattern and only
// generics read it. dialects/Sparse has the ways to compute a result.
//
//   linalg.generic ins(%A : tensor<?x?xf32, #CSR>) { 2 * a }
//   =>
//   loom.kernel [%entries] { 2 * %values[n] }, on the pattern of %A

#include "dialects/Sparse/Results.h"
#include "dialects/Sparse/SplitTensors.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERSPARSEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

class Lowering : SplitTensors {
public:
  LogicalResult run(ModuleOp module) {
    SmallVector<Operation *> ops;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      return isa<linalg::GenericOp>(op) ? WalkResult::skip()
                                        : WalkResult::advance();
    });
    for (Operation *op : ops)
      if (failed(visit(op)))
        return failure();
    for (Operation *op : replaced)
      if (auto generic = dyn_cast<linalg::GenericOp>(op))
        generic.getBody()->clear();
    for (tensor::ExtractOp read : collect<tensor::ExtractOp>(module))
      search(read);
    for (Operation *op : llvm::reverse(replaced)) {
      if (!op->use_empty())
        return refuse(*op->user_begin());
      op->erase();
    }
    return success();
  }

private:
  static LogicalResult refuse(Operation *op) {
    return emitError(op->getLoc())
           << "'" << op->getName() << "' cannot take or give a sparse tensor "
           << "here: convert it to a dense one first";
  }

  LogicalResult visit(Operation *op) {
    bool reads =
        llvm::any_of(op->getOperands(), [&](Value v) { return isStored(v); });
    bool gives = llvm::any_of(op->getResultTypes(), isSparse);
    Emitter e(op);
    if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
      for (auto read : generic.getBody()->getOps<tensor::ExtractOp>())
        reads |= isStored(read.getTensor());
      return reads || gives ? lowerGeneric(e, *this, generic)
                            : visitDense(generic);
    }
    if ((!reads && !gives && !isa<sparse_tensor::ConvertOp, ValuesOp>(op)) ||
        isa<tensor::ExtractOp>(op))
      return success();
    if (isa<ValuesOp, WithValuesOp>(op) && !isStored(op->getOperand(0)))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' needs a sparse tensor";
    if (isa<sparse_tensor::ConvertOp>(op) &&
        isa<ComplexType>(getElementTypeOrSelf(op->getOperand(0))) &&
        !isa<ComplexType>(getElementTypeOrSelf(op->getResult(0))))
      return emitError(op->getLoc())
             << "'" << op->getName() << "' cannot make complex numbers real";
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<ArgumentOp, PublishOp, tensor::EmptyOp, tensor::CastOp, ValuesOp,
              WithValuesOp, sparse_tensor::ConvertOp,
              sparse_tensor::AssembleOp>([&](auto known) {
          lower(e, known);
          replaced.push_back(op);
          return success();
        })
        .Default(refuse);
  }

  // A dense operand stores every element.
  static LogicalResult visitDense(linalg::GenericOp op) {
    for (KeepOp keep : collect<KeepOp>(op))
      replace(keep, keep.getValue());
    for (StoredOp stored : collect<StoredOp>(op))
      replace(stored, {Emitter(stored).boolean(true)});
    return success();
  }

  static Values shapeOf(Emitter &e, Type type, ValueRange dynamicSizes) {
    return getValueOrCreateConstantIndexOp(
        e, e.getLoc(),
        getMixedValues(cast<ShapedType>(type).getShape(), dynamicSizes, e));
  }

  static Type vectorOf(Type tensor) {
    return RankedTensorType::get(ShapedType::kDynamic,
                                 getElementTypeOrSelf(tensor));
  }

  Stored inFormatOf(Emitter &e, const Stored &stored, Type type) const {
    auto order =
        llvm::to_vector(llvm::seq<unsigned>(stored.pattern.shape.size()));
    return convert(e, stored, Format::of(type).value_or(stored.pattern.format),
                   order);
  }

  void lower(Emitter &e, ArgumentOp op) {
    Format format = *Format::of(op.getType());
    auto source = PatternOp::create(e, pointerType(e), e.getIndexType(),
                                    op.getPosition());
    Value values =
        ArgumentOp::create(e, vectorOf(op.getType()), op.getPosition(),
                           source.getCount(), nullptr, /*sparse=*/true);
    define(op, {{source.getPattern(), format,
                 shapeOf(e, op.getType(), op.getDynamicSizes())},
                values});
  }

  void lower(Emitter &e, PublishOp op) {
    const Stored &stored = tensors.at(op.getValue());
    const Pattern &pattern = stored.pattern;
    PublishOp::create(e, op.getPosition(), stored.values);

    if (auto argument = pattern.handle.getDefiningOp<PatternOp>())
      describeResult(op, attr::kPattern, argument.getPositionAttr());
    // The values are computed in the result's memory, which comes later.
    e.setInsertionPointAfterValue(pattern.handle);
    PublishPatternOp::create(e, op.getPosition(), pattern.handle);
  }

  void lower(Emitter &e, tensor::EmptyOp op) {
    define(op, emptyLike(e, op.getType(),
                         shapeOf(e, op.getType(), op.getDynamicSizes())));
  }

  void lower(Emitter &e, tensor::CastOp op) {
    lowerConversion(e, op.getSource(), op.getResult(),
                    isSparse(op.getType()) ||
                        !isSparse(op.getSource().getType()));
  }

  void lower(Emitter &e, sparse_tensor::ConvertOp op) {
    lowerConversion(e, op.getSource(), op.getResult(), isSparse(op.getType()));
  }

  void lowerConversion(Emitter &e, Value source, Value result,
                       bool staysSparse) {
    Type element = getElementTypeOrSelf(result);
    if (!isStored(source) || !staysSparse)
      return defineDense(e, result,
                         castElements(e, denseOf(e, source), element));
    Stored stored = tensors.at(source);
    stored.values = flatten(e, castElements(e, stored.values, element));
    define(result, inFormatOf(e, stored, result.getType()));
  }

  void lower(Emitter &e, ValuesOp op) {
    replaceWithCast(e, op, tensors.at(op.getTensor()).values);
  }

  void lower(Emitter &e, WithValuesOp op) {
    Pattern pattern = tensors.at(op.getTensor()).pattern;
    Expr count = e.dim(op.getValues(), 0), entries = pattern.entries(e);
    CheckOp::create(
        e, equal(count, entries), Fault::value,
        withPosition("there are {} values for a sparse tensor with {} entries",
                     op.getLoc()),
        ValueRange{count, entries});
    define(op,
           inFormatOf(e, {pattern, flatten(e, op.getValues())}, op.getType()));
  }

  void lower(Emitter &e, sparse_tensor::AssembleOp op) {
    define(op, assemble(e, op));
  }

  void search(tensor::ExtractOp read) {
    auto found = tensors.find(read.getTensor());
    if (found == tensors.end())
      return;
    const Stored &stored = found->second;
    Emitter e(read), outer(read.getTensor().getDefiningOp());
    Expr entry = stored.pattern.find(outer, e, read.getIndices());
    replace(read, stored.atOrNone(outer, e, entry).value);
  }
};

struct LowerSparsePass : impl::LowerSparsePassBase<LowerSparsePass> {
  void runOnOperation() override {
    inlineBackgrounds(getOperation());
    if (failed(Lowering().run(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::loom
