// Gives the temporaries of a function one allocation, in which those that are
// never alive together share a slot. A call then asks for memory once, and
// reuses pages that are still in cache.
//
//   %a = alloc; dealloc %a; %b = alloc; dealloc %b
//   =>
//   %arena = alloc(max(bytes(%a), bytes(%b))); %a = view; %b = view; dealloc

#include "dialects/Support/Memory.h"
#include "dialects/Support/Rewriting.h"
#include "dialects/Transforms/Passes.h"

namespace mlir::loom {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "dialects/Transforms/Passes.h.inc"

namespace {

// No allocation of this size succeeds, and a sum of two does not overflow.
constexpr int64_t kTooLarge = int64_t{1} << 61;

struct Temporary {
  memref::AllocOp alloc;
  memref::DeallocOp dealloc;
  size_t slot = 0;
};

struct Slot {
  double bytes;
  Operation *freedBy;
};

double estimateBytes(MemRefType type) {
  auto bytes = static_cast<double>(bytesOf(type.getElementType()));
  for (int64_t size : type.getShape())
    bytes *=
        ShapedType::isDynamic(size) ? kTypicalSize : static_cast<double>(size);
  return bytes;
}

// Those that the block itself frees, and whose sizes are known at the first.
SmallVector<Temporary> findTemporaries(Block &block) {
  SmallVector<Temporary> temporaries;
  for (auto alloc : llvm::to_vector(block.getOps<memref::AllocOp>())) {
    const auto users = alloc->getUsers();
    auto dealloc = llvm::find_if(users, llvm::IsaPred<memref::DeallocOp>);
    if (dealloc != users.end() && dealloc->getBlock() == &block &&
        (temporaries.empty() ||
         hoistBefore(alloc.getDynamicSizes(), temporaries.front().alloc)))
      temporaries.push_back({alloc, cast<memref::DeallocOp>(*dealloc)});
  }
  return temporaries;
}

// Puts each temporary in the free slot that is nearest in size.
size_t assignSlots(MutableArrayRef<Temporary> temporaries) {
  SmallVector<Slot> slots;
  for (Temporary &temporary : temporaries) {
    double bytes = estimateBytes(temporary.alloc.getType());
    Slot *best = nullptr;
    for (Slot &slot : slots)
      if (slot.freedBy->isBeforeInBlock(temporary.alloc) &&
          (!best ||
           std::abs(slot.bytes - bytes) < std::abs(best->bytes - bytes)))
        best = &slot;
    if (!best)
      best = &slots.emplace_back();
    *best = {std::max(best->bytes, bytes), temporary.dealloc};
    temporary.slot = best - slots.begin();
  }
  return slots.size();
}

void plan(Block &block) {
  SmallVector<Temporary> temporaries = findTemporaries(block);
  if (temporaries.size() < 2)
    return;
  Emitter e(temporaries.front().alloc);
  SmallVector<Expr> sizes(assignSlots(temporaries), e.i64(0));
  for (Temporary &temporary : temporaries) {
    Expr bytes = bytesOf(e, temporary.alloc.getType(),
                         temporary.alloc.getDynamicSizes());
    sizes[temporary.slot] =
        max(sizes[temporary.slot],
            select(below(bytes, kTooLarge), bytes, kTooLarge));
  }
  SmallVector<Expr> offsets{e.i64(0)};
  for (Expr size : sizes)
    offsets.push_back(min(offsets.back() + roundUp(size, 64), kTooLarge));

  Value arena = memref::AllocOp::create(
      e, MemRefType::get(ShapedType::kDynamic, e.getI8Type()),
      Value(e.toIndex(offsets.back())));
  Value base = addressOf(e, arena);
  for (Temporary &temporary : temporaries) {
    temporary.dealloc.erase();
    e.setInsertionPoint(temporary.alloc);
    replace(temporary.alloc,
            {ViewOp::create(
                e, temporary.alloc.getType(), temporary.alloc.getDynamicSizes(),
                advance(e, base, e.getI8Type(), offsets[temporary.slot]))});
  }
  e.setInsertionPoint(block.getTerminator());
  memref::DeallocOp::create(e, arena);
}

struct PlanMemoryPass : impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.getBody().hasOneBlock())
        plan(function.front());
  }
};

} // namespace
} // namespace mlir::loom
