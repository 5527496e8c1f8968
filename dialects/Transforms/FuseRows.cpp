// Runs neighbouring kernels together, a few rows at a time, where each needs
// only the same rows of those before it. Their temporaries shrink to those rows
// and stay in cache. Softmax, layer norm and attention all come out this way,
// and the scores of attention never exist in full.
//
//   %m = kernel [4096] { max }; kernel [4096, 1024] { exp(%x[i, j] - %m[i]) }
//   =>
//   loom.parallel { %m = kernel [4] { max }; kernel [4, 1024] { exp(...) } }

#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/TargetedPass.h"

namespace mlir::loom {
#define GEN_PASS_DEF_FUSEROWSPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// A contraction packs its other operand again for each block of rows, which
// takes this many rows to repay. It also gives up its own parallelism.
constexpr int64_t kMinContractionRows = 32;
constexpr double kMinContractionBlocks = 4;

// For operands larger than the cache: how many times their size a temporary
// must be for fusion to pay, and how large a step's share of it may then be.
constexpr double kMinSaving = 4, kMaxStepBytes = 2 << 20;

double estimate(ValueRange sizes) {
  double product = 1;
  for (Value size : sizes)
    product *= getConstantIntValue(size)
                   ? static_cast<double>(*getConstantIntValue(size))
                   : kTypicalSize;
  return product;
}

Value rootOf(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  return memref;
}

auto readsOf(KernelOp kernel) {
  return kernel.getBody()->getOps<memref::LoadOp>();
}

// How many leading subscripts of `read` are the kernel's own indices.
size_t alignedRank(memref::LoadOp read, KernelOp kernel, KernelOp writer) {
  size_t rank = 0;
  for (auto [subscript, size, written] :
       llvm::zip(read.getIndices(), kernel.getSizes(), writer.getSizes())) {
    if (!isEqualConstantIntOrValue(size, written) ||
        (subscript != kernel.getBody()->getArgument(rank) &&
         !isConstantIntValue(size, 1)))
      break;
    ++rank;
  }
  return rank;
}

// The indices of `kernel`, among other values, that a read's subscripts need.
SetVector<Value> sourcesOf(memref::LoadOp read, KernelOp kernel) {
  SetVector<Value> sources(read.getIndices().begin(), read.getIndices().end());
  for (size_t i = 0; i < sources.size(); ++i)
    if (Operation *op = sources[i].getDefiningOp();
        op && op->getParentOp() == kernel)
      sources.insert_range(op->getOperands());
  return sources;
}

// The bytes of the largest matrix that all rows of `kernel` are multiplied by.
double sharedBytes(KernelOp kernel, size_t rank) {
  double largest = 0;
  for (memref::LoadOp read : readsOf(kernel)) {
    SetVector<Value> sources = sourcesOf(read, kernel);
    Values extents;
    for (BlockArgument index :
         kernel.getBody()->getArguments().drop_front(rank))
      if (sources.contains(index))
        extents.push_back(kernel->getOperand(index.getArgNumber()));
    if (!kernel.getDepths().empty() && !extents.empty() &&
        !sources.contains(kernel.getBody()->getArgument(rank - 1)))
      largest =
          std::max(largest, estimate(extents) *
                                static_cast<double>(bytesOf(read.getType())));
  }
  return largest;
}

// Whether the last of `rank` loops runs along a matrix that an earlier one
// reuses, as the channels of a convolution do. A step would lose that reuse.
bool cutsColumns(KernelOp kernel, size_t rank) {
  auto indices = kernel.getBody()->getArguments();
  return llvm::any_of(readsOf(kernel), [&](memref::LoadOp read) {
    SetVector<Value> sources = sourcesOf(read, kernel);
    auto isUsed = [&](Value index) { return sources.contains(index); };
    return isUsed(indices[rank - 1]) &&
           llvm::any_of(indices.drop_front(kernel.getSizes().size()), isUsed) &&
           llvm::any_of(llvm::seq(rank), [&](size_t d) {
             return !isUsed(indices[d]) &&
                    !isConstantIntValue(kernel.getSizes()[d], 1);
           });
  });
}

// Whether one of the first `rank` loops runs along the memory of an array that
// other loops cross, as in a sum over axis 0. A step would read parts of lines.
bool cutsLines(KernelOp kernel, size_t rank) {
  auto indices = kernel.getBody()->getArguments();
  return llvm::any_of(readsOf(kernel), [&](memref::LoadOp read) {
    SetVector<Value> sources = sourcesOf(read, kernel);
    bool isCrossed =
        llvm::any_of(indices.drop_front(rank), [&](BlockArgument index) {
          return sources.contains(index) &&
                 !isConstantIntValue(kernel->getOperand(index.getArgNumber()),
                                     1);
        });
    MemRefType type = read.getMemRefType();
    SmallVector<int64_t> strides = type.getStridesAndOffset().first;
    return isCrossed && llvm::any_of(llvm::seq(type.getRank()), [&](int64_t d) {
             return strides[d] == 1 && type.getDimSize(d) != 1 &&
                    llvm::is_contained(indices.take_front(rank),
                                       read.getIndices()[d]);
           });
  });
}

/// Kernels that share their first `rank` loops. A step takes one index of each
/// of those but the last, of which it takes `rows`.
class Group {
public:
  Group(KernelOp first, const Target &target)
      : kernels{first}, rank(first.getSizes().size()), target(&target) {}

  /// The group with `kernel` added, if that is right and worth it.
  std::optional<Group> with(KernelOp kernel) const {
    Group group = *this;
    bool isConnected = false;
    for (memref::LoadOp read : readsOf(kernel))
      for (KernelOp writer : kernels) {
        if (rootOf(read.getMemref()) != rootOf(writer.getInto()))
          continue;
        isConnected = true;
        group.rank =
            std::min(group.rank, read.getMemref() == writer.getInto()
                                     ? alignedRank(read, kernel, writer)
                                     : 0);
      }
    group.kernels.push_back(kernel);
    return isConnected && group.chooseRows() ? std::optional(group)
                                             : std::nullopt;
  }

  void fuse() {
    if (kernels.size() < 2)
      return;
    Emitter e(kernels.back());
    SmallVector<Expr> extents;
    for (Value size : kernels[0].getSizes().take_front(rank))
      extents.push_back(e(size));
    Expr total = extents.back(), count = e.index(1), cost = e.index(0),
         bytes = e.index(0);
    extents.back() = ceilDiv(total, rows);
    for (Expr extent : extents)
      count = count * extent;
    SmallVector<Expr> offsets;
    for (auto [i, kernel] : llvm::enumerate(kernels)) {
      Expr points = e.index(1),
           row = e.index(bytesOf(kernel.getYielded().getType()));
      for (Value size :
           llvm::concat<Value>(kernel.getSizes(), kernel.getDepths()))
        points = points * e(size);
      for (Value size : kernel.getSizes().drop_front(rank))
        row = row * e(size);
      // A few operations on each vector of points.
      cost = cost + points / 4;
      std::optional<size_t> donor = donorOf(i);
      offsets.push_back(donor ? offsets[*donor] : bytes);
      if (isLocal(kernel) && !donor)
        bytes = bytes + roundUp(row * min(total, rows), 64);
    }

    parallelFor(
        e, e.toI64(count), e.toI64(cost), e.toI64(bytes),
        [&](Expr number, Value scratch) {
          SmallVector<Expr> origin = delinearize(e.toIndex(number), extents);
          origin.back() = origin.back() * rows;
          Values sizes(rank, e.index(1));
          sizes.back() = (total % rows).is(0)
                             ? e.index(rows)
                             : min(total - origin.back(), rows);
          IRMapping locals;
          for (auto [kernel, offset] : llvm::zip(kernels, offsets))
            emitStep(e, kernel, origin, sizes,
                     advance(e, scratch, e.getI8Type(), e.toI64(offset)),
                     locals);
        });
    for (KernelOp kernel : kernels)
      kernel.erase();
  }

private:
  // Whether nothing outside the group sees what `kernel` writes.
  bool isLocal(KernelOp kernel) const {
    return kernel.getInto().getDefiningOp<memref::AllocOp>() &&
           llvm::all_of(kernel.getInto().getUsers(), [&](Operation *user) {
             return llvm::any_of(kernels, [&](KernelOp member) {
               return member->isAncestor(user);
             });
           });
  }

  // An earlier kernel whose temporary this one can overwrite as it reads it.
  std::optional<size_t> donorOf(size_t position) const {
    KernelOp kernel = kernels[position];
    if (!kernel.getDepths().empty() || !isLocal(kernel))
      return std::nullopt;
    for (size_t i = 0; i < position; ++i) {
      KernelOp writer = kernels[i];
      auto endsHere = [&](Operation *user) {
        auto read = dyn_cast<memref::LoadOp>(user);
        return user->getParentOp() == kernel
                   ? alignedRank(read, kernel, writer) ==
                         kernel.getSizes().size()
                   : !read || user->getParentOp()->isBeforeInBlock(kernel);
      };
      auto isReadHere = [&](Operation *user) {
        return user->getParentOp() == kernel;
      };
      Value temporary = writer.getInto();
      // The parts of a complex number are stored one after the other.
      if (isLocal(writer) &&
          temporary.getType() == kernel.getInto().getType() &&
          !isa<ComplexType>(kernel.getYielded().getType()) &&
          llvm::any_of(temporary.getUsers(), isReadHere) &&
          llvm::all_of(temporary.getUsers(), endsHere))
        return i;
    }
    return std::nullopt;
  }

  bool chooseRows() {
    for (; rank > 0; --rank) {
      if (llvm::any_of(kernels, [&](KernelOp kernel) {
            return cutsColumns(kernel, rank) || cutsLines(kernel, rank);
          }))
        continue;
      double rowBytes = 1, shared = 0;
      for (KernelOp kernel : kernels) {
        rowBytes = std::max(
            rowBytes,
            estimate(kernel.getSizes().drop_front(rank)) *
                static_cast<double>(bytesOf(kernel.getYielded().getType())));
        for (Value depth : kernel.getDepths())
          rowBytes = std::max(rowBytes, 4 * estimate(depth));
        shared = std::max(shared, sharedBytes(kernel, rank));
      }
      // Rows fill half of the first cache, or of the second if they must be
      // many.
      auto l2 = static_cast<double>(target->l2Bytes);
      double budget =
          shared > 0 ? l2 / 2 : static_cast<double>(target->l1Bytes) / 2;
      rows = static_cast<int64_t>(std::max(budget / rowBytes, 1.0));
      OperandRange leading = kernels[0].getSizes().take_front(rank);
      // Past the cache, fusing pays only where it saves a temporary far larger
      // than the operands, such as the scores of a long attention.
      if (shared > l2 / 2 &&
          estimate(leading.back()) * rowBytes >= kMinSaving * shared)
        rows =
            std::clamp<int64_t>(static_cast<int64_t>(kMaxStepBytes / rowBytes),
                                kMinContractionRows, 4 * kMinContractionRows);
      else if (rowBytes > l2 / 2 || shared > l2 / 2)
        return false;
      else if (shared > 0)
        rows = std::max(rows, 2 * kMinContractionRows);
      std::optional<int64_t> extent = getConstantIntValue(leading.back());
      if (extent && *extent <= rows &&
          (shared == 0 || *extent < kMinContractionRows))
        continue;
      if (extent)
        rows = divisorNear(*extent);
      return shared == 0 ||
             (rows >= kMinContractionRows &&
              estimate(leading) >=
                  kMinContractionBlocks * static_cast<double>(rows));
    }
    return false;
  }

  // Blocks of one static size need less code than a last one that is shorter.
  int64_t divisorNear(int64_t extent) const {
    for (int64_t count = rows;
         count > rows / 2 &&
         (count >= kMinContractionRows || rows < kMinContractionRows);
         --count)
      if (extent % count == 0)
        return count;
    return std::min(rows, extent);
  }

  // The kernels of a step take turns, so memory would idle while one of them
  // computes a transcendental. That one fetches the step's results, and the
  // next step's share of what it reads.
  void prefetchDuring(Emitter &e, KernelOp kernel, Values indices) const {
    if (!kernel.getDepths().empty() ||
        llvm::none_of(*kernel.getBody(), [](Operation &op) {
          return isa<math::MathDialect>(op.getDialect());
        }))
      return;
    auto fetch = [&](Value memref) {
      if (cast<ShapedType>(memref.getType()).getShape() ==
          kernel.getInto().getType().getShape())
        memref::PrefetchOp::create(e, memref, indices, /*isWrite=*/false,
                                   /*localityHint=*/2, /*isDataCache=*/true);
    };
    for (KernelOp member : kernels)
      if (kernel->isBeforeInBlock(member) && !isLocal(member))
        fetch(member.getInto());
    indices[rank - 1] = e(indices[rank - 1]) + rows;
    for (memref::LoadOp read : readsOf(kernel))
      if (llvm::none_of(kernels, [&](KernelOp member) {
            return member.getInto() == read.getMemref();
          }))
        fetch(read.getMemref());
  }

  void emitStep(Emitter &e, KernelOp kernel, ArrayRef<Expr> origin,
                Values sizes, Value scratch, IRMapping &locals) const {
    llvm::append_range(sizes, kernel.getSizes().drop_front(rank));
    Value into;
    if (isLocal(kernel)) {
      auto type = MemRefType::get(
          SmallVector<int64_t>(sizes.size(), ShapedType::kDynamic),
          kernel.getYielded().getType());
      into = ViewOp::create(e, type, sizes, scratch);
      locals.map(kernel.getInto(), into);
    } else {
      SmallVector<OpFoldResult> offsets(sizes.size(), e.getIndexAttr(0));
      for (auto [offset, first] : llvm::zip(offsets, origin))
        offset = Value(first);
      into = memref::SubViewOp::create(
          e, kernel.getInto(), offsets, getAsOpFoldResult(sizes),
          SmallVector<OpFoldResult>(sizes.size(), e.getIndexAttr(1)));
    }

    auto step = KernelOp::create(e, Type(), sizes, kernel.getDepths(), into);
    OpBuilder::InsertionGuard guard(e);
    Block *old = kernel.getBody();
    Block *body = e.createBlock(
        &step.getRegion(), {}, old->getArgumentTypes(),
        SmallVector<Location>(old->getNumArguments(), kernel.getLoc()));
    IRMapping mapping;
    for (auto [i, index] : llvm::enumerate(body->getArguments()))
      mapping.map(old->getArgument(i),
                  i < rank ? Value(e(index) + origin[i]) : index);
    for (Operation &op : *old) {
      auto read = dyn_cast<memref::LoadOp>(e.clone(op, mapping));
      if (!read || !locals.contains(read.getMemref()))
        continue;
      read.getMemrefMutable().set(locals.lookup(read.getMemref()));
      read.getIndicesMutable().slice(0, rank).assign(
          body->getArguments().take_front(rank));
    }
    e.setInsertionPoint(body->getTerminator());
    prefetchDuring(e, kernel,
                   llvm::map_to_vector(old->getArguments(), [&](Value index) {
                     return mapping.lookup(index);
                   }));
  }

  SmallVector<KernelOp> kernels;
  size_t rank;
  int64_t rows = 1;
  const Target *target;
};

// Whether earlier kernels can move down past `op`. It must not touch memory, or
// give a name to memory that rootOf() cannot see through.
bool canBePassed(Operation &op) {
  return isa<memref::AllocOp, ResultOp, ArgumentOp, ConstantOp, ArrayOp>(op) ||
         (isMemoryEffectFree(&op) &&
          (isa<ViewLikeOpInterface>(op) ||
           llvm::none_of(op.getResultTypes(), llvm::IsaPred<MemRefType>)));
}

SmallVector<Group> findGroups(Block &block, const Target &target) {
  SmallVector<Group> groups;
  bool isOpen = false;
  for (Operation &op : block) {
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel || isRagged(kernel)) {
      isOpen &= canBePassed(op);
    } else if (std::optional<Group> larger =
                   isOpen ? groups.back().with(kernel) : std::nullopt) {
      groups.back() = *larger;
    } else {
      groups.emplace_back(kernel, target);
      isOpen = true;
    }
  }
  return groups;
}

struct FuseRowsPass : TargetedPass<impl::FuseRowsPassBase<FuseRowsPass>> {
  using TargetedPass::TargetedPass;

  void runFor(const Target &description) override {
    SmallVector<Group> groups;
    getOperation().walk(
        [&](Block *block) { groups.append(findGroups(*block, description)); });
    for (Group &group : groups)
      group.fuse();
  }
};

} // namespace
} // namespace mlir::loom
