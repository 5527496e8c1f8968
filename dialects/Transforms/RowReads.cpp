#include "dialects/Transforms/RowReads.h"

#include "dialects/Support/Memory.h"

namespace mlir::loom {

static constexpr int64_t kMaxSharingStride = 4;

double estimate(ValueRange sizes) {
  double product = 1;
  for (Value size : sizes)
    product *= getConstantIntValue(size)
                   ? static_cast<double>(*getConstantIntValue(size))
                   : kTypicalSize;
  return product;
}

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
static SetVector<Value> sourcesOf(memref::LoadOp read, KernelOp kernel) {
  SetVector<Value> sources(read.getIndices().begin(), read.getIndices().end());
  for (size_t i = 0; i < sources.size(); ++i)
    if (Operation *op = sources[i].getDefiningOp();
        op && op->getParentOp() == kernel)
      sources.insert_range(op->getOperands());
  return sources;
}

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
    // A short step, as in x[::2], shares lines just as well.
    int64_t least = kMaxSharingStride;
    for (auto [stride, size] : llvm::zip(strides, type.getShape()))
      if (stride > 0 && size != 1)
        least = std::min(least, stride);
    return isCrossed && llvm::any_of(llvm::seq(type.getRank()), [&](int64_t d) {
             return strides[d] == least && type.getDimSize(d) != 1 &&
                    llvm::is_contained(indices.take_front(rank),
                                       read.getIndices()[d]);
           });
  });
}

} // namespace mlir::loom
