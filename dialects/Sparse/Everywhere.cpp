// The way that always works: a dense generic that visits every point. A sparse
// input is densified only if the result is at least as large. Otherwise each of
// its elements is searched for, which is slow but takes no memory.

#include "dialects/Sparse/Results.h"

namespace mlir::loom {

static Stored onesLike(Emitter &e, const Stored &stored) {
  KernelBuilder kernel(e, Value(stored.pattern.entries(e)));
  return {stored.pattern, flatten(e, kernel.finish(kernel.e.boolean(true)))};
}

// Not so for a diagonal, or for subscripts that are computed.
static bool hasOwnLoops(const SparseInput &input) {
  return !input.loops.empty() && llvm::all_of(input.loops, [&](unsigned loop) {
    return llvm::count(input.loops, loop) == 1;
  });
}

Values visitEverywhere(Emitter &e, Formula &formula, ValueRange inits) {
  linalg::GenericOp op = formula.op;
  // Dead unless the body asks what is stored.
  SmallVector<Element> copies(formula.inputs.size());
  for (auto [copy, input] : llvm::zip(copies, formula.inputs))
    if (op.getNumReductionLoops() == 0 && hasOwnLoops(input))
      copy = {densify(e, input.stored), densify(e, onesLike(e, input.stored))};

  // A generic takes its extents from its operands alone.
  Values rulers;
  SmallVector<AffineMap> maps;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop) {
    if (llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
          return llvm::is_contained(
              op.getMatchingIndexingMap(&init).getResults(),
              e.getAffineDimExpr(loop));
        }))
      continue;
    rulers.push_back(tensor::EmptyOp::create(
        e, getAsOpFoldResult(formula.extents[loop]), e.getI1Type()));
    maps.push_back(
        AffineMap::get(op.getNumLoops(), 0, e.getAffineDimExpr(loop)));
  }
  for (OpOperand &init : op.getDpsInitsMutable())
    maps.push_back(op.getMatchingIndexingMap(&init));
  auto generic = linalg::GenericOp::create(e, inits.getTypes(), rulers, inits,
                                           maps, op.getIteratorTypesArray());

  Emitter outer(generic), body(generic);
  Block *block = body.createBlock(&generic.getRegion());
  for (Value operand : generic->getOperands())
    block->addArgument(getElementTypeOrSelf(operand), e.getLoc());
  Values indices;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    indices.push_back(linalg::IndexOp::create(body, loop));
  IRMapping mapping;
  for (auto [old, element] :
       llvm::zip(op.getRegionOutputArgs(), generic.getRegionOutputArgs()))
    if (op.getNumReductionLoops() != 0)
      mapping.map(old, element);
  auto read = [&](size_t i, ValueRange subscripts) -> Element {
    if (copies[i].value)
      return {tensor::ExtractOp::create(body, copies[i].value, subscripts),
              tensor::ExtractOp::create(body, copies[i].isStored, subscripts)};
    const Stored &stored = formula.inputs[i].stored;
    return stored.atOrNone(outer, body,
                           stored.pattern.find(outer, body, subscripts));
  };
  formula.emit(body, indices, read, mapping);
  body.clone(*op.getBody()->getTerminator(), mapping);
  return generic.getResults();
}

} // namespace mlir::loom
