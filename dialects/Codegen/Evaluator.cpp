#include "dialects/Codegen/Evaluator.h"

#include "runtime/abi/sparse.h"

namespace mlir::loom {

Point Point::with(Axis axis, Expr position) const {
  Point point = *this;
  point.at[axis] = position;
  return point;
}

Point Point::with(Axis axis, const Span &lanes) const {
  Point point = with(axis, lanes.start);
  point.along = axis;
  point.span = lanes;
  return point;
}

bool Evaluator::varies(LoopSet loops, Axis axis) const {
  return axis != kAxes && (loops & setOf(space.plan.axes[axis]));
}

Evaluator::Key Evaluator::keyOf(Value value, const Point &point) const {
  LoopSet loops = space.nest.loopsOf(value);
  auto at = [&](Axis axis) {
    return varies(loops, axis) ? point.at[axis] : Value();
  };
  return {value,      at(kBatch),
          at(kRow),   at(kColumn),
          at(kDepth), varies(loops, point.along) ? point.span.width : 0};
}

void Evaluator::bind(Value value, const Point &point, Value result) {
  known[keyOf(value, point)] = result;
}

Expr Evaluator::getVector(Value value, const Point &point) {
  return broadcast(e, get(value, point), point.span.width);
}

// Whether `op` is a remainder of the lanes' own index that all vectors share.
static bool repeatsInEachVector(const Space &space, Operation *op,
                                const Point &point) {
  auto remainder = dyn_cast<arith::RemUIOp>(op);
  if (!remainder || point.along == kAxes || !point.span.isAligned)
    return false;
  auto index = dyn_cast<BlockArgument>(remainder.getLhs());
  int64_t divisor = getConstantIntValue(remainder.getRhs()).value_or(0);
  return index && space.nest.contains(index) && divisor > 0 &&
         point.span.width % divisor == 0 &&
         space.plan.axes[point.along] == Loops{index.getArgNumber()};
}

Expr Evaluator::get(Value value, const Point &point) {
  if (!space.nest.contains(value))
    return e(value);
  if (Value result = known.lookup(keyOf(value, point)))
    return e(result);

  Value result;
  Operation *op = value.getDefiningOp();
  if (const Access *access = space.nest.sourceOf(value)) {
    result = read(*access, point);
  } else if (repeatsInEachVector(space, op, point) && !point.span.start.is(0)) {
    result = get(value, point.with(point.along, Span{e.i64(0), point.span.width,
                                                     point.span.count, true}));
  } else {
    Values operands;
    for (Value operand : op->getOperands())
      operands.push_back(get(operand, point));
    SmallVector<Type> types(op->getResultTypes());
    bool isVector = llvm::any_of(ValueRange(operands).getTypes(),
                                 llvm::IsaPred<VectorType>);
    if (isVector) {
      for (Value &operand : operands)
        operand = broadcast(e, operand, point.span.width);
      for (Type &type : types)
        type = point.span.typeOf(type);
    }
    result = isVector && isa<BoundOp>(op)
                 ? checkLanes(cast<BoundOp>(op), point)
                 : clone(e, op, types, operands)
                       ->getResult(cast<OpResult>(value).getResultNumber());
  }
  bind(value, point, result);
  return e(result);
}

Value Evaluator::checkLanes(BoundOp bound, const Point &point) {
  Expr index = getVector(bound.getIndex(), point);
  Expr size = getVector(bound.getSize(), point);
  Expr isBad = (below(index, size) ^ -1) & point.span.mask();
  e.when(e.fold<vector::ReductionOp>(vector::CombiningKind::OR, isBad), [&] {
    Values values;
    for (Expr lanes : {index, size})
      values.push_back(e.toIndex(e.fold<vector::ReductionOp>(
          vector::CombiningKind::MAXUI, select(isBad, e.toI64(lanes), 0))));
    CheckOp::create(e, e.boolean(false), Fault::index, bound.getMessage(),
                    values);
  });
  return index;
}

Walk Evaluator::walkOf(const Access &access, const Point &point,
                       Axis axis) const {
  if (point.tables && (axis == point.along || point.tables->servesScalars()) &&
      !point.linearFrom[axis])
    if (const Walk *known = point.tables->find(access, axis))
      return *known;
  Walk walk(space.nest, access, space.plan.axes[axis]);
  return point.linearFrom[axis] ? walk.innermost() : walk;
}

// The part of an access's offset that is the same in all lanes.
Expr Evaluator::offsetOf(const Access &access, const Point &point,
                         Axis except) {
  Expr offset = e.i64(0);
  for (auto [first, loops] : llvm::zip(point.linearFrom, space.plan.axes))
    if (Walk walk(space.nest, access, loops); first && !walk.isLinear())
      offset = offset + (walk.offset(first) - walk.innermost().offset(first));
  for (auto [index, stride] : llvm::zip(position, access.strides))
    if (index)
      offset = offset + index * stride.emit(e);
  for (Axis axis : {kBatch, kRow, kDepth, kColumn})
    if (axis != except && varies(access.loops, axis))
      offset = offset + walkOf(access, point, axis).offset(point.at[axis]);
  for (const auto &[subscript, stride] : access.indirect)
    if (!varies(space.nest.loopsOf(subscript), except))
      offset = offset + e.toI64(get(subscript, point)) * stride.emit(e);
  return offset;
}

// Null unless whole runs of lanes share an element, as quantised weights share
// a scale or a word.
Value Evaluator::readStretched(const Access &access, const Point &point) {
  const Span &span = point.span;
  int64_t run = point.along != kAxes && span.isAligned
                    ? space.nest.stretchOf(access, space.plan.axes[point.along])
                    : 0;
  Type storage = storageOf(access.element);
  if (run > 0 && run % span.width == 0)
    return load(e, storage, addressOf(access, point));
  if (run > 0 && span.width % run == 0 && span.count.is(span.width))
    return repeatLanes(storage, addressOf(access, point), run, span);
  return nullptr;
}

// Null unless the lanes' subscripts come from an array, at most clamped.
// Loading each into an integer register is then cheaper than moving it there
// from a vector.
Value Evaluator::readEachLane(const Access &access, const Point &point) {
  const Span &span = point.span;
  Type storage = storageOf(access.element);
  if (point.along == kAxes || span.width > kMaxUnrolledLanes ||
      !span.count.is(span.width) ||
      (canGather(space.target, storage, span) &&
       !space.target.microcodesGather))
    return nullptr;
  Values moving;
  for (Value subscript : llvm::make_first_range(access.indirect))
    if (varies(space.nest.loopsOf(subscript), point.along))
      moving.push_back(subscript);
  auto isPlain = [&](Value value) {
    const Access *read = space.nest.sourceOf(value);
    return read
               ? walkOf(*read, point, point.along).isLinear()
               : isa<arith::IndexCastOp, arith::MaxSIOp>(value.getDefiningOp());
  };
  if (moving.empty() || !walkOf(access, point, point.along).isLinear() ||
      !llvm::all_of(space.nest.needs(moving), isPlain))
    return nullptr;
  SmallVector<Point> lanes;
  for (int lane = 0; lane < span.width; ++lane) {
    lanes.push_back(point.with(point.along, span.start + lane));
    lanes.back().along = kAxes;
  }
  return assemble(e, span.typeOf(storage), [&](int lane) {
    if (space.plan.pairsCoordinates && lane % 2 == 0 && lane + 1 < span.width)
      for (Value subscript : moving)
        readPair(subscript, point.along, lanes[lane], lanes[lane + 1]);
    return load(e, storage, addressOf(access, lanes[lane]));
  });
}

bool isCoordinate32(const Access &read) {
  auto array = read.memref ? read.memref.getDefiningOp<ArrayOp>() : nullptr;
  return array && array.getRole() == LOOM_ARRAY_COORDINATES &&
         read.element.isInteger(32) && read.indirect.empty();
}

// Two coordinates of a pattern, which are never negative, from one load.
void Evaluator::readPair(Value subscript, Axis along, const Point &first,
                         const Point &second) {
  auto cast = subscript.getDefiningOp<arith::IndexCastOp>();
  const Access *read = cast ? space.nest.sourceOf(cast.getIn()) : nullptr;
  if (!read || !isCoordinate32(*read) ||
      walkOf(*read, first, along).stride() != 1)
    return;
  Expr both = loadOpaque(e, e.getI64Type(), addressOf(*read, first));
  bind(subscript, first, e.toIndex(both & UINT32_MAX));
  bind(subscript, second, e.toIndex(both >> 32));
}

Value Evaluator::read(const Access &access, const Point &point) {
  Type storage = storageOf(access.element);
  if (Value stretched = readStretched(access, point))
    return fromStorage(e, stretched, access.element);
  if (Value gathered = readEachLane(access, point))
    return fromStorage(e, gathered, access.element);
  Expr offset = offsetOf(access, point, point.along);
  Value pointer =
      access.memref ? advance(e, access.pointer, storage, offset) : Value();
  if (!varies(access.loops, point.along))
    return fromStorage(e, pointer ? load(e, storage, pointer) : offset,
                       access.element);

  Walk walk = walkOf(access, point, point.along);
  const Span &span = point.span;
  if (!pointer)
    return e.toIndex(offsetLanes(walk, span) +
                     broadcast(e, offset, span.width));
  Expr offsets;
  for (const auto &[subscript, stride] : access.indirect)
    if (varies(space.nest.loopsOf(subscript), point.along))
      offsets = (offsets ? offsets : offsetLanes(walk, span)) +
                e.toI64(getVector(subscript, point)) *
                    broadcast(e, stride.emit(e), span.width);
  return fromStorage(
      e,
      offsets ? gatherLanes(space.target, storage, pointer, offsets, span)
              : loadLanes(space.target, storage, pointer, walk, span),
      access.element);
}

void Evaluator::write(const Point &point) {
  for (const Access &output : space.nest.outputs) {
    Value pointer = advance(e, output.pointer, storageOf(output.element),
                            offsetOf(output, point, point.along));
    if (point.along == kAxes)
      store(e, toStorage(e, get(output.value, point)), pointer);
    else
      storeLanes(space.target, toStorage(e, getVector(output.value, point)),
                 pointer, walkOf(output, point, point.along), point.span);
  }
}

Value Evaluator::addressOf(const Access &access, const Point &point) {
  Point first = point;
  first.along = kAxes;
  return advance(e, access.pointer, storageOf(access.element),
                 offsetOf(access, first, kAxes));
}

bool Evaluator::canPrefetch(const Access &access) const {
  // Finding a gathered address would read past the end of its subscripts.
  Values subscripts(llvm::make_first_range(access.indirect));
  return access.memref &&
         llvm::none_of(space.nest.needs(subscripts), [&](Value value) {
           const Access *read = space.nest.sourceOf(value);
           return read ? static_cast<bool>(read->memref)
                       : isa<BoundOp>(value.getDefiningOp());
         });
}

void Evaluator::prefetch(const Access &access, const Point &point,
                         Operand bytes, Cache level) {
  if (canPrefetch(access))
    loom::prefetch(
        e, advance(e, addressOf(access, point), e.getI8Type(), bytes), level);
}

Expr Evaluator::isWithin(const Access &access, const Point &point,
                         Operand bytes) {
  return canPrefetch(access)
             ? endsWithin(e, access.memref, addressOf(access, point), bytes)
             : e.boolean(true);
}

void Evaluator::prefetchWithin(const Access &access, const Point &point,
                               Cache level, int64_t bytes) {
  if (!canPrefetch(access))
    return;
  Value first = keepWithin(e, access.memref, addressOf(access, point), bytes);
  for (int64_t line = 0; line < bytes; line += kLineBytes)
    loom::prefetch(e, advance(e, first, e.getI8Type(), line), level);
}

void Evaluator::fetchHints(const Point &point) {
  for (const Access &hint : space.nest.hints)
    for (int64_t line = 0; line < space.plan.lanes * bytesOf(hint.element);
         line += kLineBytes)
      prefetch(hint, point, line,
               space.target.hasQuickL2 ? Cache::L1 : Cache::L2);
}

} // namespace mlir::loom
