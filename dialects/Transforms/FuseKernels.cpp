// Inlines a kernel into the one that reads it, so that its array never exists.
// That is how a cast ends up in a packing loop, a fill in the accumulators and
// an activation on the finished tile.
//
//   %p = kernel { exp(%x[i]) }; kernel { %p[i] + 1 }
//   =>
//   kernel { exp(%x[i]) + 1 }

#include "dialects/Sparse/KernelBuilder.h"
#include "dialects/Support/Marks.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Prepared.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::loom {
#define GEN_PASS_DEF_FUSEKERNELSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// Beyond this many ops a body spills its registers and is slow to compile.
constexpr size_t kMaxBodySize = 192;

// This much arithmetic costs less than a trip through memory, even if it is
// repeated each time that a block is packed.
constexpr int kCheapOps = 6;

struct Work {
  int loads = 0;
  int arithmetic = 0;
  bool isSlow = false;
  // What an element costs in reads from memory.
  double bytes = 0;
};

// The bytes that `read` fetches for each element of `kernel`, counting nothing
// for an array that lacks one of its loops.
double bytesFetched(tensor::ExtractOp read, KernelOp kernel) {
  auto bytes = static_cast<double>(bytesOf(read.getType()));
  if (read.getIndices().size() < kernel.getSizes().size())
    return 0;
  for (Value subscript : read.getIndices())
    if (auto quotient = subscript.getDefiningOp<arith::DivUIOp>())
      bytes /= static_cast<double>(
          getConstantIntValue(quotient.getRhs()).value_or(1));
  return bytes;
}

Work measure(KernelOp kernel) {
  Work work;
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (isa<arith::DivUIOp, arith::RemUIOp>(op) &&
        op.getResult(0).getType().isIndex())
      continue;
    if (auto read = dyn_cast<tensor::ExtractOp>(op))
      ++work.loads, work.bytes += bytesFetched(read, kernel);
    else if (!isa<CastOpInterface, complex::CreateOp, complex::ReOp>(op) &&
             !op.getResult(0).getType().isIndex())
      ++work.arithmetic;
    work.isSlow |= isa<math::MathDialect>(op.getDialect()) &&
                   !isa<math::AbsFOp, math::AbsIOp>(op);
    work.isSlow |=
        isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::DivUIOp,
            arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp, BoundOp>(op);
  }
  return work;
}

bool haveSameSize(Value a, Value b) { return isEqualConstantIntOrValue(a, b); }

Value extentOf(KernelOp kernel, BlockArgument index) {
  return kernel->getOperand(index.getArgNumber());
}

// Whether `read` visits no element twice: each of the reader's loops, or each
// parallel one if no depth is involved, is a subscript of its own.
bool readsOnce(tensor::ExtractOp read, KernelOp reader) {
  SetVector<Value> sources(read.getIndices().begin(), read.getIndices().end());
  for (size_t i = 0; i < sources.size(); ++i)
    if (Operation *op = sources[i].getDefiningOp())
      if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
          llvm::any_of(op->getOperands(), [&](Value operand) {
            return operand.getParentBlock() != reader.getBody();
          }))
        sources.insert_range(op->getOperands());
  auto isUsed = [&](BlockArgument index) { return sources.contains(index); };
  auto isCovered = [&](BlockArgument index) {
    return isUsed(index) || isConstantIntValue(extentOf(reader, index), 1);
  };
  auto indices = reader.getBody()->getArguments();
  auto depths = indices.drop_front(reader.getSizes().size());
  return llvm::all_of(indices.drop_back(depths.size()), isCovered) &&
         (llvm::none_of(depths, isUsed) || llvm::all_of(depths, isCovered));
}

// Whether `read` visits all of `producer` in the reader's own shape.
bool readsAll(tensor::ExtractOp read, KernelOp producer, KernelOp reader) {
  for (auto [subscript, size] :
       llvm::zip(read.getIndices(), producer.getSizes())) {
    auto index = dyn_cast<BlockArgument>(subscript);
    if (!isConstantIntValue(size, 1) &&
        (!index || index.getOwner() != reader.getBody() ||
         !haveSameSize(extentOf(reader, index), size)))
      return false;
  }
  return true;
}

// Whether computing the samples alone saves computing all of `producer`.
bool isOnlySampled(KernelOp producer) {
  return llvm::all_of(producer->getUsers(), [](Operation *user) {
    return user->hasAttr(mark::kSampled);
  });
}

// Whether each row of a sparse product would be stored down a long column. That
// is slower than transposing them all afterwards.
bool turnsWideRows(tensor::ExtractOp read, KernelOp producer, KernelOp reader) {
  constexpr int64_t mostStreams = 8;
  if (!isRagged(producer) || producer.getSizes().size() < 2 ||
      reader.getSizes().empty())
    return false;
  Value last = reader.getBody()->getArgument(reader.getSizes().size() - 1);
  return llvm::is_contained(read.getIndices().drop_back(), last) &&
         getConstantIntValue(producer.getSizes().back()).value_or(INT64_MAX) >
             mostStreams;
}

// Whether `read` gives the rows of a product so wide that each of many blocks
// would pack them again. Stored, they are read in place, and take less memory
// than the result.
bool isRowsOfWideProduct(tensor::ExtractOp read, KernelOp reader) {
  constexpr int64_t leastColumns = 512;
  size_t rank = reader.getSizes().size();
  if (rank < 2 || reader.getDepths().size() != 1 ||
      read.getIndices().size() < 2)
    return false;
  Block *body = reader.getBody();
  int64_t columns = getConstantIntValue(reader.getSizes().back()).value_or(0);
  return columns >= leastColumns &&
         getConstantIntValue(reader.getDepths()[0]).value_or(INT64_MAX) <=
             columns &&
         read.getIndices().back() == body->getArgument(rank) &&
         !llvm::is_contained(read.getIndices(), body->getArgument(rank - 1));
}

// Whether `producer` is one step from a single array of its shape, such as
// `x - mean`. Each reader repeats that sooner than it is stored.
bool isShift(KernelOp producer, const Work &work) {
  if (!producer.getDepths().empty() || work.isSlow || work.arithmetic != 1 ||
      producer.getSizes().empty())
    return false;
  auto indices = producer.getBody()->getArguments();
  int whole = 0;
  for (auto read : producer.getBody()->getOps<tensor::ExtractOp>()) {
    bool isWhole = llvm::equal(read.getIndices(), indices);
    bool isWider =
        bytesOf(read.getType()) > bytesOf(producer.getYielded().getType());
    bool isMatrix = read.getIndices().size() > 1 &&
                    llvm::is_contained(read.getIndices(), indices.back());
    if (isWhole ? isWider : isMatrix)
      return false;
    whole += isWhole;
  }
  return whole == 1;
}

bool shouldFuse(tensor::ExtractOp read, KernelOp producer, KernelOp reader) {
  Work work = measure(producer);
  bool isNear = producer->getBlock() == reader->getBlock();
  bool reduces = !producer.getDepths().empty();
  if (scatters(producer) || (read->hasAttr(mark::kGathered) && work.loads > 0))
    return false;
  if (isOnlySampled(producer))
    return !reduces || reader.getDepths().empty();
  // What depends on constants alone is computed once, unless it would take more
  // memory than they do, as dequantised weights would.
  std::optional<int64_t> source = constantBytes(producer.getResult());
  if (RankedTensorType type = producer.getResult().getType();
      source > 0 && !constantBytes(reader.getResult()) &&
      (reduces || work.isSlow ||
       type.getNumElements() * bytesOf(type.getElementType()) <= source))
    return false;
  // Fills, casts and changes of layout.
  if (!reduces && work.arithmetic == 0 && !work.isSlow &&
      work.loads <= (isNear ? 1 : 0))
    return true;
  // Dequantising, and whatever else is far smaller before than after.
  if (!reduces && isNear && !work.isSlow && work.arithmetic <= kCheapOps &&
      work.bytes > 0 &&
      2 * work.bytes <=
          static_cast<double>(bytesOf(producer.getYielded().getType())))
    return true;
  if (isNear && isShift(producer, work) && readsOnce(read, reader))
    return true;
  if (!isNear || !producer->hasOneUse() ||
      producer.getBody()->getOperations().size() +
              reader.getBody()->getOperations().size() >
          kMaxBodySize)
    return false;
  if (reduces)
    return reader.getDepths().empty() && readsOnce(read, reader) &&
           readsAll(read, producer, reader) &&
           !turnsWideRows(read, producer, reader);
  return readsOnce(read, reader) ||
         (!work.isSlow && work.arithmetic <= kCheapOps &&
          !isRowsOfWideProduct(read, reader));
}

void fuse(tensor::ExtractOp read, KernelOp producer, KernelOp reader) {
  Values indices(read.getIndices());
  for (Value depth : producer.getDepths()) {
    reader.getDepthsMutable().append(depth);
    indices.push_back(
        reader.getBody()->addArgument(depth.getType(), producer.getLoc()));
  }
  IRMapping mapping;
  mapping.map(producer.getBody()->getArguments(), indices);
  Emitter e(read);
  for (Operation &op : producer.getBody()->without_terminator()) {
    Operation *copy = e.clone(op, mapping);
    // What is read at the same element is as sparsely read.
    if (isa<tensor::ExtractOp>(op) && read->hasAttr(mark::kSampled) &&
        llvm::all_of(producer.getBody()->getArguments().take_front(
                         producer.getSizes().size()),
                     [&](Value index) {
                       return llvm::is_contained(op.getOperands(), index);
                     }))
      copy->setAttr(mark::kSampled, e.getUnitAttr());
  }
  replace(read, mapping.lookupOrDefault(producer.getYielded()));
  if (producer->use_empty())
    producer.erase();
}

// The kernel that `tensor` is a cast, a slice or an expansion of.
KernelOp sourceOf(Value tensor) {
  while (isa_and_nonnull<tensor::CastOp, tensor::ExtractSliceOp,
                         tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor.getDefiningOp<KernelOp>();
}

// Reads the operand of the view that `read` reads.
void lookThroughView(tensor::ExtractOp read) {
  Emitter e(read);
  Operation *view = read.getTensor().getDefiningOp();
  Values old(read.getIndices()), subscripts;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view)) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    const Value *next = old.begin();
    for (auto [d, offset, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides()))
      subscripts.push_back(dropped[d] ? e.index(offset)
                                      : e(*next++) * e.index(stride) +
                                            e.index(offset));
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view)) {
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    for (const ReassociationIndices &group : expand.getReassociationIndices()) {
      Expr subscript = e.index(0);
      for (int64_t d : group)
        if (!isConstantIntValue(sizes[d], 1))
          subscript = subscript * e.index(sizes[d]) + e(old[d]);
      subscripts.push_back(subscript);
    }
  } else {
    subscripts = old;
  }
  read.getTensorMutable().set(view->getOperand(0));
  read.getIndicesMutable().assign(subscripts);
  while (!isa<KernelOp>(view) && view->use_empty())
    std::exchange(view, view->getOperand(0).getDefiningOp())->erase();
}

void fuseAll(KernelOp reader);

// The ops of `reader` that `read` needs, in order and ending with it. None if
// its subscripts depend on a depth.
SmallVector<Operation *> opsOfElement(tensor::ExtractOp read, KernelOp reader) {
  SetVector<Value> needed;
  needed.insert(read);
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(*reader.getBody()))
    if (llvm::any_of(op.getResults(),
                     [&](Value result) { return needed.contains(result); })) {
      needed.insert_range(op.getOperands());
      ops.push_back(&op);
    }
  auto depths =
      reader.getBody()->getArguments().drop_front(reader.getSizes().size());
  if (llvm::any_of(depths,
                   [&](Value depth) { return needed.contains(depth); }) ||
      llvm::any_of(ops, llvm::IsaPred<ReduceOp>))
    return {};
  return llvm::to_vector(llvm::reverse(ops));
}

// A kernel has one set of depths. So a reader that has some takes the samples
// of another reduction from a kernel of their own.
bool sampleApart(tensor::ExtractOp read, KernelOp producer, KernelOp reader) {
  if (producer.getDepths().empty() || scatters(producer) ||
      !isOnlySampled(producer))
    return false;
  SmallVector<Operation *> ops = opsOfElement(read, reader);
  if (ops.empty())
    return false;
  Emitter before(reader), e(read);
  Values at(
      reader.getBody()->getArguments().take_front(reader.getSizes().size()));
  KernelBuilder builder(before, reader.getSizes());
  IRMapping mapping;
  for (auto [d, index] : llvm::enumerate(at))
    mapping.map(index, Value(builder.index(d)));
  for (Operation *op : ops)
    builder.e.clone(*op, mapping);
  Value sample = mapping.lookup(read.getResult());
  auto samples = builder.finish(sample).getDefiningOp<KernelOp>();
  replace(read, {tensor::ExtractOp::create(e, samples.getResult(), at)});
  fuse(sample.getDefiningOp<tensor::ExtractOp>(), producer, samples);
  fuseAll(samples);
  return true;
}

bool fuseOnce(KernelOp reader) {
  bool changed = false;
  for (auto read :
       llvm::to_vector(reader.getBody()->getOps<tensor::ExtractOp>())) {
    KernelOp producer = sourceOf(read.getTensor());
    if (!producer)
      continue;
    while (read.getTensor() != producer.getResult())
      lookThroughView(read);
    if (shouldFuse(read, producer, reader)) {
      fuse(read, producer, reader);
      changed = true;
    } else {
      changed |= sampleApart(read, producer, reader);
    }
  }
  return changed;
}

void fuseAll(KernelOp reader) {
  IRRewriter rewriter(reader.getContext());
  do {
    // Two reads of one element count as one use.
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, reader);
  } while (fuseOnce(reader));
}

struct FuseKernelsPass : impl::FuseKernelsPassBase<FuseKernelsPass> {
  void runOnOperation() override {
    // Producers come first, so one that is erased has been visited.
    for (KernelOp reader : collect<KernelOp>(getOperation()))
      fuseAll(reader);
  }
};

} // namespace
} // namespace mlir::loom
