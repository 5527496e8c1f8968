#include "dialects/Sparse/Pattern.h"

#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

Pattern Pattern::derive(Emitter &e, LoomDerivation derivation, Format format,
                        Values shape, ArrayRef<int64_t> integers,
                        ValueRange inputs) {
  auto op = DeriveOp::create(e, pointerType(e), derivation, format.words(),
                             integers, shape, inputs);
  // A pattern lives until the call ends, so a loop should not make many.
  while (auto loop = dyn_cast<LoopLikeOpInterface>(op->getParentOp())) {
    if (!llvm::all_of(op->getOperands(), [&](Value operand) {
          return loop.isDefinedOutsideOfLoop(operand);
        }))
      break;
    loop.moveOutOfLoop(op);
  }
  return {op, std::move(format), std::move(shape)};
}

Value Pattern::array(Emitter &e, LoomArrayRole role, size_t index) const {
  bool isStrided = role == LOOM_ARRAY_COORDINATES &&
                   format.levels[index].kind != LOOM_LEVEL_COMPRESSED;
  auto type = RankedTensorType::get(ShapedType::kDynamic,
                                    e.getIntegerType(format.indexBits));
  return ArrayOp::create(e, type, handle, role, index, isStrided);
}

Expr Pattern::sizeOf(Emitter &e, size_t level) const {
  const LoomLevel &own = format.levels[level];
  return own.modulus != 0 ? e.index(own.modulus)
                          : e(shape[own.dimension]) / own.divisor;
}

Expr Pattern::nodes(Emitter &e, size_t levels) const {
  if (levels == 0)
    return e.index(1);
  if (auto argument = handle.getDefiningOp<PatternOp>();
      argument && levels == format.levels.size())
    return e(argument.getCount());
  if (format.levels[levels - 1].kind == LOOM_LEVEL_DENSE)
    return nodes(e, levels - 1) * sizeOf(e, levels - 1);
  return e.dim(array(e, LOOM_ARRAY_COORDINATES, levels - 1), 0);
}

Expr readIndex(Emitter &e, Value array, Value position) {
  return e.toIndex(tensor::ExtractOp::create(e, array, position));
}

// The part of an index that `level` holds, and what that adds to the index.
static Expr coordinateOf(const LoomLevel &level, Expr index) {
  return level.modulus != 0 ? index % level.modulus : index / level.divisor;
}

static void addCoordinate(const LoomLevel &level, Expr coordinate,
                          Value &index) {
  Expr part = coordinate * level.divisor;
  index = index ? coordinate.builder()(index) + part : part;
}

Values Pattern::climb(KernelBuilder &kernel, size_t levels, Expr node) const {
  Emitter &e = kernel.e;
  Values indices(shape.size());
  for (size_t i : llvm::reverse(llvm::seq(levels))) {
    const LoomLevel &level = format.levels[i];
    Expr coordinate;
    if (level.kind != LOOM_LEVEL_DENSE) {
      coordinate =
          readIndex(e, array(kernel.outer, LOOM_ARRAY_COORDINATES, i), node);
      if (hasPositions(level))
        node = readIndex(e, array(kernel.outer, LOOM_ARRAY_PARENTS, i), node);
    } else if (i == 0) {
      coordinate = node;
    } else {
      Expr size = e(sizeOf(kernel.outer, i));
      coordinate = node % size;
      node = node / size;
    }
    addCoordinate(level, coordinate, indices[level.dimension]);
  }
  return indices;
}

bool Pattern::canLocate(int64_t dimension) const {
  size_t level = format.levelOf(dimension);
  return level == 0 || format.levels[level].kind == LOOM_LEVEL_DENSE;
}

Expr Pattern::descend(KernelBuilder &kernel, size_t level, Expr node,
                      MutableArrayRef<Value> indices) const {
  Emitter &e = kernel.e, &outer = kernel.outer;
  Values given(indices);
  for (size_t i = level; i < format.levels.size(); ++i) {
    const LoomLevel &own = format.levels[i];
    Expr coordinate;
    if (Value index = given[own.dimension])
      coordinate = coordinateOf(own, e(index));
    if (own.kind == LOOM_LEVEL_DENSE) {
      Value size = sizeOf(outer, i);
      if (!coordinate)
        coordinate = kernel.addDepth(size);
      node = node * e(size) + coordinate;
    } else if (hasPositions(own)) {
      Value bounds = array(
          outer, coordinate ? LOOM_ARRAY_STARTS : LOOM_ARRAY_POSITIONS, i);
      Expr first = coordinate ? coordinate : node;
      node = kernel.addDepth(nodes(outer, i + 1));
      kernel.restrict(node, readIndex(e, bounds, first),
                      readIndex(e, bounds, first + 1));
    }
    if (given[own.dimension])
      continue;
    if (!coordinate)
      coordinate = readIndex(e, array(outer, LOOM_ARRAY_COORDINATES, i), node);
    addCoordinate(own, coordinate, indices[own.dimension]);
  }
  return node;
}

// The first place in [begin, end) that holds `wanted` or more.
static Expr lowerBound(Value sorted, Expr begin, Expr end, Expr wanted) {
  return partitionPoint(begin, end, [&](Expr place) {
    return readIndex(place.builder(), sorted, place) < wanted;
  });
}

Expr Pattern::find(Emitter &outer, Emitter &e, ValueRange indices) const {
  // The nodes that match so far: one or none, except in a list of coordinates.
  Expr begin = e.index(0), end = e.index(1);
  for (auto [i, level] : llvm::enumerate(format.levels)) {
    Expr coordinate = coordinateOf(level, e(indices[level.dimension]));
    if (level.kind == LOOM_LEVEL_DENSE) {
      Expr count = end - begin;
      begin = begin * e(sizeOf(outer, i)) + coordinate * count;
      end = begin + count;
      continue;
    }
    if (hasPositions(level)) {
      Value positions = array(outer, LOOM_ARRAY_POSITIONS, i);
      begin = readIndex(e, positions, begin);
      end = readIndex(e, positions, end);
    }
    Value sorted = array(outer, LOOM_ARRAY_COORDINATES, i);
    begin = lowerBound(sorted, begin, end, coordinate);
    end = lowerBound(sorted, begin,
                     level.kind == LOOM_LEVEL_COMPRESSED ? min(begin + 1, end)
                                                         : end,
                     coordinate + 1);
  }
  return select(begin < end, begin, -1);
}

Element Stored::at(Emitter &e, Value entry) const {
  return {tensor::ExtractOp::create(e, values, entry), e.boolean(true)};
}

Element Stored::atOrNone(Emitter &outer, Emitter &e, Value entry) const {
  // Entry 0 is read in place of none, so that vectors need no branch.
  Value readable = outer.choose(
      outer.dim(values, 0) > 0, [&] { return Values{values}; },
      [&] {
        KernelBuilder zero(outer, Value(outer.index(1)));
        return Values{flatten(
            outer, zero.finish(zero.e.zero(getElementTypeOrSelf(values))))};
      })[0];
  Expr value =
      e(tensor::ExtractOp::create(e, readable, Value(max(e(entry), 0))));
  Expr isStored = e(entry) >= 0;
  return {select(isStored, value, e.zero(value.type())), isStored};
}

} // namespace mlir::loom
