// Lists the ways in which a program can run on pieces of its arguments. Axes
// that generics walk together form a class. A class can be cut if nothing reads
// its size or its indices as numbers, and if whatever reduces along it gives a
// result, which the pieces then hold partly.
//
//   c[m, n] += a[m, k] * b[k, n]  =>  a0 -> c0;  b1 -> c1;  a1, b0 -> sum

#include "dialects/Derivatives/Arrays.h"
#include "dialects/Derivatives/Boundary.h"
#include "dialects/Derivatives/Dependence.h"
#include "dialects/Derivatives/Passes.h"
#include "dialects/Support/Combiners.h"

#include "llvm/ADT/IntEqClasses.h"

namespace mlir::loom::derivatives {
#define GEN_PASS_DEF_FINDSHARDINGSPASS
#include "dialects/Derivatives/Passes.h.inc"

namespace {

// The classes of axes, of loops, and of the values that hold a size.
class Axes {
public:
  // The class that must stay whole.
  static constexpr unsigned kWhole = 0;

  explicit Axes(func::FuncOp function) {
    classes.grow(1);
    for (Value argument : function.getArguments())
      keepApart(argument);
    for (Operation &op : function.front().without_terminator()) {
      visit(&op);
      for (Value result : op.getResults())
        keepApart(result);
    }
    for (Value result : returnOf(function)->getOperands())
      keepSize(result);
  }

  /// The position of the one axis of `value` in `group`, if it has just one.
  SmallVector<int64_t> positions(Value value, unsigned group) {
    return llvm::filter_to_vector(llvm::seq(rankOf(value)), [&](int64_t d) {
      return classes.findLeader(axis(value, d)) == group;
    });
  }

  SmallVector<int64_t> loops(linalg::GenericOp op, unsigned group) {
    return llvm::filter_to_vector(
        llvm::seq<int64_t>(op.getNumLoops()),
        [&](int64_t d) { return classes.findLeader(loop(op, d)) == group; });
  }

  unsigned groupOf(Value value, int64_t d) {
    return classes.findLeader(axis(value, d));
  }

  static int64_t rankOf(Value value) {
    auto type = dyn_cast<ShapedType>(value.getType());
    return type ? type.getRank() : 0;
  }

private:
  unsigned node(const void *owner, int64_t d) {
    unsigned id = nodes.try_emplace({owner, d}, nodes.size() + 1).first->second;
    classes.grow(nodes.size() + 1);
    return id;
  }
  unsigned axis(Value value, int64_t d) {
    return node(value.getAsOpaquePointer(), d);
  }
  unsigned size(Value value) { return axis(value, -1); }
  unsigned loop(Operation *op, int64_t d) { return node(op, d); }

  void join(unsigned a, unsigned b) { classes.join(a, b); }
  void keepSize(Value value) { join(size(value), kWhole); }
  void keepWhole(Value value) {
    keepSize(value);
    for (int64_t d = 0; d < rankOf(value); ++d)
      join(axis(value, d), kWhole);
  }
  // A static size is part of the code.
  void keepApart(Value value) {
    for (int64_t d = 0; d < rankOf(value); ++d)
      if (isSparse(value) || !cast<ShapedType>(value.getType()).isDynamicDim(d))
        join(axis(value, d), kWhole);
  }

  static bool isOnlyChecked(Operation *op) {
    return isa<CheckOp>(op) || (isa<arith::ArithDialect>(op->getDialect()) &&
                                llvm::all_of(op->getUsers(), isOnlyChecked));
  }

  void visit(Operation *op) {
    auto dim = dyn_cast<tensor::DimOp>(op);
    auto comparison = dyn_cast<arith::CmpIOp>(op);
    if (dim && dim.getConstantIndex())
      return join(size(dim), axis(dim.getSource(), *dim.getConstantIndex()));
    if (isOnlyChecked(op)) {
      if (comparison && comparison.getPredicate() == arith::CmpIPredicate::eq)
        join(size(comparison.getLhs()), size(comparison.getRhs()));
      for (Value result : op->getResults())
        keepSize(result);
      return;
    }
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      return visit(generic);
    if (auto empty = dyn_cast<tensor::EmptyOp>(op))
      return joinSizes(empty, empty.getMixedSizes());
    if (isa<tensor::CastOp>(op)) {
      for (int64_t d = 0; d < rankOf(op->getResult(0)); ++d)
        join(axis(op->getResult(0), d), axis(op->getOperand(0), d));
      return;
    }
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
      joinSizes(expand, expand.getMixedOutputShape());
      return joinGroups(expand.getSrc(), expand,
                        expand.getReassociationIndices());
    }
    if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
      return joinGroups(collapse, collapse.getSrc(),
                        collapse.getReassociationIndices());
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
      return joinSlice(slice, slice.getSource(), slice, slice.getDroppedDims());
    if (auto slice = dyn_cast<tensor::InsertSliceOp>(op)) {
      for (int64_t d = 0; d < rankOf(slice); ++d)
        join(axis(slice, d), axis(slice.getDest(), d));
      return joinSlice(slice, slice.getDest(), slice.getSource(),
                       slice.getDroppedDims());
    }
    for (Value input : inputsOf(op))
      keepWhole(input);
    for (Value result : op->getResults())
      keepWhole(result);
  }

  void joinSizes(Value array, const Sizes &sizes) {
    for (auto [d, each] : llvm::enumerate(sizes))
      if (auto value = dyn_cast<Value>(each))
        join(axis(array, d), size(value));
  }

  // Only axes of size 1 may come or go beside one that is cut.
  void joinGroups(Value merged, Value split,
                  ArrayRef<ReassociationIndices> groups) {
    ArrayRef<int64_t> shape = cast<ShapedType>(split.getType()).getShape();
    for (auto [d, group] : llvm::enumerate(groups)) {
      auto wide = llvm::filter_to_vector(
          group, [&](int64_t each) { return shape[each] != 1; });
      for (int64_t each : wide)
        join(axis(merged, d), axis(split, each));
      if (wide.size() != 1)
        join(axis(merged, d), kWhole);
    }
  }

  // A slice may be cut along an axis that it takes all of.
  void joinSlice(OffsetSizeAndStrideOpInterface slice, Value whole, Value part,
                 const llvm::SmallBitVector &dropped) {
    int64_t next = 0;
    for (auto [d, offset, length, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                         slice.getMixedStrides())) {
      unsigned own = axis(whole, d);
      auto count = dyn_cast<Value>(length);
      if (!count || !isZeroInteger(offset) || !isOneInteger(stride) ||
          classes.findLeader(size(count)) != classes.findLeader(own))
        join(own, kWhole);
      if (count)
        join(own, size(count));
      if (!dropped[d])
        join(own, axis(part, next++));
    }
    for (Value number : llvm::concat<Value>(Values(slice.getOffsets()),
                                            Values(slice.getStrides())))
      keepSize(number);
  }

  void visit(linalg::GenericOp op) {
    for (OpOperand &operand : op->getOpOperands()) {
      keepSize(operand.get());
      for (auto [d, expr] :
           llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
        unsigned own = axis(operand.get(), d);
        expr.walk([&](AffineExpr part) {
          if (auto index = dyn_cast<AffineDimExpr>(part))
            join(own, loop(op, index.getPosition()));
        });
        if (!isa<AffineDimExpr>(expr))
          join(own, kWhole);
        if (op.isDpsInit(&operand))
          join(own, axis(op.getTiedOpResult(&operand), d));
      }
    }
    visitUsedValuesDefinedAbove(op.getRegion(),
                                [&](OpOperand *use) { keepWhole(use->get()); });
    op.walk([&](linalg::IndexOp index) {
      if (!index.use_empty())
        join(loop(op, index.getDim()), kWhole);
    });
  }

  DenseMap<std::pair<const void *, int64_t>, unsigned> nodes;
  llvm::IntEqClasses classes;
};

// How the pieces of a reduction combine: "sum", "max" or "min", or else empty.
StringRef combinerOf(linalg::GenericOp op) {
  SmallVector<Accumulation, 2> steps = matchAccumulation(op, 0);
  if (op.getNumResults() != 1 || steps.size() != 1)
    return "";
  Combiner combiner = steps[0].combiner;
  if (combiner == Combiner::maximumf || combiner == Combiner::maxsi)
    return "max";
  if (combiner == Combiner::minimumf || combiner == Combiner::minsi)
    return "min";
  // Each piece would add the start again.
  auto start = op.getOutputs()[0].getDefiningOp<linalg::GenericOp>();
  Value first =
      start ? start.getBody()->getTerminator()->getOperand(0) : nullptr;
  bool startsAtZero =
      first && start.getNumResults() == 1 &&
      start.getNumReductionLoops() == 0 &&
      (matchPattern(first, m_AnyZeroFloat()) || matchPattern(first, m_Zero()));
  bool adds = combiner == Combiner::addf || combiner == Combiner::addi;
  return adds && startsAtZero ? "sum" : "";
}

// Whether `op` only reshapes, transposes or rounds its first operand.
bool passesOn(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return isa<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
        op);
  Value element = generic.getBody()->getTerminator()->getOperand(0);
  while (
      isa_and_nonnull<arith::ExtFOp, arith::TruncFOp>(element.getDefiningOp()))
    element = element.getDefiningOp()->getOperand(0);
  return op->getNumOperands() == 2 && generic.getNumReductionLoops() == 0 &&
         generic.getNumDpsInputs() == 1 &&
         element == generic.getBody()->getArgument(0);
}

// A list for the arguments and one for the results, or null if it cannot be.
Attribute cut(func::FuncOp function, Axes &axes, unsigned group) {
  DenseMap<Value, StringRef> partial;
  auto isPartial = [&](Value value) { return partial.contains(value); };
  for (Operation &op : function.front().without_terminator()) {
    if (!isa<tensor::DimOp>(op) && llvm::any_of(inputsOf(&op), isPartial)) {
      if (!passesOn(&op) || !isPartial(op.getOperand(0)))
        return nullptr;
      partial.insert({op.getResult(0), partial.lookup(op.getOperand(0))});
    }
    auto generic = dyn_cast<linalg::GenericOp>(op);
    SmallVector<int64_t> loops;
    if (generic)
      loops = axes.loops(generic, group);
    if (loops.empty())
      continue;
    if (loops.size() > 1 || isPartial(op.getResult(0)))
      return nullptr;
    if (generic.getIteratorTypesArray()[loops[0]] ==
        utils::IteratorType::parallel)
      continue;
    if (combinerOf(generic).empty())
      return nullptr;
    partial[op.getResult(0)] = combinerOf(generic);
  }

  Builder b(function);
  bool isClear = true;
  auto describe = [&](ValueRange values) {
    return b.getArrayAttr(
        llvm::map_to_vector(values, [&](Value value) -> Attribute {
          SmallVector<int64_t> own = axes.positions(value, group);
          isClear &= own.size() <= 1;
          if (isPartial(value))
            return b.getStringAttr(partial.lookup(value));
          return own.empty() ? Attribute(b.getUnitAttr())
                             : b.getI64IntegerAttr(own[0]);
        }));
  };
  Attribute both =
      b.getArrayAttr({describe(function.getArguments()),
                      describe(returnOf(function)->getOperands())});
  return isClear ? both : nullptr;
}

struct FindShardingsPass : impl::FindShardingsPassBase<FindShardingsPass> {
  void runOnOperation() override {
    func::FuncOp function = mainOf(getOperation());
    if (!function)
      return signalPassFailure();
    Axes axes(function);
    SetVector<unsigned> groups;
    for (Value argument : function.getArguments())
      for (int64_t d = 0; d < Axes::rankOf(argument); ++d)
        groups.insert(axes.groupOf(argument, d));
    groups.remove(Axes::kWhole);
    SmallVector<Attribute> shardings;
    for (unsigned group : groups)
      if (Attribute sharding = cut(function, axes, group))
        shardings.push_back(sharding);
    getOperation()->setAttr(kShardings,
                            ArrayAttr::get(&getContext(), shardings));
  }
};

} // namespace
} // namespace mlir::loom::derivatives
