// The tangent of a maximum sums those of the terms that reach it. As in PyTorch
// and JAX, the terms of a tie get equal shares, except in pooling, where the
// first gets all.
//
//   y[i] = max(f[i, k])
//   =>
//   dy[i] = sum(df[i, k] where f[i, k] == y[i]) / count(f[i, k] == y[i])
//
// The maximum is computed anew. The op's own result may have been rounded, or
// may come from another program, and then no term need be equal to it.

#include "dialects/Derivatives/Linearizer.h"
#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Support/Combiners.h"
#include "dialects/Support/Rewriting.h"

namespace mlir::loom::derivatives {
namespace {

Expr reaches(Emitter &e, Combiner combiner, Value term, Value extreme) {
  Expr isEqual = equal(e(term), e(extreme));
  if (combiner == Combiner::maxnumf || combiner == Combiner::minnumf)
    return isEqual;
  return isEqual | unequal(e(term), e(term));
}

Combiner combinerOf(Operation *step) {
  return *symbolizeCombiner(step->getName().stripDialect());
}

// 1 where `start` ties for `best`. An infinity is no rival, unless it varies.
Value rivalsIn(Emitter &e, Combiner combiner, Value start, Value best,
               bool varies) {
  return mapElements(e, {start, best}, [&](Emitter &body, auto x) -> Value {
    Expr isRival = reaches(body, combiner, x[0], x[1]);
    if (!varies)
      isRival = isRival & (body.fold<math::AbsFOp>(x[0]) < HUGE_VAL);
    return Number(body, x[0]).like(1).where(isRival);
  });
}

Value wherePositive(Emitter &e, Value array, Value mask) {
  return mapElements(e, {array, mask}, [](Emitter &body, auto x) -> Value {
    return Number(body, x[0]).where(body(x[1]) > 0);
  });
}

Value shareOut(Emitter &e, Value total, Value count) {
  if (!total)
    return nullptr;
  return mapElements(e, {total, count}, [](Emitter &body, auto x) -> Value {
    return body(x[0]) / max(body(x[1]), 1);
  });
}

// Whether `term` is an element of a window that slides over an operand.
bool isPooling(linalg::GenericOp op, Value term) {
  while (auto widening = term.getDefiningOp<arith::ExtFOp>())
    term = widening.getIn();
  auto element = dyn_cast<BlockArgument>(term);
  return element && element.getOwner() == op.getBody() &&
         llvm::any_of(subscriptsOf(op, *op.getMatchingOpOperand(element)),
                      llvm::IsaPred<AffineBinaryOpExpr>);
}

// The place of the current term among those of its result.
Expr ordinalOf(GenericBuilder &builder, linalg::GenericOp op,
               const Sizes &extents) {
  Emitter &e = builder.body();
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  Expr ordinal = e.index(0);
  for (unsigned loop : reduced)
    ordinal = ordinal * e.index(extents[loop]) + e(builder.index(loop));
  return e.resize(ordinal, e.getI32Type());
}

// Loops that only do `y[at] = max(y[at], term)`, for an element or a slice.
struct ScatteredExtreme {
  Operation *read;
  Value old;
  Operation *step;

  static std::optional<ScatteredExtreme> match(scf::ForOp outermost) {
    scf::ForOp loop = perfectNest(outermost).back();
    if (loop.getNumResults() != 1 || !loop.getRegionIterArg(0).hasNUses(2))
      return std::nullopt;
    Operation *write = loop.getYieldedValues()[0].getDefiningOp();
    if (!isa_and_nonnull<tensor::InsertOp, tensor::InsertSliceOp>(write))
      return std::nullopt;
    Operation *step = write->getOperand(0).getDefiningOp();
    auto generic = dyn_cast_or_null<linalg::GenericOp>(step);
    if (generic && generic.getNumResults() == 1 && matchUpdate(generic, 0))
      step = generic.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (!isExtreme(step) || !step->hasOneUse() ||
        step->getResultTypes()[0] != widened(step->getResultTypes()[0]))
      return std::nullopt;
    for (Value old : step->getOperands()) {
      if (generic && old != generic.getRegionOutputArgs()[0])
        continue;
      Operation *read =
          (generic ? generic.getOutputs()[0] : old).getDefiningOp();
      if (read && old.hasOneUse() && read->hasOneUse() &&
          isSamePlace(read, write) &&
          read->getOperand(0) == loop.getRegionIterArg(0))
        return ScatteredExtreme{read, old, step};
    }
    return std::nullopt;
  }

  static bool isSamePlace(Operation *read, Operation *write) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(read);
    auto insertion = dyn_cast<tensor::InsertSliceOp>(write);
    bool isAlike =
        slice
            ? insertion && slice.isSameAs(insertion, isEqualConstantIntOrValue)
            : isa<tensor::ExtractOp>(read);
    return isAlike && read->getOperand(0) == write->getOperand(1) &&
           llvm::equal(read->getOperands().drop_front(),
                       write->getOperands().drop_front(2));
  }

  /// The same loops, which add to `start` each term that reaches `best`, or 1.
  Value sum(Emitter &e, scf::ForOp loop, Value start, Value best,
            bool counts) const {
    IRMapping copy;
    auto sums = cast<scf::ForOp>(e.clone(*loop, copy));
    sums.getInitArgsMutable().assign(start);
    Emitter body(copy.lookup(read));
    Operation *twin = body.clone(*copy.lookup(read));
    twin->setOperand(0, best);
    Value extreme = twin->getResult(0);
    body.setInsertionPoint(copy.lookup(step));
    if (auto generic = dyn_cast<linalg::GenericOp>(step->getParentOp())) {
      Values at;
      for (AffineExpr expr :
           subscriptsOf(generic, *generic.getDpsInitOperand(0))) {
        auto index = dyn_cast<AffineDimExpr>(expr);
        at.push_back(index ? body.fold<linalg::IndexOp>(index.getPosition())
                           : body.index(0));
      }
      extreme = tensor::ExtractOp::create(body, extreme, at);
    }
    Number term(body, copy.lookupOrDefault(step->getOperand(
                          step->getOperand(0) == old ? 1 : 0)));
    Number share = (counts ? term.like(1) : term)
                       .where(reaches(body, combinerOf(step), term, extreme));
    replace(copy.lookup(step), add(body, copy.lookup(old), share));
    return sums.getResult(0);
  }
};

} // namespace

FailureOr<Value> Linearizer::linearizeExtreme(Emitter &e, linalg::GenericOp op,
                                              OpOperand &init,
                                              const Update &update) {
  if (isSparse(init.get()))
    return refuse(op, "for a maximum or a minimum whose result is sparse");
  Sizes extents = extentsOf(e, op);
  Subscripts place = subscriptsOf(op, init);
  Combiner own = combinerOf(update.step);
  auto reduce = [&](Value start, Combiner combiner, Formula termOf) {
    GenericBuilder builder(e, extents);
    Value term = termOf(builder, builder.replay(op));
    return builder.finish(start, place, [&](Value old) {
      return combiner == Combiner::addf
                 ? add(builder.body(), old, term)
                 : combine(builder.body(), combiner, old, term);
    });
  };
  auto termOf = [&](GenericBuilder &builder, const IRMapping &copy) -> Value {
    return Number(builder.body(), copy.lookupOrDefault(update.term));
  };
  Value start = convertAll(e, init.get(), widened(update.term.getType()));
  Value best = reduce(start, own, termOf);
  auto wins = [&](GenericBuilder &builder, const IRMapping &copy) {
    return reaches(builder.body(), own, termOf(builder, copy),
                   builder.read(best, place));
  };
  Value ofStart = lookup(init.get());

  if (isPooling(op, update.term)) {
    Expr nobody = e.integer(e.getI32Type(), llvm::maxIntN(32));
    Value first = reduce(
        fill(e, emptyLike(e, best, nobody.type()), nobody), Combiner::minsi,
        [&](GenericBuilder &builder, const IRMapping &copy) {
          return select(wins(builder, copy), ordinalOf(builder, op, extents),
                        nobody);
        });
    if (ofStart)
      ofStart = mapElements(e, {ofStart, first}, [&](Emitter &body, auto x) {
        return Value(Number(body, x[0]).where(equal(body(x[1]), nobody)));
      });
    return sumTangents(e, op, init, update.term, ofStart,
                       [&](GenericBuilder &builder, const IRMapping &) {
                         return equal(
                             ordinalOf(builder, op, extents),
                             builder.body()(builder.read(first, place)));
                       });
  }

  Value rivals = rivalsIn(e, own, start, best, static_cast<bool>(ofStart));
  Value count = reduce(rivals, Combiner::addf,
                       [&](GenericBuilder &builder, const IRMapping &copy) {
                         Number term(builder.body(), termOf(builder, copy));
                         return term.like(1).where(wins(builder, copy));
                       });
  FailureOr<Value> total =
      sumTangents(e, op, init, update.term,
                  ofStart ? wherePositive(e, ofStart, rivals) : nullptr, wins);
  return failed(total) ? total : shareOut(e, *total, count);
}

std::optional<LogicalResult>
Linearizer::linearizeScatteredExtreme(scf::ForOp loop) {
  std::optional<ScatteredExtreme> scatter = ScatteredExtreme::match(loop);
  if (!scatter)
    return std::nullopt;
  Operation *end = loop->getNextNode();
  Emitter e(loop);
  e.setInsertionPoint(end);
  Value start = loop.getInitArgs()[0], best = e.clone(*loop)->getResult(0);
  Value rivals = rivalsIn(e, combinerOf(scatter->step), start, best,
                          static_cast<bool>(lookup(start)));
  Value count = scatter->sum(e, loop, rivals, best, /*counts=*/true);

  // A sum of the winners, whose tangent is that of all of them.
  Operation *last = end->getPrevNode();
  Value winners = scatter->sum(e, loop, wherePositive(e, start, rivals), best,
                               /*counts=*/false);
  // Linearizing replaces the loop, but not what reads it.
  Value total = mapElements(e, winners, [](Emitter &, auto x) { return x[0]; });
  if (failed(run(std::next(last->getIterator()), end->getIterator())))
    return failure();
  set(loop.getResult(0), shareOut(e, lookup(total), count));
  return success();
}

} // namespace mlir::loom::derivatives
