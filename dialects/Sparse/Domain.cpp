#include "dialects/Sparse/Domain.h"

#include "dialects/Support/Marks.h"

namespace mlir::loom {

LoopList among(ArrayRef<unsigned> loops, ArrayRef<unsigned> others) {
  return llvm::filter_to_vector(
      loops, [&](unsigned loop) { return llvm::is_contained(others, loop); });
}

LoopList except(ArrayRef<unsigned> loops, ArrayRef<unsigned> others) {
  return llvm::filter_to_vector(
      loops, [&](unsigned loop) { return !llvm::is_contained(others, loop); });
}

LoopList positionsIn(ArrayRef<unsigned> list, ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(loops, [&](unsigned loop) -> unsigned {
    return llvm::find(list, loop) - list.begin();
  });
}

// The loops of a dense operand, or none unless each subscript is its own loop.
static LoopList loopsOf(const Formula::Source &source) {
  return source.tensor && source.map.isProjectedPermutation()
             ? loopsIn(source.map)
             : LoopList();
}

Domain::Domain(Emitter &e, Formula &formula, const Support &support,
               const Layout &joined, function_ref<bool(const Layout &)> suits)
    : formula(formula) {
  Clause needed = support.mentioned();
  const SparseInput &first = formula.inputs[std::countr_zero(needed)];
  pattern = first.stored.pattern;
  loops = first.loops;
  bool isFirst = std::ranges::is_permutation(loops, joined.loops) &&
                 suits({pattern.format, loops});
  for (auto [i, input] : llvm::enumerate(formula.inputs))
    isFirst &= (needed >> i & 1) == 0 || isAligned(input);

  if (isFirst) {
    sources = join(e, {{needed}}, {pattern.format, loops});
  } else {
    pattern = sources = join(e, support, joined);
    loops = joined.loops;
    if (joined.format.levels.back().kind != LOOM_LEVEL_DENSE)
      certain = llvm::accumulate(support, needed, std::bit_and<>());
  }
  sampleOnce(e);
  prepareGathers(e, formula, loops);
}

Pattern Domain::join(Emitter &e, const Support &support,
                     const Layout &layout) const {
  SmallVector<int64_t> integers{std::ssize(formula.inputs)};
  Values handles;
  for (const SparseInput &input : formula.inputs) {
    llvm::append_range(integers, positionsIn(layout.loops, input.loops));
    handles.push_back(input.stored.pattern.handle);
  }
  integers.push_back(std::ssize(support));
  llvm::append_range(integers, support);
  return Pattern::derive(e, LOOM_DERIVE_JOIN, layout.format,
                         formula.extentsOf(layout.loops), integers, handles);
}

// An operand with every loop of the pattern is read at few of its elements.
// Fusion inlines what computes it into a kernel that reads just those.
void Domain::sampleOnce(Emitter &e) {
  for (auto [element, source] :
       llvm::zip(formula.op.getBody()->getArguments(), formula.sources)) {
    LoopList own = loopsOf(source);
    if (loops.size() < 2 || !except(loops, own).empty())
      continue;
    source.mark = mark::kSampled;
    if (own.size() != loops.size() || source.tensor.getDefiningOp<ArgumentOp>())
      continue;
    KernelBuilder kernel(e, Value(pattern.entries(e)));
    Values at =
        pattern.climb(kernel, pattern.format.levels.size(), kernel.index(0));
    auto read = tensor::ExtractOp::create(
        kernel.e, source.tensor,
        llvm::map_to_vector(positionsIn(loops, own),
                            [&](unsigned d) { return at[d]; }));
    read->setAttr(mark::kSampled, e.getUnitAttr());
    samples[element] = kernel.finish(read);
  }
}

Value Domain::evaluate(KernelBuilder &kernel, Value term, Expr entry,
                       ValueRange at, Values indices) {
  Emitter &e = kernel.e;
  for (auto [loop, index] : llvm::zip(loops, at))
    indices[loop] = index;
  for (auto [index, extent] : llvm::zip(indices, formula.extents))
    if (!index)
      index = kernel.addDepth(extent);

  IRMapping mapping;
  for (auto [element, sample] : samples)
    mapping.map(element, tensor::ExtractOp::create(e, sample, Value(entry)));
  auto read = [&](size_t i, ValueRange) {
    const SparseInput &input = formula.inputs[i];
    if (isAligned(input))
      return input.stored.at(e, entry);
    Expr source =
        readIndex(e, sources.array(kernel.outer, LOOM_ARRAY_SOURCES, i), entry);
    return certain >> i & 1 ? input.stored.at(e, source)
                            : input.stored.atOrNone(kernel.outer, e, source);
  };
  formula.emit(e, indices, read, mapping);
  return mapping.lookupOrDefault(term);
}

static size_t contiguousDimension(Value tensor) {
  size_t rank = cast<ShapedType>(tensor.getType()).getRank();
  auto argument = tensor.getDefiningOp<ArgumentOp>();
  if (!argument || !argument.getStrides())
    return rank - 1;
  return llvm::find(*argument.getStrides(), 1) - argument.getStrides()->begin();
}

void prepareGathers(Emitter &e, Formula &formula, ArrayRef<unsigned> sparse) {
  for (Formula::Source &source : formula.sources) {
    LoopList own = loopsOf(source), order = among(own, sparse);
    LoopList rows = except(own, sparse);
    if (order.empty() || !source.mark.empty())
      continue;
    source.mark = mark::kGathered;
    size_t contiguous = contiguousDimension(source.tensor);
    if (rows.empty() ||
        (contiguous < own.size() && llvm::is_contained(rows, own[contiguous])))
      continue;
    llvm::append_range(order, rows);
    source.tensor = transpose(e, source.tensor, positionsIn(own, order));
    source.map = AffineMap::getMultiDimMapWithTargets(source.map.getNumDims(),
                                                      order, e.getContext());
  }
}

// Whether `format` has the levels of `stored`, with its dimensions renamed.
static bool isRenamed(Format old, const Format &format,
                      ArrayRef<unsigned> order) {
  for (LoomLevel &level : old.levels)
    level.dimension = order[level.dimension];
  return old == format;
}

Stored convert(Emitter &e, const Stored &stored, const Format &format,
               ArrayRef<unsigned> order) {
  const Pattern &old = stored.pattern;
  if (llvm::is_sorted(order) && old.format == format)
    return stored;
  Values shape(order.size());
  for (auto [dimension, size] : llvm::zip(order, old.shape))
    shape[dimension] = size;
  if (isRenamed(old.format, format, order))
    return {Pattern::derive(e, LOOM_DERIVE_VIEW, format, shape,
                            std::ssize(format.levels), old.handle),
            stored.values};

  SmallVector<int64_t> integers{1};
  llvm::append_range(integers, order);
  integers.append({1, 1});
  Pattern pattern =
      Pattern::derive(e, LOOM_DERIVE_JOIN, format, shape, integers, old.handle);
  KernelBuilder kernel(e, Value(pattern.entries(e)));
  Expr source =
      readIndex(kernel.e, pattern.array(kernel.outer, LOOM_ARRAY_SOURCES, 0),
                kernel.index(0));
  Element element = format.levels.back().kind == LOOM_LEVEL_DENSE
                        ? stored.atOrNone(kernel.outer, kernel.e, source)
                        : stored.at(kernel.e, source);
  return {pattern, flatten(e, kernel.finish(element.value))};
}

} // namespace mlir::loom
