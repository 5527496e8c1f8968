// The transposes of loops and branches. A loop runs backwards, and computes
// each step's coefficients again. What those need of the values that the loop
// carries comes from tapes, which a forward run fills. Every tape that might
// be needed is made, and loom-sweep removes the others.
//
//   for i: p = p * x[i]; dp = dp * x[i] + p * dx[i]
//   =>
//   for i: tape[i] = p; p = p * x[i]
//   for i backwards: gx[i] += gp * tape[i]; gp = gp * x[i]

#include "dialects/Derivatives/ScalarRules.h"
#include "dialects/Derivatives/Transposer.h"

namespace mlir::loom::derivatives {
namespace {

// Perfectly nested loops, taken as one so that they share their tapes.
class LoopNest {
public:
  LoopNest(Emitter &e, scf::ForOp outermost)
      : e(e), loops(perfectNest(outermost)) {
    for (scf::ForOp loop : loops) {
      Expr length =
          e.toIndex(loop.getUpperBound()) - e.toIndex(loop.getLowerBound());
      counts.push_back(ceilDiv(max(length, 0), e.toIndex(loop.getStep())));
    }
  }

  scf::ForOp innermost() const { return loops.back(); }

  Values run(ValueRange initial,
             function_ref<Values(ArrayRef<Value>, ValueRange)> body) const {
    return nestLoops(e, counts, initial, body);
  }

  Values reversed(ArrayRef<Value> steps) const {
    Values back;
    for (auto [count, step] : llvm::zip(counts, steps))
      back.push_back(e(count) - 1 - e(step));
    return back;
  }

  /// Gives the induction variables their values at `steps`.
  IRMapping bind(ArrayRef<Value> steps) const {
    IRMapping copy;
    for (auto [i, step] : llvm::enumerate(steps)) {
      scf::ForOp loop = loops[i];
      Value index = loop.getInductionVar();
      copy.map(index,
               Value(e(loop.getLowerBound()) +
                     e.resize(step, index.getType()) * e(loop.getStep())));
    }
    return copy;
  }

  Values counts;

private:
  Emitter &e;
  SmallVector<scf::ForOp> loops;
};

// What one value of a loop's body was at each step.
struct Tape {
  Value recorded;
  Sizes shape;

  Slice sliceAt(Emitter &e, Value tape, ArrayRef<Value> steps) const {
    Slice slice = Slice::whole(e, tape);
    for (auto [axis, step] : llvm::enumerate(steps)) {
      slice.offsets[axis] = step;
      slice.sizes[axis] = e.getIndexAttr(1);
    }
    slice.shape = cast<ShapedType>(recorded.getType()).getShape();
    return slice;
  }

  Value write(Emitter &e, Value value, Value tape,
              ArrayRef<Value> steps) const {
    if (isa<TensorType>(recorded.getType()))
      return sliceAt(e, tape, steps).put(e, value, tape);
    return tensor::InsertOp::create(e, value, tape, steps);
  }

  Value read(Emitter &e, Value tape, ArrayRef<Value> steps) const {
    if (isa<TensorType>(recorded.getType()))
      return sliceAt(e, tape, steps).of(e, tape);
    return tensor::ExtractOp::create(e, tape, steps);
  }
};

// A tape for a carried value, and smaller ones for the parts that are read.
void planTapes(Emitter &e, scf::ForOp outermost, BlockArgument carried,
               Value init, SmallVectorImpl<Tape> &tapes) {
  tapes.push_back(
      {carried, isa<TensorType>(init.getType()) ? e.shape(init) : Sizes()});
  for (Operation &op : *carried.getOwner()) {
    if (!isa<tensor::ExtractOp, tensor::ExtractSliceOp>(op) ||
        op.getOperand(0) != carried)
      continue;
    Sizes shape;
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
      if (!areValuesDefinedAbove(slice.getSizes(), outermost.getRegion()))
        continue;
      shape = getMixedValues(slice.getType().getShape(), slice.getSizes(), e);
    }
    tapes.push_back({op.getResult(0), shape});
  }
}

Values record(Emitter &e, const LoopNest &nest, ValueRange inits,
              ArrayRef<Tape> tapes) {
  scf::ForOp loop = nest.innermost();
  Values initial(inits);
  for (const Tape &tape : tapes) {
    Sizes shape = getAsOpFoldResult(nest.counts);
    shape.append(tape.shape);
    initial.push_back(
        tensor::EmptyOp::create(e, shape, getElementTypeOrSelf(tape.recorded)));
  }
  Values all =
      nest.run(initial, [&](ArrayRef<Value> steps, ValueRange carried) {
        IRMapping copy = nest.bind(steps);
        copy.map(loop.getRegionIterArgs(), carried);
        Values filled(carried.drop_front(inits.size()));
        // At once, since the body may overwrite what a value is a view of.
        auto save = [&](ValueRange defined) {
          for (auto [tape, array] : llvm::zip(tapes, filled))
            if (llvm::is_contained(defined, tape.recorded))
              array = tape.write(e, copy.lookup(tape.recorded), array, steps);
        };
        save(loop.getRegionIterArgs());
        for (Operation &op : loop.getBody()->without_terminator()) {
          e.clone(op, copy);
          save(op.getResults());
        }
        Values next =
            llvm::map_to_vector(loop.getYieldedValues(), [&](Value value) {
              return copy.lookupOrDefault(value);
            });
        next.append(filled);
        return next;
      });
  return Values(ArrayRef(all).drop_front(inits.size()));
}

} // namespace

Values Transposer::linearCaptures(Operation *op) const {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  return llvm::filter_to_vector(
      captures, [&](Value value) { return linear.contains(value); });
}

Values Transposer::getAll(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) {
    return linear.contains(value) ? get(value) : nullptr;
  });
}

FailureOr<Values> Transposer::runCopy(Block &block, IRMapping &copy,
                                      ValueRange ofYields, ValueRange captures,
                                      ValueRange ofCaptures,
                                      ValueRange wanted) {
  SmallVector<Operation *> ops;
  for (Operation &op : block.without_terminator())
    if (op.getNumResults() > 0 && !copy.contains(op.getResult(0)))
      ops.push_back(e.clone(op, copy));
  for (auto [original, copied] : copy.getValueMap())
    if (linear.contains(original))
      linear.insert(copied);

  Transposer inner(e, linear);
  for (auto [value, cotangent] : llvm::zip(captures, ofCaptures))
    inner.accumulate(value, cotangent);
  for (auto [value, cotangent] :
       llvm::zip(block.getTerminator()->getOperands(), ofYields))
    inner.accumulate(copy.lookupOrDefault(value), cotangent);
  if (failed(inner.run(ops)))
    return failure();
  return llvm::map_to_vector(wanted, [&](Value value) {
    return inner.get(copy.lookupOrDefault(value));
  });
}

LogicalResult Transposer::visit(scf::IfOp branch) {
  Values captures = linearCaptures(branch), before = getAll(captures);
  Values ofResults = getAll(branch.getResults());
  bool isDone = true;
  auto side = [&](Block *block) {
    IRMapping copy;
    FailureOr<Values> after =
        runCopy(*block, copy, ofResults, captures, before, captures);
    isDone &= succeeded(after);
    return after.value_or(before);
  };
  Values after = e.choose(
      e(branch.getCondition()), [&] { return side(branch.thenBlock()); },
      [&] { return side(branch.elseBlock()); });
  for (auto [value, cotangent] : llvm::zip(captures, after))
    cotangents[value] = cotangent;
  return success(isDone);
}

LogicalResult Transposer::visit(scf::ForOp loop) {
  if (llvm::any_of(loop.getInitArgs(), isSparse))
    return refuse(loop, "if it carries a sparse tensor");
  LoopNest nest(e, loop);
  Block::BlockArgListType states = nest.innermost().getRegionIterArgs();
  SmallVector<Tape> tapes;
  SmallVector<unsigned> positions;
  Values wanted, initial;
  for (auto [i, state] : llvm::enumerate(states)) {
    if (!linear.contains(state)) {
      planTapes(e, loop, state, loop.getInitArgs()[i], tapes);
      continue;
    }
    positions.push_back(i);
    wanted.push_back(state);
    initial.push_back(get(loop.getResult(i)));
  }
  Values filled = record(e, nest, loop.getInitArgs(), tapes);
  Values captures = linearCaptures(loop);
  wanted.append(captures);
  initial.append(getAll(captures));

  bool isDone = true;
  Values after = nest.run(initial, [&](ArrayRef<Value> at, ValueRange carried) {
    Values steps = nest.reversed(at), ofYields(states.size());
    IRMapping copy = nest.bind(steps);
    for (auto [tape, array] : llvm::zip(tapes, filled))
      copy.map(tape.recorded, tape.read(e, array, steps));
    for (auto [i, cotangent] : llvm::zip_first(positions, carried)) {
      // Only its shape matters.
      copy.map(states[i], zerosLike(e, loop.getInitArgs()[i]));
      ofYields[i] = cotangent;
    }
    FailureOr<Values> next =
        runCopy(*nest.innermost().getBody(), copy, ofYields, captures,
                carried.drop_front(positions.size()), wanted);
    isDone = succeeded(next);
    return next.value_or(Values(carried));
  });
  for (auto [value, cotangent] :
       llvm::zip(captures, ArrayRef(after).drop_front(positions.size())))
    cotangents[value] = cotangent;
  for (auto [i, cotangent] : llvm::zip_first(positions, after))
    accumulate(loop.getInitArgs()[i], cotangent);
  return success(isDone);
}

} // namespace mlir::loom::derivatives
