// Sparse results. The first levels of the domain are the result's pattern, and
// a kernel computes a value for each of their nodes. Loops that no sparse input
// has become dense levels behind them.
//
//   S[i, j] += A[i, j] * p[i, k] * q[j, k]
//   =>
//   kernel [entries] over [k] { a[n] * p[parent[n], k] * q[crd[n], k] }

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Combiners.h"

namespace mlir::loom {

// Whether the first levels have the `kept` loops, and store only nodes with
// entries under them.
static bool startsWith(const Layout &layout, ArrayRef<unsigned> kept) {
  if (kept.size() == layout.loops.size())
    return true;
  return layout.format.isPlain() &&
         layout.format.levels[kept.size() - 1].kind != LOOM_LEVEL_DENSE &&
         llvm::all_of(llvm::seq(kept.size()), [&](size_t level) {
           return llvm::is_contained(kept, layout.loopOf(level));
         });
}

// A dense level takes memory for each index of `loop`, which may be far more
// than there are entries. So it needs a result or an input that has one too.
static bool affordsDenseLevel(const Goal &goal, unsigned loop,
                              const std::optional<Format> &format) {
  auto startsDense = [&](const Layout &layout) {
    return layout.format.levels[0].kind == LOOM_LEVEL_DENSE &&
           layout.loopOf(0) == loop;
  };
  return (format && startsDense({*format, goal.kept})) ||
         llvm::any_of(goal.formula.inputs, [&](const SparseInput &input) {
           return startsDense({input.stored.pattern.format, input.loops});
         });
}

static Layout joinedLayout(const Goal &goal, ArrayRef<unsigned> kept,
                           const std::optional<Format> &format) {
  LoopList all = goal.sparseLoops();
  if (format && kept.size() == all.size() && kept.size() == goal.kept.size())
    return {*format, goal.kept};
  LoopList loops(kept);
  if (format)
    llvm::sort(loops, [&](unsigned a, unsigned b) {
      LoopList dimensions = positionsIn(goal.kept, {a, b});
      return format->levelOf(dimensions[0]) < format->levelOf(dimensions[1]);
    });
  llvm::append_range(loops, except(all, loops));
  bool startsDense =
      kept.size() > 1 && affordsDenseLevel(goal, loops[0], format);
  return {Format::plain(format ? format->indexBits : goal.indexBits(),
                        loops.size(), startsDense),
          loops};
}

// The first `levels` levels of the domain and then `dense` loops, as a pattern
// with the dimensions of the result.
static Pattern patternOf(Emitter &e, const Goal &goal, const Domain &domain,
                         size_t levels, ArrayRef<unsigned> dense) {
  Format format = domain.pattern.format;
  format.levels.truncate(levels);
  for (LoomLevel &level : format.levels)
    level.dimension = positionsIn(goal.kept, domain.loops[level.dimension])[0];
  for (unsigned dimension : positionsIn(goal.kept, dense))
    format.levels.push_back({LOOM_LEVEL_DENSE, dimension, 1, 0});
  if (format == domain.pattern.format && goal.kept == domain.loops)
    return domain.pattern;
  return Pattern::derive(e, LOOM_DERIVE_VIEW, format,
                         goal.formula.extentsOf(goal.kept),
                         static_cast<int64_t>(levels), domain.pattern.handle);
}

static Stored computeOnDomain(Emitter &e, const Goal &goal,
                              const std::optional<Format> &format) {
  Formula &formula = goal.formula;
  LoopList kept = among(goal.sparseLoops(), goal.kept);
  LoopList dense = except(goal.kept, kept);
  Domain domain(e, formula, goal.support, joinedLayout(goal, kept, format),
                [&](const Layout &layout) { return startsWith(layout, kept); });
  const Pattern &pattern = domain.pattern;
  size_t levels = kept.size() == domain.loops.size()
                      ? pattern.format.levels.size()
                      : kept.size();
  Pattern result = patternOf(e, goal, domain, levels, dense);

  Values sizes = formula.extentsOf(dense), indices(formula.extents.size());
  sizes.insert(sizes.begin(), pattern.nodes(e, levels));
  KernelBuilder kernel(e, sizes);
  for (auto [d, loop] : llvm::enumerate(dense))
    indices[loop] = kernel.index(d + 1);
  Values at = pattern.climb(kernel, levels, kernel.index(0));
  Expr entry = pattern.descend(kernel, levels, kernel.index(0), at);
  Value value = domain.evaluate(kernel, goal.step.term, entry, at, indices);
  if (std::optional<Combiner> combiner = goal.step.combiner)
    value = kernel.reduce(*combiner,
                          startOf(kernel.e, *combiner, value.getType()), value);
  return {result, flatten(e, kernel.finish(value))};
}

Stored computeSparse(Emitter &e, const Goal &goal,
                     std::optional<Format> format) {
  std::optional<Product> product;
  if (goal.kept.size() == 2 && goal.formula.extents.size() == 3 &&
      goal.step.combiner)
    product = Product::match(
        e, goal, goal.kept[format ? format->levels[0].dimension : 0],
        format ? format->indexBits : goal.indexBits());
  if (!product) {
    Stored stored = computeOnDomain(e, goal, format);
    return convert(e, stored, format.value_or(stored.pattern.format),
                   positionsIn(goal.kept, goal.kept));
  }
  Stored rows = product->multiply(e, goal);
  LoopList order = positionsIn(goal.kept, {product->row, product->column});
  Format renamed = rows.pattern.format;
  for (LoomLevel &level : renamed.levels)
    level.dimension = order[level.dimension];
  return convert(e, rows, format.value_or(renamed), order);
}

} // namespace mlir::loom
