// Splits each sparse tensor into a pattern and a vector of values, and turns
// the generics that touch one into kernels over its entries. An intermediate
// with a dense type stays sparse too, if it must be zero off a pattern and only
// generics read it. dialects/Sparse has the ways to compute a result.
//
//   linalg.generic ins(%A : tensor<?x?xf32, #CSR>) { 2 * a }
//   =>
//   loom.kernel [%entries] { 2 * %values[n] }, on the pattern of %A

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Combiners.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Support/Signature.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_LOWERSPARSEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

void describeResult(PublishOp op, StringRef field, Attribute value) {
  auto entry = op->getParentOfType<func::FuncOp>();
  SmallVector<Attribute> results(
      entry->getAttrOfType<ArrayAttr>(attr::kResults).getValue());
  NamedAttrList fields(cast<DictionaryAttr>(results[op.getPosition()]));
  fields.set(field, value);
  results[op.getPosition()] = fields.getDictionary(op.getContext());
  entry->setAttr(attr::kResults, ArrayAttr::get(op.getContext(), results));
}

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

class Lowering {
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

  bool isStored(Value value) const { return tensors.contains(value); }

  LogicalResult visit(Operation *op) {
    bool reads =
        llvm::any_of(op->getOperands(), [&](Value v) { return isStored(v); });
    bool gives = llvm::any_of(op->getResultTypes(), isSparse);
    Emitter e(op);
    if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
      for (auto read : generic.getBody()->getOps<tensor::ExtractOp>())
        reads |= isStored(read.getTensor());
      return reads || gives ? lowerGeneric(e, generic) : visitDense(generic);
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

  void define(Value tensor, Stored stored) {
    for (Operation *user : llvm::to_vector(tensor.getUsers())) {
      auto dim = dyn_cast<tensor::DimOp>(user);
      if (!dim)
        continue;
      Emitter e(dim);
      Expr size = e.index(0);
      for (auto [d, own] : llvm::enumerate(stored.pattern.shape))
        size = select(equal(e(dim.getIndex()), d), e(own), size);
      dim.replaceAllUsesWith(Value(size));
      dim.getSourceMutable().set(stored.values);
    }
    tensors[tensor] = std::move(stored);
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

  static Stored emptyLike(Emitter &e, Type type, Values shape) {
    Format format =
        Format::of(type).value_or(Format::plain(64, shape.size(), 0));
    Pattern pattern = Pattern::derive(e, LOOM_DERIVE_JOIN, format,
                                      std::move(shape), {0, 0}, {});
    // Dense levels have entries all the same.
    KernelBuilder kernel(e, Value(pattern.entries(e)));
    Value zeros = kernel.finish(kernel.e.zero(getElementTypeOrSelf(type)));
    return {pattern, flatten(e, zeros), /*isEmpty=*/true};
  }

  Stored inFormatOf(Emitter &e, const Stored &stored, Type type) const {
    auto order =
        llvm::to_vector(llvm::seq<unsigned>(stored.pattern.shape.size()));
    return convert(e, stored, Format::of(type).value_or(stored.pattern.format),
                   order);
  }

  Value denseOf(Emitter &e, Value tensor) const {
    return isStored(tensor) ? densify(e, tensors.at(tensor)) : tensor;
  }

  // Gives `result` the elements of `dense`.
  void defineDense(Emitter &e, Value result, Value dense) {
    if (std::optional<Format> format = Format::of(result.getType()))
      define(result, compress(e, dense, *format));
    else
      replaceWithCast(e, result, dense);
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

  LogicalResult lowerGeneric(Emitter &e, linalg::GenericOp op) {
    Formula formula(e, op, tensors);
    if (formula.inputs.size() > Formula::kMaxInputs)
      return emitError(op.getLoc())
             << "one op may read at most " << Formula::kMaxInputs
             << " sparse operands: compute it in several steps";
    replaced.push_back(op);
    Values everywhere;
    for (OpResult result : op->getResults()) {
      if (lowerResult(e, op, result))
        continue;
      if (everywhere.empty())
        everywhere = visitEverywhere(
            e, formula, llvm::map_to_vector(op.getDpsInits(), [&](Value init) {
              return denseOf(e, init);
            }));
      defineDense(e, result, everywhere[result.getResultNumber()]);
    }
    return success();
  }

  // Fails if the result needs a visit to every point.
  bool lowerResult(Emitter &e, linalg::GenericOp op, OpResult result) {
    Formula formula(e, op, tensors);
    unsigned position = result.getResultNumber();
    std::optional<Step> step = formula.stepOf(position);
    if (!step)
      return false;
    Goal goal{formula, *step, formula.keptBy(position),
              formula.supportOf(step->term, ignoredBy(e, *step))};
    Value init = op.getDpsInits()[position];
    std::optional<Format> format = Format::of(result.getType());
    // A zero changes nothing, by any combiner, in a result that starts at zero.
    bool ignoresZeros = step->combiner && format && tensors.at(init).isEmpty &&
                        formula.background().isZero(step->term);
    if (ignoresZeros)
      goal.support = formula.supportOf(step->term);

    if (staysSparse(goal, result, init)) {
      Stored sum =
          goal.support.empty()
              ? emptyLike(e, result.getType(), formula.extentsOf(goal.kept))
              : computeSparse(e, goal, format);
      // A bare tensor.empty has no zeros for sparse_tensor.reduce to start at.
      bool hasZeros = ignoresZeros || !init.getDefiningOp<tensor::EmptyOp>();
      if (step->combiner && isStored(init) &&
          (!tensors.at(init).isEmpty || (hasZeros && !isSum(*step))))
        addInit(e, *step->combiner, init, sum, result);
      else
        define(result, sum);
      return true;
    }
    Value dense;
    if (step->combiner && (!formula.inputs.empty() || goal.support.empty()))
      dense = reduceToDense(e, goal, denseOf(e, init));
    if (dense)
      defineDense(e, result, dense);
    return static_cast<bool>(dense);
  }

  // The term that leaves a result as it is, or null if that is zero.
  static Attribute ignoredBy(Emitter &e, const Step &step) {
    Attribute ignored;
    if (step.combiner && *step.combiner != Combiner::addf)
      matchPattern(neutral(e, *step.combiner, step.term.getType()),
                   m_Constant(&ignored));
    return ignored;
  }

  static bool isSum(const Step &step) {
    return !step.combiner ||
           llvm::is_contained({Combiner::addf, Combiner::addi, Combiner::ori},
                              *step.combiner);
  }

  bool staysSparse(const Goal &goal, Value result, Value init) const {
    if (goal.support.isEverywhere())
      return false;
    LoopList kept = among(goal.kept, goal.sparseLoops());
    if (isSparse(result.getType()))
      return (goal.support.empty() || !kept.empty()) &&
             (isSum(goal.step) || tensors.at(init).isEmpty);
    if (!takesSparse(result))
      return false;
    return !goal.step.combiner ||
           (isSum(goal.step) && kept.size() >= 2 && isFilledWithZeros(init));
  }

  // Whether every user of a tensor with a dense type can take a sparse one.
  static bool takesSparse(Value tensor) {
    return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
      Operation *user = use.getOwner();
      if (auto generic = dyn_cast<linalg::GenericOp>(user))
        return generic.isDpsInput(&use) &&
               !user->getParentOfType<linalg::GenericOp>();
      if (isa<tensor::CastOp>(user))
        return takesSparse(user->getResult(0));
      return isa<tensor::DimOp, tensor::ExtractOp, sparse_tensor::ConvertOp>(
          user);
    });
  }

  static bool isFilledWithZeros(Value tensor) {
    auto fill = tensor.getDefiningOp<linalg::GenericOp>();
    return fill && fill.getNumReductionLoops() == 0 &&
           einloom::Zeros(fill, {}).isZero(
               fill.getBody()->getTerminator()->getOperand(
                   cast<OpResult>(tensor).getResultNumber()));
  }

  // Combines the sparse tensor that a reduction starts from with its `sum`.
  void addInit(Emitter &e, Combiner combiner, Value init, const Stored &sum,
               Value result) {
    auto type = cast<RankedTensorType>(result.getType());
    auto stand = UnrealizedConversionCastOp::create(e, type, ValueRange());
    tensors[stand.getResult(0)] = sum;
    AffineMap identity = e.getMultiDimIdentityMap(type.getRank());
    auto both = linalg::GenericOp::create(
        e, TypeRange(type), stand.getResults(), init,
        ArrayRef{identity, identity},
        SmallVector(type.getRank(), utils::IteratorType::parallel),
        [&](OpBuilder &, Location, ValueRange terms) {
          linalg::YieldOp::create(e, combine(e, combiner, terms[1], terms[0]));
        });
    replaced.append({stand, both});
    lowerResult(e, both, both->getResult(0));
    define(result, tensors.at(both.getResult(0)));
  }

  StoredTensors tensors;
  // In an order in which each comes after what it uses.
  SmallVector<Operation *> replaced;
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
