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

// A generic over all loops of `formula`, with the results that start from
// `inits`. `finish` ends its body, given the old elements and a way to read.
static Values visit(Emitter &e, Formula &formula, ValueRange inits,
                    ArrayRef<AffineMap> resultMaps,
                    function_ref<void(Emitter &, ValueRange indices,
                                      ValueRange old, Formula::Reader)>
                        finish) {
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
    if (llvm::any_of(resultMaps, [&](AffineMap map) {
          return llvm::is_contained(map.getResults(), e.getAffineDimExpr(loop));
        }))
      continue;
    rulers.push_back(tensor::EmptyOp::create(
        e, getAsOpFoldResult(formula.extents[loop]), e.getI1Type()));
    maps.push_back(
        AffineMap::get(op.getNumLoops(), 0, e.getAffineDimExpr(loop)));
  }
  llvm::append_range(maps, resultMaps);
  auto generic = linalg::GenericOp::create(e, inits.getTypes(), rulers, inits,
                                           maps, op.getIteratorTypesArray());

  Emitter outer(generic), body(generic);
  Block *block = body.createBlock(&generic.getRegion());
  for (Value operand : generic->getOperands())
    block->addArgument(getElementTypeOrSelf(operand), e.getLoc());
  Values indices;
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop)
    indices.push_back(linalg::IndexOp::create(body, loop));
  auto read = [&](size_t i, ValueRange subscripts) -> Element {
    if (copies[i].value)
      return {tensor::ExtractOp::create(body, copies[i].value, subscripts),
              tensor::ExtractOp::create(body, copies[i].isStored, subscripts)};
    const Stored &stored = formula.inputs[i].stored;
    return stored.atOrNone(outer, body,
                           stored.pattern.find(outer, body, subscripts));
  };
  finish(body, indices, generic.getRegionOutputArgs(), read);
  return generic.getResults();
}

Values visitEverywhere(Emitter &e, Formula &formula, ValueRange inits) {
  linalg::GenericOp op = formula.op;
  return visit(e, formula, inits,
               ArrayRef(op.getIndexingMapsArray()).take_back(inits.size()),
               [&](Emitter &body, ValueRange indices, ValueRange old,
                   Formula::Reader read) {
                 IRMapping mapping;
                 if (op.getNumReductionLoops() != 0)
                   mapping.map(op.getRegionOutputArgs(), old);
                 formula.emit(body, indices, read, mapping);
                 body.clone(*op.getBody()->getTerminator(), mapping);
               });
}

Value findStored(Emitter &e, Formula &formula, OpResult result,
                 const Stored &init) {
  std::optional<Step> step = formula.matchStep(result.getResultNumber());
  if (!step || formula.supportOf(step->term).isEverywhere())
    return nullptr;
  Stored start = onesLike(e, init);
  start.isEmpty = init.isEmpty || !step->combiner;
  return visit(e, formula, densify(e, start),
               formula.op.getIndexingMapMatchingResult(result),
               [&](Emitter &body, ValueRange indices, ValueRange old,
                   Formula::Reader read) {
                 IRMapping mapping;
                 Values areStored = formula.emit(body, indices, read, mapping);
                 Expr holds = formula.holds(body, formula.supportOf(step->term),
                                            areStored);
                 linalg::YieldOp::create(body, Value(body(old[0]) | holds));
               })[0];
}

} // namespace mlir::loom
