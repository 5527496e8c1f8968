#include "dialects/Codegen/Nest.h"

#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {

Size::Size(OpFoldResult index) : factor(1) {
  if (std::optional<int64_t> number = getConstantIntValue(index))
    factor = *number;
  else if (auto product = cast<Value>(index).getDefiningOp<arith::MulIOp>())
    *this = Size(product.getLhs()) * Size(product.getRhs());
  else
    symbols.push_back(cast<Value>(index));
}

Size Size::operator*(const Size &other) const {
  Size product;
  llvm::MulOverflow(factor, other.factor, product.factor);
  if (product.factor != 0)
    product.symbols =
        llvm::to_vector<2>(llvm::concat<const Value>(symbols, other.symbols));
  return product;
}

bool Size::operator==(const Size &other) const {
  return factor == other.factor &&
         std::ranges::is_permutation(symbols, other.symbols);
}

Size Size::plus(Emitter &e, const Size &other) const {
  if (factor == 0 || other.factor == 0)
    return factor == 0 ? other : *this;
  return Size(Value(emit(e) + other.emit(e)));
}

std::optional<int64_t> Size::constant() const {
  return symbols.empty() ? std::optional(factor) : std::nullopt;
}

double Size::estimate() const {
  return std::abs(static_cast<double>(factor)) *
         std::pow(kTypicalSize, symbols.size());
}

Expr Size::emit(Emitter &e) const {
  Expr product = e.i64(1);
  for (Value symbol : symbols)
    product = product * e.toI64(symbol);
  return product * factor;
}

Expr Size::isBelow(Emitter &e, int64_t limit) const {
  return factor >= limit ? e.boolean(false) : emit(e) < limit;
}

LoopSet setOf(ArrayRef<unsigned> loops) {
  LoopSet set = 0;
  for (unsigned loop : loops)
    set |= LoopSet{1} << loop;
  return set;
}

static SmallVector<Size> stridesOf(Emitter &e, Value memref) {
  while (auto cast = memref.getDefiningOp<memref::CastOp>())
    memref = cast.getSource();
  auto type = cast<MemRefType>(memref.getType());
  SmallVector<Size> strides(type.getRank());
  if (!type.getLayout().isIdentity()) {
    for (auto [d, stride] : llvm::enumerate(type.getStridesAndOffset().first))
      strides[d] =
          ShapedType::isStatic(stride)
              ? Size(stride)
              : Size(memref::ExtractStridedMetadataOp::create(e, memref)
                         .getStrides()[d]);
    return strides;
  }
  Operation *op = memref.getDefiningOp();
  SmallVector<OpFoldResult> shape =
      isa_and_nonnull<ArgumentOp, ResultOp, ViewOp>(op)
          ? getMixedValues(type.getShape(), op->getOperands(), e)
          : e.shape(memref);
  Size stride = 1;
  for (int64_t d = type.getRank() - 1; d >= 0; --d) {
    strides[d] = stride;
    stride = stride * Size(shape[d]);
  }
  return strides;
}

// A part of a complex value, without any complex op that can be seen through.
static Value partOf(Emitter &e, Value value, int part) {
  if (auto choice = value.getDefiningOp<arith::SelectOp>())
    return select(e(choice.getCondition()),
                  e(partOf(e, choice.getTrueValue(), part)),
                  e(partOf(e, choice.getFalseValue(), part)));
  return part == 0 ? e.fold<complex::ReOp>(value)
                   : e.fold<complex::ImOp>(value);
}

// Leaves complex values only between a load and its parts, and gives the real
// values that `kernel` stores.
static Values splitComplex(KernelOp kernel) {
  for (Operation *op : collect(kernel)) {
    Emitter e(op);
    if (isa<complex::ReOp, complex::ImOp>(op))
      replace(op, partOf(e, op->getOperand(0), isa<complex::ImOp>(op)));
  }
  Value yielded = kernel.getYielded();
  if (!isa<ComplexType>(yielded.getType()))
    return {yielded};
  Emitter e(kernel.getBody()->getTerminator());
  return {partOf(e, yielded, 0), partOf(e, yielded, 1)};
}

// Moves out what is the same everywhere and safe even if no loop runs.
static void hoistInvariants(KernelOp kernel, Emitter &e) {
  Block *body = kernel.getBody();
  for (Operation &op : llvm::make_early_inc_range(body->without_terminator())) {
    auto read = dyn_cast<memref::LoadOp>(op);
    if ((read ? read.getIndices().empty() : !isa<ReduceOp, BoundOp>(op)) &&
        llvm::none_of(op.getOperands(), [&](Value operand) {
          return operand.getParentBlock() == body;
        }))
      op.moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
  }
}

Nest::Nest(Emitter &e, KernelOp kernel) : body(kernel.getBody()) {
  Values parts = splitComplex(kernel);
  hoistInvariants(kernel, e);
  for (BlockArgument index : body->getArguments()) {
    unsigned loop = index.getArgNumber();
    extents.emplace_back(kernel->getOperand(loop));
    if (extents.back() != 1)
      (loop < kernel.getSizes().size() ? parallel : depth).push_back(loop);
  }
  for (auto hint : body->getOps<memref::PrefetchOp>())
    hints.push_back(describeHint(e, hint));
  for (auto [part, value] : llvm::enumerate(parts)) {
    visit(e, value);
    outputs.push_back(describe(
        e, kernel.getInto(),
        body->getArguments().take_front(kernel.getSizes().size()), part));
    outputs.back().value = value;
  }
}

Nest Nest::writingTo(Emitter &e, Value memref, ArrayRef<unsigned> loops) const {
  Nest nest = *this;
  auto subscripts = llvm::map_to_vector(
      loops, [&](unsigned loop) -> Value { return body->getArgument(loop); });
  nest.outputs[0] = nest.describe(e, memref, subscripts, 0);
  nest.outputs[0].value = outputs[0].value;
  return nest;
}

void Nest::addSubscript(Emitter &e, Access &access, Value subscript,
                        const Size &stride) {
  Operation *op = subscript.getDefiningOp();
  auto isInvariant = [&](Value value) {
    return value.getParentBlock() != body;
  };
  if (isInvariant(subscript)) {
    access.pointer = advance(e, access.pointer, storageOf(access.element),
                             (Size(subscript) * stride).emit(e));
  } else if (!op) {
    unsigned loop = cast<BlockArgument>(subscript).getArgNumber();
    if (extents[loop] != 1)
      access.strides[loop] = access.strides[loop].plus(e, stride);
  } else if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    addSubscript(e, access, op->getOperand(0), stride);
    addSubscript(e, access, op->getOperand(1),
                 stride * (isa<arith::SubIOp>(op) ? -1 : 1));
  } else if (isa<arith::MulIOp>(op) &&
             llvm::any_of(op->getOperands(), isInvariant)) {
    unsigned scale = isInvariant(op->getOperand(0)) ? 0 : 1;
    addSubscript(e, access, op->getOperand(1 - scale),
                 stride * Size(op->getOperand(scale)));
  } else {
    visit(e, subscript);
    access.indirect.emplace_back(subscript, stride);
    access.loops |= loopsOf(subscript);
  }
}

Access Nest::describe(Emitter &e, Value memref, ValueRange subscripts,
                      int part) {
  Access access;
  access.memref = memref;
  access.element = getElementTypeOrSelf(memref);
  int64_t parts = 1;
  if (auto complexType = dyn_cast<ComplexType>(access.element)) {
    access.element = complexType.getElementType();
    parts = 2;
  }
  access.pointer =
      advance(e, addressOf(e, memref), storageOf(access.element), part);
  access.strides.resize(extents.size());
  for (auto [subscript, stride] : llvm::zip(subscripts, stridesOf(e, memref)))
    addSubscript(e, access, subscript, stride * parts);
  for (auto [loop, stride] : llvm::enumerate(access.strides))
    if (stride != 0)
      access.loops |= setOf(loop);
  return access;
}

// It names the next step's rows, and the last step has none.
Access Nest::describeHint(Emitter &e, memref::PrefetchOp hint) {
  Access access = describe(e, hint.getMemref(), hint.getIndices(), 0);
  Expr elements = e.i64(1);
  for (auto [extent, stride] : llvm::zip(extents, access.strides))
    elements = elements + (extent.emit(e) - 1) * max(stride.emit(e), 0);
  access.pointer = keepWithin(e, access.memref, access.pointer,
                              elements * bytesOf(access.element));
  return access;
}

void Nest::visit(Emitter &e, Value value) {
  if (value.getParentBlock() != body || dependence.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  Operation *source = isa_and_nonnull<complex::ReOp, complex::ImOp>(op)
                          ? op->getOperand(0).getDefiningOp()
                          : op;
  Access access;
  if (!op) {
    unsigned loop = cast<BlockArgument>(value).getArgNumber();
    access.element = value.getType();
    access.strides.resize(extents.size());
    access.strides[loop] = 1;
    access.loops = extents[loop] == 1 ? 0 : setOf(loop);
  } else if (auto read = dyn_cast<memref::LoadOp>(source)) {
    access = describe(e, read.getMemref(), read.getIndices(),
                      isa<complex::ImOp>(op));
  } else {
    LoopSet loops = 0;
    for (Value operand : op->getOperands()) {
      visit(e, operand);
      loops |= loopsOf(operand);
    }
    if (auto reduction = dyn_cast<ReduceOp>(op)) {
      reductions.push_back(reduction);
      loops = setOf(parallel);
    }
    dependence[value] = loops;
    return;
  }
  access.value = value;
  dependence[value] = access.loops;
  sources[value] = inputs.size();
  inputs.push_back(std::move(access));
}

const Access *Nest::sourceOf(Value value) const {
  auto found = sources.find(value);
  return found == sources.end() ? nullptr : &inputs[found->second];
}

SetVector<Value> Nest::needs(ValueRange roots) const {
  SetVector<Value> values;
  auto add = [&](Value value) {
    if (value.getParentBlock() == body)
      values.insert(value);
  };
  llvm::for_each(roots, add);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t i = 0; i < values.size(); ++i)
    if (const Access *access = sourceOf(values[i]))
      llvm::for_each(llvm::make_first_range(access->indirect), add);
    else if (auto reduction = values[i].getDefiningOp<ReduceOp>())
      add(reduction.getInit());
    else
      llvm::for_each(values[i].getDefiningOp()->getOperands(), add);
  return values;
}

SmallVector<const Access *> Nest::readsOf(ValueRange roots) const {
  SmallVector<const Access *> reads;
  for (Value value : needs(roots))
    if (const Access *access = sourceOf(value))
      reads.push_back(access);
  return reads;
}

int64_t Nest::countOperations(ValueRange roots) const {
  constexpr int64_t perFunction = 24; // of `math`
  int64_t total = 0;
  for (Value value : needs(roots))
    if (!sourceOf(value))
      total += isa<math::MathDialect>(value.getDefiningOp()->getDialect())
                   ? perFunction
                   : 1;
  return total;
}

SmallVector<const Access *> Nest::accessesOf(ValueRange roots) const {
  SmallVector<const Access *> accesses = readsOf(roots);
  llvm::append_range(accesses, llvm::make_pointer_range(outputs));
  return accesses;
}

int64_t Nest::stretchOf(const Access &access, ArrayRef<unsigned> axis) const {
  auto moving = llvm::filter_to_vector(access.indirect, [&](const auto &each) {
    return loopsOf(each.first) & setOf(axis);
  });
  if (axis.size() != 1 || moving.size() != 1 || moving[0].second != 1 ||
      access.strides[axis[0]] != 0)
    return 0;
  auto quotient = moving[0].first.getDefiningOp<arith::DivUIOp>();
  if (!quotient || quotient.getLhs() != body->getArgument(axis[0]))
    return 0;
  return getConstantIntValue(quotient.getRhs()).value_or(0);
}

bool Nest::rises(Value subscript) const {
  SmallVector<const Access *> reads = readsOf(subscript);
  auto array = reads.size() == 1 && reads[0]->memref
                   ? reads[0]->memref.getDefiningOp<ArrayOp>()
                   : nullptr;
  return array && array.getRole() == LOOM_ARRAY_PARENTS &&
         subscript.getDefiningOp<arith::IndexCastOp>() &&
         needs(subscript).size() == 2;
}

bool Nest::isStep() const {
  return Value(outputs[0].memref)
      .getParentRegion()
      ->getParentOfType<ParallelOp>();
}

Values Nest::terms() const {
  return llvm::map_to_vector(reductions,
                             [](ReduceOp op) -> Value { return op.getTerm(); });
}

Values Nest::results() const {
  return llvm::map_to_vector(outputs,
                             [](const Access &output) { return output.value; });
}

Size Nest::extentOf(ArrayRef<unsigned> loops) const {
  Size product = 1;
  for (unsigned loop : loops)
    product = product * extents[loop];
  return product;
}

Size Nest::footprintOf(const Access &access) const {
  Size product = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (access.loops & setOf(loop))
      product = product * extent;
  return product;
}

} // namespace mlir::loom
