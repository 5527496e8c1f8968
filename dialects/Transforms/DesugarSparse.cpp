// Rewrites the ops of upstream's sparse_tensor dialect, and sparse constants,
// as the few that LowerSparse knows: convert, assemble, and scalar code that
// asks what is stored.
//
//   sparse_tensor.unary %a present = { f } absent = {}
//   =>
//   arith.select (loom.stored %a), (loom.keep f(%a)), 0

#include "dialects/Sparse/Format.h"
#include "dialects/Support/Combiners.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/Pipeline.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/InliningUtils.h"

#include <numeric>

namespace mlir::loom {
#define GEN_PASS_DEF_DESUGARSPARSEPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

namespace sparse = sparse_tensor;

Expr inlined(Emitter &e, Region &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    e.clone(op, mapping);
  return e(
      mapping.lookupOrDefault(region.front().getTerminator()->getOperand(0)));
}

// What a region of a set operation stores. An empty one stores nothing.
Expr branch(Emitter &e, Operation *op, Region &region, ValueRange arguments) {
  if (region.empty())
    return e.zero(op->getResult(0).getType());
  return e.fold<KeepOp>(inlined(e, region, arguments));
}

void desugar(Emitter &e, sparse::UnaryOp op) {
  replace(op, {select(e.fold<StoredOp>(op.getX()),
                      branch(e, op, op.getPresentRegion(), op.getX()),
                      branch(e, op, op.getAbsentRegion(), {}))});
}

void desugar(Emitter &e, sparse::BinaryOp op) {
  Value x = op.getX(), y = op.getY();
  Expr left =
      op.getLeftIdentity() ? e(x) : branch(e, op, op.getLeftRegion(), x);
  Expr right =
      op.getRightIdentity() ? e(y) : branch(e, op, op.getRightRegion(), y);
  Expr both = branch(e, op, op.getOverlapRegion(), {x, y});
  Expr hasY = e.fold<StoredOp>(y);
  replace(op, {select(e.fold<StoredOp>(x), select(hasY, both, left),
                      select(hasY, right, e.zero(op.getType())))});
}

// The pattern stays that of the operand, with zeros for what is not selected.
void desugar(Emitter &e, sparse::SelectOp op) {
  replace(op, {select(inlined(e, op.getRegion(), op.getX()), e(op.getX()),
                      e.zero(op.getType()))});
}

// Only stored terms take part.
void desugar(Emitter &e, sparse::ReduceOp op) {
  auto generic = op->getParentOfType<linalg::GenericOp>();
  bool isSumFirst =
      llvm::is_contained(generic.getRegionOutputArgs(), op.getX());
  Value sum = op->getOperand(isSumFirst ? 0 : 1),
        term = op->getOperand(isSumFirst ? 1 : 0);
  Expr isStored = e.fold<StoredOp>(term);
  Block &body = op.getRegion().front();
  Operation &step = body.front();
  std::optional<Combiner> combiner =
      symbolizeCombiner(step.getName().stripDialect());
  if (combiner &&
      body.getTerminator()->getOperand(0).getDefiningOp() == &step &&
      std::ranges::is_permutation(Values(step.getOperands()),
                                  Values(body.getArguments())))
    return replace(
        op, {inlined(e, op.getRegion(),
                     {sum, select(isStored, e(term),
                                  e(startOf(e, *combiner, op.getType())))})});
  replace(op,
          {select(isStored, inlined(e, op.getRegion(), {op.getX(), op.getY()}),
                  e(sum))});
}

void desugar(Emitter &e, sparse::NumberOfEntriesOp op) {
  auto type = RankedTensorType::get(ShapedType::kDynamic,
                                    getElementTypeOrSelf(op.getTensor()));
  replace(op, {e.dim(ValuesOp::create(e, type, op.getTensor()), 0)});
}

void desugar(Emitter &, sparse::LoadOp op) { replace(op, op.getTensor()); }

// Upstream folds a transposition that moves nothing to its operand, even if the
// result is of another format.
void desugar(Emitter &e, linalg::TransposeOp op) {
  if (!isSparse(op.getInput().getType()) && !isSparse(op.getInit().getType()))
    return;
  IRRewriter rewriter(e);
  (void)linalg::generalizeNamedOp(rewriter, op);
}

// Orders the entries of a `sparse<...>` as a list of coordinates. Of several at
// one place, the last counts.
Value assembleList(Emitter &e, SparseElementsAttr constant) {
  int64_t rank = constant.getType().getRank();
  SmallVector<int64_t> coordinates(constant.getIndices().getValues<int64_t>());
  auto placeOf = [&](int64_t entry) {
    return ArrayRef(coordinates).slice(entry * rank, rank);
  };
  SmallVector<int64_t> order(coordinates.size() / rank);
  std::iota(order.begin(), order.end(), 0);
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return placeOf(a) == placeOf(b) ? a > b : placeOf(a) < placeOf(b);
  });
  order.erase(
      llvm::unique(order, [&](int64_t a,
                              int64_t b) { return placeOf(a) == placeOf(b); }),
      order.end());

  auto numbers = [&](ArrayRef<int64_t> array) -> Value {
    return arith::ConstantOp::create(e, e.getI64TensorAttr(array));
  };
  Values arrays{numbers({0, std::ssize(order)})};
  SmallVector<sparse::LevelType> levels;
  for (int64_t d = 0; d < rank; ++d) {
    arrays.push_back(numbers(llvm::map_to_vector(
        order, [&](int64_t entry) { return placeOf(entry)[d]; })));
    std::vector<sparse::LevelPropNonDefault> properties;
    if (d + 1 < rank)
      properties.push_back(sparse::LevelPropNonDefault::Nonunique);
    if (d > 0)
      properties.push_back(sparse::LevelPropNonDefault::SoA);
    levels.push_back(
        *sparse::buildLevelType(d == 0 ? sparse::LevelFormat::Compressed
                                       : sparse::LevelFormat::Singleton,
                                properties));
  }
  auto all = constant.getValues().getValues<Attribute>();
  Type element = constant.getElementType();
  Value values = arith::ConstantOp::create(
      e, DenseElementsAttr::get(
             RankedTensorType::get(std::ssize(order), element),
             llvm::map_to_vector(order, [&](int64_t entry) -> Attribute {
               return all[entry];
             })));
  auto list = RankedTensorType::get(
      constant.getType().getShape(), element,
      sparse::SparseTensorEncodingAttr::get(e.getContext(), levels, AffineMap(),
                                            AffineMap(), 64, 64));
  return sparse::AssembleOp::create(e, list, arrays, values);
}

void desugar(Emitter &e, arith::ConstantOp op) {
  auto entries = dyn_cast<SparseElementsAttr>(op.getValue());
  Value source;
  if (entries && entries.getType().getRank() > 0 && staysSparse(op))
    source = assembleList(e, entries);
  else if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
           dense && isSparse(op.getType()))
    source = arith::ConstantOp::create(
        e, dense.reshape(cast<RankedTensorType>(op.getType()).dropEncoding()));
  if (source && isSparse(op.getType()))
    source = sparse::ConvertOp::create(e, op.getType(), source);
  if (source)
    replace(op, source);
}

struct DesugarSparsePass : impl::DesugarSparsePassBase<DesugarSparsePass> {
  void runOnOperation() override {
    for (Operation *op : collect(getOperation())) {
      Emitter e(op);
      TypeSwitch<Operation *>(op)
          .Case<sparse::UnaryOp, sparse::BinaryOp, sparse::SelectOp,
                sparse::ReduceOp, sparse::NumberOfEntriesOp, sparse::LoadOp,
                arith::ConstantOp, linalg::TransposeOp>(
              [&](auto known) { desugar(e, known); });
    }
  }
};

struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

void registerSparseInliner(DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *, sparse::SparseTensorDialect *dialect) {
        dialect->addInterfaces<Inliner>();
      });
}

} // namespace mlir::loom
