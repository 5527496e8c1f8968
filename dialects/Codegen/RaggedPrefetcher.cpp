#include "dialects/Codegen/RaggedPrefetcher.h"

#include "dialects/Codegen/Prefetcher.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {

// Gathered rows are asked for this many lines early, about one trip to memory,
// and a wide one at least so many entries early. Pieces of rows crowd into a
// few sets of the cache, so they get less time.
static constexpr int64_t kLinesAhead = 24, kMinRowsAhead = 16,
                         kMinPiecesAhead = 12;

static constexpr int64_t kLinePair = int64_t{2} * kLineBytes;

// Whether the rows of `access` are picked by the last ragged depth, from an
// array that may not be in cache.
bool RaggedPrefetcher::isGathered(const Access &access) const {
  Values subscripts(llvm::make_first_range(access.indirect));
  if (isFar(space, access, INT64_MAX).is(0) ||
      (access.loops & setOf(plan.axes[kColumn])) == 0 || isChecked(access))
    return false;
  return &access == nest.outputs.data()
             ? firstInner == *lastRagged + 1
             : llvm::any_of(subscripts, [&](Value subscript) {
                 return nest.loopsOf(subscript) & setOf(*lastRagged);
               });
}

SmallVector<const Access *> RaggedPrefetcher::gathered() const {
  SmallVector<const Access *> all = reads;
  all.push_back(nest.outputs.data());
  return llvm::filter_to_vector(
      all, [&](const Access *each) { return lastRagged && isGathered(*each); });
}

int64_t RaggedPrefetcher::bytesIn(const Access &access, int64_t vectors) const {
  return vectors * plan.lanes * bytesOf(access.element);
}

Expr RaggedPrefetcher::isWorthFetching(int64_t vectors, bool isWhole) const {
  Expr any = e.boolean(false);
  for (const Access *access : gathered())
    any = any | isFar(space, *access, isWhole ? bytesIn(*access, vectors) : 0);
  return any;
}

// Whether only the coordinates of a walk, which are padded, pick gathered rows.
bool RaggedPrefetcher::mayPassLastEntry() const {
  Values subscripts;
  for (const Access *access : gathered())
    llvm::append_range(subscripts, llvm::make_first_range(access->indirect));
  return current.read &&
         llvm::all_of(nest.readsOf(subscripts), [&](const Access *read) {
           return read == current.read || !(read->loops & setOf(*lastRagged));
         });
}

void RaggedPrefetcher::prefetch(Position position, ArrayRef<Point> chunk) {
  int64_t lines = 0;
  for (const Access *access : gathered())
    lines +=
        llvm::divideCeilSigned(bytesIn(*access, std::ssize(chunk)), kLineBytes);
  if (lines == 0)
    return;
  int64_t usual =
      std::max(kLinesAhead / lines,
               chunk[0].at[kColumn].is(0) ? kMinRowsAhead : kMinPiecesAhead);
  Expr ahead = e.i64(usual);
  for (const Access *access : gathered())
    ahead = max(ahead, rowsAhead(space, *access, lines * kLineBytes, usual));
  Expr &entry = position[*lastRagged];
  entry = entry + min(ahead, LOOM_WALK_PADDING);
  if (!mayPassLastEntry())
    entry = min(entry, nest.extents[*lastRagged].emit(e) - 1);
  position = aimed(position);
  Evaluator evaluator = evaluatorAt(position);
  for (const Access *access : gathered()) {
    int64_t bytes = bytesIn(*access, std::ssize(chunk));
    // From the last cache, Zen 5 gets every other line soonest by itself: if it
    // is a row's second and last, or in a walk, where most rows are at hand.
    bool skips = space.target.hasQuickL2 &&
                 (current.read || bytes == kLinePair) &&
                 bytesOf(e, access->memref).constant().value_or(INT64_MAX) <
                     kMinUncachedBytes;
    prefetchRun(e, evaluator.addressOf(*access, chunk[0]), bytes,
                skips ? kLinePair : kLineBytes);
  }
}

} // namespace mlir::loom
