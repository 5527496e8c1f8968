// Runs neighbouring kernels together, a few rows at a time, where each needs
// only the same rows of those before it. Their temporaries shrink to those rows
// and stay in cache. Softmax, layer norm and attention all come out this way,
// and the scores of attention never exist in full.
//
//   %m = kernel [4096] { max }; kernel [4096, 1024] { exp(%x[i, j] - %m[i]) }
//   =>
//   loom.parallel { %m = kernel [4] { max }; kernel [4, 1024] { exp(...) } }

#include "dialects/Support/Copies.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Parallel.h"
#include "dialects/Support/Ragged.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"
#include "dialects/Transforms/RowReads.h"
#include "dialects/Transforms/Steps.h"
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

/// Kernels that share their first `rank` loops. A step takes one index of each
/// of those but the last, of which it takes some rows.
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
    Expr rows = rowsOfCall(e);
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
          sizes.back() =
              (total % rows).is(0) ? rows : min(total - origin.back(), rows);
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
  // Dynamic rows that turn out short are taken in greater numbers.
  Expr rowsOfCall(Emitter &e) const {
    Expr longest = e.index(1);
    double typical = 1;
    for (KernelOp kernel : kernels) {
      Values inner(kernel.getSizes().drop_front(rank));
      llvm::append_range(inner, kernel.getDepths());
      Expr points = e.index(1);
      for (Value size : inner)
        points = points * e(size);
      longest = max(longest, points);
      typical = std::max(typical, estimate(inner));
    }
    if (!rowsMayGrow || longest.constant())
      return e.index(usualRows);
    return max(static_cast<int64_t>(typical) / longest, 1) * usualRows;
  }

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
      // Rows fill a quarter of the first cache, or half of the second if they
      // must be many.
      auto l2 = static_cast<double>(target->l2Bytes);
      double budget =
          shared > 0 ? l2 / 2 : static_cast<double>(target->l1Bytes) / 4;
      usualRows = static_cast<int64_t>(std::max(budget / rowBytes, 1.0));
      OperandRange leading = kernels[0].getSizes().take_front(rank);
      // Past the cache, fusing pays only where it saves a temporary far larger
      // than the operands, such as the scores of a long attention.
      if (shared > l2 / 2 &&
          estimate(leading.back()) * rowBytes >= kMinSaving * shared)
        usualRows =
            std::clamp<int64_t>(static_cast<int64_t>(kMaxStepBytes / rowBytes),
                                kMinContractionRows, 4 * kMinContractionRows);
      else if (rowBytes > l2 / 2 || shared > l2 / 2)
        return false;
      else if (shared > 0)
        usualRows = std::clamp(usualRows, 2 * kMinContractionRows,
                               4 * kMinContractionRows);
      std::optional<int64_t> extent = getConstantIntValue(leading.back());
      if (extent && *extent <= usualRows &&
          (shared == 0 || *extent < kMinContractionRows))
        continue;
      if (extent)
        usualRows = divisorNear(*extent);
      rowsMayGrow = shared == 0 && extent.value_or(INT64_MAX) >= kTypicalSize;
      return shared == 0 ||
             (usualRows >= kMinContractionRows &&
              estimate(leading) >=
                  kMinContractionBlocks * static_cast<double>(usualRows));
    }
    return false;
  }

  // Blocks of one static size need less code than a last one that is shorter.
  int64_t divisorNear(int64_t extent) const {
    for (int64_t count = usualRows;
         count > usualRows / 2 &&
         (count >= kMinContractionRows || usualRows < kMinContractionRows);
         --count)
      if (extent % count == 0)
        return count;
    return std::min(usualRows, extent);
  }

  // The kernels of a step take turns, so memory would idle during most. One
  // fetches ahead for all: the first map with a transcendental, or else the
  // last reduction that finds its rows in the cache, or else the last map.
  KernelOp fetcher() const {
    KernelOp last = kernels.back();
    for (KernelOp kernel : kernels)
      if (kernel.getDepths().empty() && kernel.getSizes().size() > rank &&
          llvm::any_of(*kernel.getBody(),
                       [](Operation &op) {
                         return isa<math::MathDialect>(op.getDialect());
                       }) &&
          estimate(kernel.getSizes().drop_front(rank)) > 1)
        return kernel;
    for (KernelOp kernel : llvm::reverse(ArrayRef(kernels).drop_front()))
      if (kernel.getDepths().size() == 1 &&
          estimate(kernel.getSizes().drop_front(rank)) == 1)
        return kernel;
    return last.getDepths().empty() ? last : nullptr;
  }

  // Whether the result and an operand of its size overflow the last cache.
  bool isStreamed(KernelOp kernel) const {
    return target->keptBytes != 0 &&
           2 * estimate(kernel.getSizes()) *
                   static_cast<double>(bytesOf(kernel.getYielded().getType())) >
               static_cast<double>(target->keptBytes);
  }

  // Fetches the results of the later kernels, and the next step's operands.
  void prefetchDuring(Emitter &e, KernelOp kernel, Values indices) const {
    SmallVector<int64_t> shape(kernel.getInto().getType().getShape());
    bool reduces = !kernel.getDepths().empty();
    // The depth of a reduction runs along the rows of its operands.
    if (reduces) {
      shape.truncate(rank);
      shape.push_back(getConstantIntValue(kernel.getDepths()[0])
                          .value_or(ShapedType::kDynamic));
      indices.erase(indices.begin() + rank, indices.end() - 1);
    }
    auto fetch = [&](Value memref) {
      if (cast<ShapedType>(memref.getType()).getShape() == ArrayRef(shape))
        memref::PrefetchOp::create(e, memref, indices, /*isWrite=*/false,
                                   /*localityHint=*/2, /*isDataCache=*/true);
    };
    SetVector<Value> operands;
    for (KernelOp member : kernels) {
      if (!reduces && kernel->isBeforeInBlock(member) && !isLocal(member) &&
          !isStreamed(member))
        fetch(member.getInto());
      for (memref::LoadOp read : readsOf(member))
        operands.insert(read.getMemref());
    }
    for (KernelOp member : kernels)
      operands.remove(member.getInto());
    indices[rank - 1] = e(indices[rank - 1]) + usualRows;
    llvm::for_each(operands, fetch);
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
      into = rowsOf(e, kernel.getInto(), origin, getAsOpFoldResult(sizes));
    }

    IRMapping mapping;
    Block *old = kernel.getBody();
    KernelOp step = cloneForRows(e, kernel, origin, sizes, into, mapping);
    Block *body = step.getBody();
    for (memref::LoadOp read : readsOf(step)) {
      if (!locals.contains(read.getMemref()))
        continue;
      read.getMemrefMutable().set(locals.lookup(read.getMemref()));
      read.getIndicesMutable().slice(0, rank).assign(
          body->getArguments().take_front(rank));
    }
    OpBuilder::InsertionGuard guard(e);
    e.setInsertionPoint(body->getTerminator());
    if (kernel == fetcher())
      prefetchDuring(e, kernel,
                     llvm::map_to_vector(old->getArguments(), [&](Value index) {
                       return mapping.lookup(index);
                     }));
  }

  SmallVector<KernelOp> kernels;
  size_t rank;
  int64_t usualRows = 1;
  bool rowsMayGrow = false;
  const Target *target;
};

SmallVector<Group> findGroups(Block &block, const Target &target) {
  SmallVector<Group> groups;
  bool isOpen = false;
  for (Operation &op : block) {
    auto kernel = dyn_cast<KernelOp>(op);
    // Upstream allows no slice of an empty array.
    if (!kernel || isRagged(kernel) || estimate(kernel.getSizes()) == 0) {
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
