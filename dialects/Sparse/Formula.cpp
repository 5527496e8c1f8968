#include "dialects/Sparse/Formula.h"

#include "dialects/Support/Combiners.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom {

Clause Support::mentioned() const {
  Clause all = 0;
  for (Clause clause : *this)
    all |= clause;
  return all;
}

LoopList loopsIn(AffineMap map) {
  LoopList loops;
  for (AffineExpr subscript : map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(subscript);
    if (!loop)
      return {};
    loops.push_back(loop.getPosition());
  }
  return loops;
}

Formula::Formula(Emitter &e, linalg::GenericOp op, const StoredTensors &tensors)
    : op(op), extents(op.getNumLoops()) {
  Values empty;
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = operand.get(),
          element = op.getMatchingBlockArgument(&operand);
    AffineMap map = op.getMatchingIndexingMap(&operand);
    auto found = tensors.find(tensor);
    bool isDense = found == tensors.end();
    for (auto [d, subscript] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(subscript))
        if (Value &extent = extents[loop.getPosition()];
            !extent || !isDense || !getConstantIntValue(extent))
          extent = isDense ? (extent ? extent : e.dim(tensor, d))
                           : found->second.pattern.shape[d];
    bool isRead = !element.use_empty() &&
                  (op.isDpsInput(&operand) || op.getNumReductionLoops() == 0);
    sources.push_back({isRead && isDense ? tensor : Value(), map, {}});
    if (isRead && !isDense && found->second.isEmpty)
      empty.push_back(element);
    else if (isRead && !isDense)
      addInput(tensor, found->second, element, map);
  }
  for (auto read : op.getBody()->getOps<tensor::ExtractOp>())
    if (auto found = tensors.find(read.getTensor()); found != tensors.end())
      addInput(read.getTensor(), found->second, read, AffineMap());

  for (Clause stored = 0;
       inputs.size() <= kMaxInputs && stored >> inputs.size() == 0; ++stored) {
    Values absent = empty;
    for (auto [i, input] : llvm::enumerate(inputs))
      if ((stored >> i & 1) == 0)
        llvm::append_range(absent, input.elements);
    zeros.emplace_back(op, absent);
  }
}

void Formula::addInput(Value tensor, const Stored &stored, Value element,
                       AffineMap map) {
  LoopList loops = map ? loopsIn(map) : LoopList();
  for (SparseInput &input : inputs)
    if (input.tensor == tensor && input.loops == loops && !loops.empty())
      return input.elements.push_back(element);
  inputs.push_back({tensor, stored, loops, {element}});
}

std::optional<Step> Formula::stepOf(unsigned result) {
  bool isSimple = llvm::all_of(*op.getBody(), [](Operation &nested) {
    return nested.getNumRegions() == 0 && isMemoryEffectFree(&nested) &&
           llvm::none_of(nested.getResultTypes(), llvm::IsaPred<ShapedType>) &&
           !isa<affine::AffineDialect>(nested.getDialect()) &&
           !isa<tensor::DimOp>(nested);
  });
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(result));
  if (!isSimple || !map.isProjectedPermutation() ||
      map.getNumResults() != op.getNumParallelLoops() ||
      llvm::any_of(inputs, [](auto &input) { return input.loops.empty(); }))
    return std::nullopt;
  return matchStep(result);
}

std::optional<Step> Formula::matchStep(unsigned result) {
  Value next = op.getBody()->getTerminator()->getOperand(result);
  if (op.getNumReductionLoops() == 0)
    return Step{std::nullopt, next};
  if (auto steps = matchAccumulation(op, result); steps.size() == 1)
    return Step{steps[0].combiner, steps[0].term};
  Value accumulator = op.getRegionOutputArgs()[result];
  auto sum = next.getDefiningOp<complex::AddOp>();
  if (!sum || op.getNumResults() != 1 || !accumulator.hasOneUse() ||
      *accumulator.user_begin() != sum)
    return std::nullopt;
  return Step{Combiner::addf, sum->getOperand(sum.getLhs() == accumulator)};
}

LoopList Formula::keptBy(unsigned result) {
  return loopsIn(op.getMatchingIndexingMap(op.getDpsInitOperand(result)));
}

LoopList Formula::loopsOf(Clause clause) const {
  SetVector<unsigned, LoopList> loops;
  for (auto [i, input] : llvm::enumerate(inputs))
    if (clause >> i & 1)
      for (const LoomLevel &level : input.stored.pattern.format.levels)
        loops.insert(input.loops[level.dimension]);
  return loops.takeVector();
}

Values Formula::extentsOf(ArrayRef<unsigned> loops) const {
  return llvm::map_to_vector(loops, [&](unsigned i) { return extents[i]; });
}

Support Formula::supportOf(Value value, Attribute ignored) const {
  Support support;
  for (auto [stored, known] : llvm::enumerate(zeros)) {
    bool isImplied = llvm::any_of(
        support, [&](Clause clause) { return (clause & ~stored) == 0; });
    if (!isImplied &&
        (ignored ? known.constantOf(value) != ignored : !known.isZero(value)))
      support.push_back(stored);
  }
  return support;
}

bool Formula::backgroundVaries(Value value, ArrayRef<unsigned> loops) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (Value(needed[i]).getParentBlock() != op.getBody() ||
        background().constantOf(needed[i]))
      continue;
    auto index = needed[i].getDefiningOp<linalg::IndexOp>();
    auto element = dyn_cast<BlockArgument>(needed[i]);
    if (llvm::any_of(loops, [&](unsigned loop) {
          return element
                     ? sources[element.getArgNumber()].map.isFunctionOfDim(loop)
                     : index && index.getDim() == loop;
        }))
      return true;
    if (!element)
      needed.insert_range(needed[i].getDefiningOp()->getOperands());
  }
  return false;
}

Expr Formula::holds(Emitter &e, const Support &support,
                    ValueRange areStored) const {
  Expr any = e.boolean(false);
  for (Clause clause : support) {
    Expr all = e.boolean(true);
    for (auto [i, isStored] : llvm::enumerate(areStored))
      if (clause >> i & 1)
        all = all & e(isStored);
    any = any | all;
  }
  return any;
}

Values Formula::emit(Emitter &e, ValueRange indices, Reader read,
                     IRMapping &mapping) {
  Values areStored(inputs.size(), e.boolean(true));
  auto readSparse = [&](Value element, ValueRange subscripts) {
    for (auto [i, input] : llvm::enumerate(inputs))
      if (llvm::is_contained(input.elements, element)) {
        auto [value, isStored] = read(i, subscripts);
        mapping.map(element, value);
        areStored[i] = isStored;
        return true;
      }
    return false;
  };
  for (auto [element, source] :
       llvm::zip(op.getBody()->getArguments(), sources)) {
    if (mapping.contains(element))
      continue;
    Values at = *affine::expandAffineMap(e, e.getLoc(), source.map, indices);
    if (source.tensor && !isa<TensorType>(source.tensor.getType())) {
      mapping.map(element, source.tensor);
    } else if (source.tensor) {
      auto extract = tensor::ExtractOp::create(e, source.tensor, at);
      if (!source.mark.empty())
        extract->setAttr(source.mark, e.getUnitAttr());
      mapping.map(element, extract);
    } else if (!readSparse(element, at) && background().isZero(element)) {
      mapping.map(element, Value(e.zero(element.getType())));
    }
  }

  auto isReady = [&](Value value) {
    return value.getParentBlock() != op.getBody() || mapping.contains(value);
  };
  auto mapped = [&](Value value) { return mapping.lookupOrDefault(value); };
  for (Operation &nested : op.getBody()->without_terminator()) {
    Value result = nested.getNumResults() == 1 ? nested.getResult(0) : Value();
    if ((result && mapping.contains(result)) ||
        !llvm::all_of(nested.getOperands(), isReady))
      continue;
    auto extract = dyn_cast<tensor::ExtractOp>(nested);
    if (extract &&
        readSparse(result, llvm::map_to_vector(extract.getIndices(), mapped)))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
      mapping.map(result, indices[index.getDim()]);
    } else if (isa<KeepOp>(nested)) {
      mapping.map(result, mapped(nested.getOperand(0)));
    } else if (isa<StoredOp>(nested)) {
      mapping.map(result,
                  Value(holds(e, supportOf(nested.getOperand(0)), areStored)));
    } else {
      e.clone(nested, mapping);
      // An absent factor gives zero even against NaN or infinity.
      if (einloom::isProduct(&nested) && !result.getType().isIntOrIndex())
        mapping.map(result,
                    Value(select(holds(e, supportOf(result), areStored),
                                 e(mapped(result)), e.zero(result.getType()))));
    }
  }
  return areStored;
}

} // namespace mlir::loom
