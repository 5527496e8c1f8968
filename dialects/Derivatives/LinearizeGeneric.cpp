// The tangent of a linalg.generic is a generic over the same loops. That of a
// maximum sums the tangents of the terms that reach it, which makes it linear
// in a way that can be transposed.
//
//   y[i] = max(f(x[i, k]))
//   =>
//   dy[i] = sum(df[i, k] where f[i, k] == y[i]) / count(f[i, k] == y[i])

#include "dialects/Derivatives/Linearizer.h"
#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Support/Rewriting.h"

#include "mlir/Dialect/Affine/Utils.h"

namespace mlir::loom::derivatives {
namespace {

Subscripts subscriptsOf(linalg::GenericOp op, OpOperand &operand) {
  return op.getMatchingIndexingMap(&operand).getResults();
}

// Spells out, in the order of its loops, an op that reduces in any other way,
// such as a product, or has branches in its body.
Values expandToLoops(Emitter &e, linalg::GenericOp op) {
  Sizes extents = extentsOf(e, op);
  Values counts = getValueOrCreateConstantIndexOp(e, e.getLoc(), extents);
  return nestLoops(
      e, counts, op.getOutputs(), [&](ArrayRef<Value> at, ValueRange carried) {
        auto place = [&](OpOperand &operand) {
          return *affine::expandAffineMap(
              e, e.getLoc(), op.getMatchingIndexingMap(&operand), at);
        };
        IRMapping mapping;
        for (auto [operand, array] :
             llvm::zip(op->getOpOperands(),
                       llvm::to_vector(llvm::concat<Value>(
                           Values(op.getInputs()), Values(carried)))))
          mapping.map(op.getMatchingBlockArgument(&operand),
                      isa<TensorType>(array.getType())
                          ? tensor::ExtractOp::create(e, array, place(operand))
                          : array);
        for (Operation &nested : op.getBody()->without_terminator())
          e.clone(nested, mapping);
        op.walk([&](linalg::IndexOp index) {
          if (index->getParentOfType<linalg::LinalgOp>() != op)
            return;
          Value copy = mapping.lookup(index.getResult());
          mapping.map(index.getResult(), at[index.getDim()]);
          replace(copy.getDefiningOp(), at[index.getDim()]);
        });
        Values next;
        for (auto [init, array, element] :
             llvm::zip(op.getDpsInitsMutable(), carried,
                       op.getBody()->getTerminator()->getOperands()))
          next.push_back(tensor::InsertOp::create(
              e, mapping.lookupOrDefault(element), array, place(init)));
        return next;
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

} // namespace

LogicalResult Linearizer::visit(Emitter &e, linalg::GenericOp op) {
  SetVector<Value> varying = smoothDependents(llvm::filter_to_vector(
      inputsOf(op), [&](Value value) { return lookup(value); }));
  auto results = llvm::filter_to_vector(op->getResults(), [&](Value result) {
    return isInexact(result.getType()) && varying.contains(result);
  });

  if (llvm::any_of(results, [&](OpResult result) {
        return !matchUpdate(op, result.getResultNumber());
      })) {
    if (llvm::any_of(op->getOperands(), isSparse))
      return refuse(op, "for sparse operands, unless it reduces by a sum, a "
                        "maximum or a minimum");
    Operation *end = &*e.getInsertionPoint();
    Values expanded = expandToLoops(e, op);
    auto added = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(std::next(op->getIterator()), end->getIterator())));
    replace(op, expanded);
    return success(llvm::all_of(added, [&](Operation *each) {
      return llvm::none_of(each->getResultTypes(), isInexact) ||
             succeeded(visit(each));
    }));
  }

  for (OpResult result : results) {
    OpOperand &init = *op.getDpsInitOperand(result.getResultNumber());
    Update update = *matchUpdate(op, result.getResultNumber());
    FailureOr<Value> tangent =
        update.step && !update.isSum()
            ? linearizeExtreme(e, op, init, update)
            : sumTangents(e, op, init, update.term,
                          update.step ? lookup(init.get()) : nullptr);
    if (failed(tangent))
      return failure();
    set(result, *tangent);
  }
  return success();
}

FailureOr<Value> Linearizer::sumTangents(Emitter &e, linalg::GenericOp op,
                                         OpOperand &init, Value term,
                                         Value start, Filter filter) {
  // Null stands for all that the body uses from outside.
  SmallVector<OpOperand *> sources{nullptr};
  for (OpOperand &operand : op->getOpOperands())
    if (isa<TensorType>(operand.get().getType()) && lookup(operand.get()) &&
        op.payloadUsesValueFromOperand(&operand))
      sources.push_back(&operand);
  // One at a time, the factors of a contraction give contractions.
  size_t together = op.getNumReductionLoops() > 0 ? 1 : sources.size();

  Sizes extents = extentsOf(e, op);
  for (size_t first = 0; first < sources.size(); first += together) {
    GenericBuilder builder(e, extents);
    IRMapping copy = builder.replay(op);
    Linearizer inner(first == 0 ? this : nullptr);
    for (OpOperand *source : ArrayRef(sources).slice(first, together))
      if (source)
        inner.set(
            copy.lookup(op.getMatchingBlockArgument(source)),
            builder.read(lookup(source->get()), subscriptsOf(op, *source)));
    if (failed(inner.run(builder.block())))
      return failure();
    Number tangent(builder.body(), inner.lookup(copy.lookupOrDefault(term)));
    if (tangent)
      start = builder.sum(
          op.getTiedOpResult(&init), subscriptsOf(op, init),
          filter ? tangent.where(filter(builder, copy)) : tangent, start);
  }
  return start;
}

// As in PyTorch and JAX, the terms of a tie get equal shares, except in
// pooling, where the first gets all.
FailureOr<Value> Linearizer::linearizeExtreme(Emitter &e, linalg::GenericOp op,
                                              OpOperand &init,
                                              const Update &update) {
  if (isSparse(init.get()))
    return refuse(op, "for a maximum or a minimum whose result is sparse");
  Sizes extents = extentsOf(e, op);
  Subscripts place = subscriptsOf(op, init);
  using Term = function_ref<Value(GenericBuilder &, const IRMapping &)>;
  auto reduce = [&](Value start, OperationName step, Term termOf) {
    GenericBuilder builder(e, extents);
    Value term = termOf(builder, builder.replay(op));
    return builder.finish(start, place, [&](Value old) {
      return builder.body()
          .OpBuilder::create(op.getLoc(), step.getIdentifier(), {old, term},
                             term.getType())
          ->getResult(0);
    });
  };
  auto named = [&](StringRef name) {
    return OperationName(name, e.getContext());
  };
  auto termOf = [&](GenericBuilder &builder, const IRMapping &copy) -> Value {
    return Number(builder.body(), copy.lookupOrDefault(update.term));
  };

  // Not the op's own result, which may come rounded or from another program.
  Value start = convertAll(e, init.get(), widened(update.term.getType()));
  Value best = reduce(start, update.step->getName(), termOf);
  auto reaches = [&](Emitter &body, Value term, Value extreme) {
    Expr isEqual = equal(body(term), body(extreme));
    if (isa<arith::MaxNumFOp, arith::MinNumFOp>(update.step))
      return isEqual;
    return isEqual | unequal(body(term), body(term));
  };
  auto wins = [&](GenericBuilder &builder, const IRMapping &copy) -> Value {
    return reaches(builder.body(), termOf(builder, copy),
                   builder.read(best, place));
  };
  Value ofStart = lookup(init.get());

  if (isPooling(op, update.term)) {
    Expr nobody = e.integer(e.getI32Type(), llvm::maxIntN(32));
    Value first =
        reduce(fill(e, emptyLike(e, best, nobody.type()), nobody),
               named(arith::MinSIOp::getOperationName()),
               [&](GenericBuilder &builder, const IRMapping &copy) -> Value {
                 return select(builder.body()(wins(builder, copy)),
                               ordinalOf(builder, op, extents), nobody);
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

  // An infinity to start from is no rival, unless it varies.
  Value count = mapElements(e, {start, best}, [&](Emitter &body, auto x) {
    Expr isRival = reaches(body, x[0], x[1]);
    if (!ofStart)
      isRival = isRival & (body.fold<math::AbsFOp>(x[0]) < HUGE_VAL);
    return Value(Number(body, x[0]).like(1).where(isRival));
  });
  if (ofStart)
    ofStart = mapElements(e, {ofStart, count}, [](Emitter &body, auto x) {
      return Value(Number(body, x[0]).where(body(x[1]) > 0));
    });
  count = reduce(count, named(arith::AddFOp::getOperationName()),
                 [&](GenericBuilder &builder, const IRMapping &copy) -> Value {
                   Emitter &body = builder.body();
                   return Number(body, body.real(getElementTypeOrSelf(best), 1))
                       .where(wins(builder, copy));
                 });
  FailureOr<Value> total = sumTangents(e, op, init, update.term, ofStart, wins);
  if (failed(total) || !*total)
    return total;
  return mapElements(e, {*total, count}, [](Emitter &body, auto x) {
    return Value(body(x[0]) / max(body(x[1]), 1));
  });
}

} // namespace mlir::loom::derivatives
