// What every method needs to size its tiles and blocks.
#ifndef EINLOOM_DIALECTS_CODEGEN_SIZER_H
#define EINLOOM_DIALECTS_CODEGEN_SIZER_H

#include "dialects/Codegen/Plan.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {

/// A row that is read in place needs a pointer in a register.
inline constexpr int kMaxTileRows = 12;

/// Rows of a large operand that are streamed side by side. With more, strides
/// that are a power of two overflow a set of the first cache.
inline constexpr int64_t kStreams = 8;

/// Steps of the depth in a panel: long enough to repay loading and storing the
/// tile's sums, and short enough that a strip of rows stays in the first cache.
inline constexpr int64_t kPanelDepth = 256;

/// Each height of tile is code of its own.
inline constexpr int64_t kMaxHeights = 6;

struct Sizer {
  Sizer(Plan &plan, const Nest &nest, const Target &target)
      : plan(plan), nest(nest), target(target),
        sums(std::max<int>(1, nest.reductions.size())),
        sumBytes(sums * target.vectorBytes / plan.lanes),
        accumulators(std::max(2, target.tileRows * target.tileVectors / sums)) {
  }

  std::optional<int64_t> constant(Axis axis) const {
    return nest.extentOf(plan.axes[axis]).constant();
  }

  int64_t atMost(Axis axis, int64_t limit) const {
    return std::clamp<int64_t>(constant(axis).value_or(limit), 1, limit);
  }

  /// A block of about `limit` or less, a multiple of `step`, that divides
  /// `axis` evenly if that is static.
  int64_t fit(Axis axis, int64_t limit, int64_t step) const {
    limit = std::max(limit / step, int64_t{1}) * step;
    int64_t extent = std::max<int64_t>(constant(axis).value_or(limit), 1);
    int64_t even =
        llvm::divideCeilSigned(extent, llvm::divideCeilSigned(extent, limit));
    return llvm::divideCeilSigned(even, step) * step;
  }

  /// What `access` has for one row and one of the batch.
  double matrixBytes(const Access &access) const {
    return (nest.extentOf(plan.axes[kColumn]) *
            nest.extentOf(plan.axes[kDepth]) * bytesOf(access.element))
        .estimate();
  }

  bool isLarge(const Access &access) const {
    return matrixBytes(access) > static_cast<double>(target.l2Bytes);
  }

  /// The most vectors that the columns can fill, up to `limit`.
  int vectors(int limit) const {
    return static_cast<int>(llvm::divideCeilSigned(
        atMost(kColumn, int64_t{limit} * plan.lanes), plan.lanes));
  }

  /// Adds tiles of `height`, and those that the last rows need.
  void addTiles(int64_t height, function_ref<int(int)> width) {
    auto add = [&](int64_t rows) {
      if (rows > 0 && (plan.tiles.empty() || plan.tiles.back().rows < rows))
        plan.tiles.push_back(
            {static_cast<int>(rows), width(static_cast<int>(rows))});
    };
    if (plan.maxRows != 0) {
      // All rows are one strip, cut into even tiles at run time.
      for (int64_t rows = 1;
           rows <= std::min({height, plan.maxRows, kMaxHeights}); ++rows)
        add(rows);
      plan.rowStrip = plan.maxRows;
      return;
    }
    if (std::optional<int64_t> rows = constant(kRow)) {
      add(*rows % height);
    } else {
      add(llvm::divideCeilSigned(height, 3));
      add(llvm::divideCeilSigned(2 * height, 3));
    }
    add(height);
    plan.rowStrip = height;
  }

  /// A block of the depth like `fit` gives, that ends with the runs if it can.
  int64_t fitRuns(int64_t limit, int64_t step) const {
    int64_t run = plan.run ? plan.run->constant().value_or(0) : 0;
    if (run > 0 && std::lcm(run, step) <= limit)
      return fit(kDepth, limit, std::lcm(run, step));
    for (int64_t block = limit / step * step; run > 0 && 2 * block > limit;
         block -= step)
      if (run % block == 0)
        return block;
    return fit(kDepth, limit, step);
  }

  Plan &plan;
  const Nest &nest;
  const Target &target;
  int sums;
  int64_t sumBytes;
  int accumulators;
};

/// Sizes the plan of `sizer`, whose method is Method::Packed.
void sizePacked(const Sizer &sizer);

} // namespace mlir::loom

#endif
