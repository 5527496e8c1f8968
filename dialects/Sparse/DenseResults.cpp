// Reductions into a dense result. Its indices locate nodes of the pattern where
// a level allows that, and the other levels become depths that scatter.
//
//   y[i] += A[i, j] * x[j]  in CSR
//   =>
//   kernel [m] over [p within(pos[i], pos[i + 1])] { a[p] * x[crd[p]] }

#include "dialects/Sparse/Results.h"
#include "dialects/Support/Combiners.h"

namespace mlir::loom {
namespace {

// A scatter into a vector runs in parallel as slices, each with a vector of its
// own. Clearing and adding one costs about as much as its length in entries.
constexpr int64_t kMaxSlices = 16, kEntriesPerElement = 4;
constexpr int64_t kMinSliceEntries = 1 << 14;

// Gathering rows of this width on all threads repays transposing the pattern,
// even one that does not outlive the call and keep its transpose.
constexpr double kMinTransposedWidth = 64;

// Builds the term at `indices`, where the loops that are null are visited. It
// sets those that it does not follow to what they are at each term.
using Terms = function_ref<Value(KernelBuilder &, Values &indices)>;

// Sparse loops come first, so that vectors along the others are contiguous.
Value reduceTerms(Emitter &e, const Goal &goal, ArrayRef<unsigned> located,
                  Value init, Terms terms) {
  LoopList order = among(goal.kept, goal.sparseLoops());
  LoopList scattered = except(order, located);
  llvm::append_range(order, except(goal.kept, order));
  KernelBuilder kernel(e, goal.formula.extentsOf(order));
  Values indices(goal.formula.extents.size()), place;
  for (auto [d, loop] : llvm::enumerate(order))
    if (!llvm::is_contained(scattered, loop))
      indices[loop] = kernel.index(d);
  Value term = terms(kernel, indices);
  for (auto [loop, d] : llvm::zip(scattered, positionsIn(order, scattered)))
    kernel.restrict(kernel.index(d), indices[loop]);
  for (unsigned d : positionsIn(order, goal.kept))
    place.push_back(kernel.index(d));
  Value first = init ? Value(tensor::ExtractOp::create(kernel.e, init, place))
                     : kernel.e.zero(term.getType());
  Value sums = kernel.finish(kernel.reduce(*goal.step.combiner, first, term));
  return order == goal.kept ? sums
                            : transpose(e, sums, positionsIn(order, goal.kept));
}

// Whether a matrix would scatter rows that are known to be that wide.
bool repaysTransposing(const Goal &goal, const Layout &layout) {
  LoopList kept = among(goal.kept, layout.loops);
  if (layout.loops.size() != 2 || kept.size() != 1 ||
      !layout.format.isPlain() || layout.loopOf(0) == kept[0])
    return false;
  double width = 1;
  for (Value extent : goal.formula.extentsOf(except(goal.kept, kept)))
    width *= static_cast<double>(getConstantIntValue(extent).value_or(1));
  return width >= kMinTransposedWidth;
}

class Reduction {
public:
  Reduction(Emitter &e, const Goal &goal)
      : e(e), goal(goal), combiner(*goal.step.combiner),
        domain(e, goal.formula, goal.support, joinedLayout(goal),
               [&](const Layout &layout) {
                 return !repaysTransposing(goal, layout);
               }) {
    for (auto [d, loop] : llvm::enumerate(domain.loops))
      if (llvm::is_contained(goal.kept, loop) && domain.pattern.canLocate(d))
        located.push_back(loop);
  }

  Value sum(Value init) {
    if (located.empty() && !goal.kept.empty() &&
        except(goal.kept, domain.loops).empty())
      return sumInSlices(init);
    return reduceTerms(
        e, goal, located, init, [&](KernelBuilder &kernel, Values &indices) {
          auto [entry, at] = visit(kernel, indices);
          return domain.evaluate(kernel, goal.step.term, entry, at, indices);
        });
  }

  /// How many entries each element of the result takes in.
  Value count() {
    Goal counting{goal.formula,
                  {Combiner::addi, nullptr},
                  among(goal.kept, domain.loops),
                  goal.support};
    return reduceTerms(e, counting, located, nullptr,
                       [&](KernelBuilder &kernel, Values &indices) {
                         visit(kernel, indices);
                         return kernel.e.i64(1);
                       });
  }

private:
  static Layout joinedLayout(const Goal &goal) {
    LoopList loops = among(goal.sparseLoops(), goal.kept);
    bool startsDense = !loops.empty() && goal.sparseLoops().size() > 1;
    llvm::append_range(loops, except(goal.sparseLoops(), loops));
    return {Format::plain(goal.indexBits(), loops.size(), startsDense), loops};
  }

  std::pair<Expr, Values> visit(KernelBuilder &kernel, Values &indices) {
    const Pattern &pattern = domain.pattern;
    Values at;
    Expr entry;
    if (among(goal.kept, domain.loops).empty()) {
      // One plain depth, which the dense generator can cut among threads.
      entry = kernel.addDepth(pattern.entries(kernel.outer));
      at = pattern.climb(kernel, pattern.format.levels.size(), entry);
    } else {
      for (unsigned loop : domain.loops)
        at.push_back(indices[loop]);
      entry = pattern.descend(kernel, 0, kernel.e.index(0), at);
    }
    for (auto [loop, index] : llvm::zip(domain.loops, at))
      indices[loop] = index;
    return {entry, at};
  }

  // The count of slices depends on the operands alone, and so do the sums.
  Value sumInSlices(Value init) {
    const Pattern &pattern = domain.pattern;
    Values sizes = goal.formula.extentsOf(goal.kept);
    Expr elements = e.index(1);
    for (Value size : sizes)
      elements = elements * e(size);
    Expr slices = max(min(pattern.entries(e) / (elements * kEntriesPerElement +
                                                kMinSliceEntries),
                          kMaxSlices),
                      1);
    slices = select(slices > 2, slices & ~1, slices);
    Value tops = pattern.nodes(e, 1), share = ceilDiv(e(tops), slices);
    sizes.insert(sizes.begin(), slices);

    KernelBuilder kernel(e, sizes);
    Emitter &body = kernel.e;
    Expr top = kernel.addDepth(tops), first = kernel.index(0) * body(share);
    kernel.restrict(top, min(first, body(tops)),
                    min(first + body(share), body(tops)));
    Values at = pattern.climb(kernel, 1, top), below(at.size());
    Expr entry = pattern.descend(kernel, 1, top, below);
    for (auto [index, rest] : llvm::zip(at, below))
      index = !index ? rest : rest ? body(index) + body(rest) : index;
    Value term = domain.evaluate(kernel, goal.step.term, entry, at,
                                 Values(goal.formula.extents.size()));
    for (auto [d, dimension] :
         llvm::enumerate(positionsIn(domain.loops, goal.kept)))
      kernel.restrict(kernel.index(d + 1), at[dimension]);
    Value start = startOf(body, combiner, term.getType());
    Value parts = kernel.finish(kernel.reduce(combiner, start, term));

    KernelBuilder total(e, ValueRange(sizes).drop_front());
    Values place;
    for (size_t d = 0; d < goal.kept.size(); ++d)
      place.push_back(total.index(d));
    Value old = tensor::ExtractOp::create(total.e, init, place);
    place.insert(place.begin(), total.addDepth(slices));
    return total.finish(total.reduce(
        combiner, old, tensor::ExtractOp::create(total.e, parts, place)));
  }

  Emitter &e;
  const Goal &goal;
  Combiner combiner;
  Domain domain;
  LoopList located;
};

Value reduceProduct(Emitter &e, const Goal &goal, const Product &product,
                    Value init) {
  LoopList located = among(product.row, goal.kept);
  prepareGathers(e, goal.formula, goal.sparseLoops());
  return reduceTerms(
      e, goal, located, init, [&](KernelBuilder &kernel, Values &indices) {
        Expr root = kernel.e.index(0);
        Values left{indices[product.row], nullptr};
        Expr p = product.left.pattern.descend(kernel, 0, root, left);
        Values right{left[1], nullptr};
        Expr q = product.right.pattern.descend(kernel, 0, root, right);
        indices[product.row] = left[0];
        indices[product.inner] = left[1];
        indices[product.column] = right[1];
        for (auto [index, extent] : llvm::zip(indices, goal.formula.extents))
          if (!index)
            index = kernel.addDepth(extent);
        return product.evaluate(kernel.e, goal, p, q, indices);
      });
}

// Takes in the term at the points that no input stores. It is the same at all
// of them, so only their number matters.
Value addBackground(Emitter &e, const Goal &goal, Value sums, Value counts,
                    ArrayRef<unsigned> reduced) {
  Formula &formula = goal.formula;
  KernelBuilder kernel(e, formula.extentsOf(goal.kept));
  Emitter &body = kernel.e;
  Values indices(formula.extents.size(), body.index(0)), place, counted;
  for (auto [d, loop] : llvm::enumerate(goal.kept)) {
    place.push_back(indices[loop] = kernel.index(d));
    if (llvm::is_contained(goal.sparseLoops(), loop))
      counted.push_back(indices[loop]);
  }
  IRMapping mapping;
  formula.emit(
      body, indices,
      [&](size_t i, ValueRange) {
        return Element{body.zero(formula.inputs[i].elements[0].getType()),
                       body.boolean(false)};
      },
      mapping);
  Expr term = body(mapping.lookupOrDefault(goal.step.term));

  Expr stored = body(tensor::ExtractOp::create(body, counts, counted));
  for (Value extent : formula.extentsOf(except(reduced, goal.sparseLoops())))
    stored = stored * body.toI64(extent);
  // In floating point, since the points may be too many for 64 bits.
  auto real = [&](Value count) {
    return body.fold<arith::UIToFPOp>(body.getF64Type(), body.toI64(count));
  };
  Expr missing = real(body.index(1)), wrapped = body.i64(1);
  for (Value extent : formula.extentsOf(reduced)) {
    missing = missing * real(extent);
    wrapped = wrapped * body.toI64(extent);
  }
  missing = missing - real(stored);
  Combiner combiner = *goal.step.combiner;
  if (combiner == Combiner::addi)
    term = term * body.resize(wrapped - stored, term.type());
  if (combiner == Combiner::addf)
    term = term * body(convertScalarToDtype(body, body.getLoc(), missing,
                                            term.type(), false));
  Expr sum = body(tensor::ExtractOp::create(body, sums, place));
  return kernel.finish(
      select(missing > 0.0, body(combine(body, combiner, sum, term)), sum));
}

} // namespace

int64_t Goal::indexBits() const {
  int64_t bits = 32;
  for (const SparseInput &input : formula.inputs)
    bits = std::max(bits, input.stored.pattern.format.indexBits);
  return bits;
}

Value reduceToDense(Emitter &e, const Goal &goal, Value init) {
  Formula &formula = goal.formula;
  if (goal.support.empty())
    return init;
  if (!goal.support.isEverywhere()) {
    std::optional<Product> product = Product::match(
        e, goal, goal.kept.empty() ? 0 : goal.kept[0], goal.indexBits());
    return product ? reduceProduct(e, goal, *product, init)
                   : Reduction(e, goal).sum(init);
  }

  Value term = goal.step.term;
  LoopList reduced = except(
      llvm::to_vector(llvm::seq<unsigned>(formula.extents.size())), goal.kept);
  bool isZero = formula.background().isZero(term);
  if (formula.backgroundVaries(term, reduced) ||
      isa<ComplexType>(term.getType()) ||
      (!isZero &&
       llvm::is_contained({Combiner::mulf, Combiner::muli, Combiner::xori},
                          *goal.step.combiner)))
    return nullptr;
  Goal stored = goal;
  stored.support = formula.supportOf(term);
  if (!isZero || stored.support.empty()) {
    stored.support.clear();
    for (size_t i = 0; i < formula.inputs.size(); ++i)
      stored.support.push_back(Clause{1} << i);
  }
  Reduction reduction(e, stored);
  return addBackground(e, goal, reduction.sum(init), reduction.count(),
                       reduced);
}

} // namespace mlir::loom
