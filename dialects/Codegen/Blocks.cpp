#include "dialects/Codegen/Blocks.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Sizer.h"
#include "dialects/Support/Memory.h"

namespace mlir::loom {
namespace {

// Elements in one step of an elementwise kernel: enough to hide the cost of
// finding them, and few enough to balance.
constexpr int64_t kMapBlock = 16384;

// The most elements in a segment of Method::Gather. Its tables stay in the
// first cache.
constexpr int64_t kSegment = 512;

// The side of the squares in which a transposed operand is read. They are wider
// if that takes this many vectors: short pieces of rows whose pitch is a power
// of two crowd into few sets of the caches.
constexpr int64_t kTransposeBlock = 64, kTransposedVectors = 8;

// A task takes this many of them down the rows, with one table of its columns.
constexpr int64_t kBlocksInTask = 8;

// A wider square of vectors does not fit the registers.
constexpr int kMaxTransposedLanes = 16;

// Rows of a tile that each bring that many streams of their own.
constexpr int kRowsApart = 3;

// Each of those streams starts cold, and then runs for its share of this.
constexpr int64_t kStreamedBlockBytes = int64_t{2} << 20;

// No stream of this size stays in the last cache of a Zen 5.
constexpr int64_t kMinColdBytes = 32 << 20;

// The most rows, and the most columns, of an inner tile that reads one.
constexpr int kColdInnerSide = 6;

// The depth of inner products, whose lanes each take only a share of it. It
// also bounds how many terms one accumulator adds, and so the rounding error.
// Packed rows share it, so that those of a tile stay in the first cache.
constexpr int64_t kInnerDepth = 4096;

// The shortest runs of the depth that inner products read in place.
constexpr double kMinInnerRun = 3;

// With more sums, the vectors of a sliding window spill. The width of its block
// keeps the rows that it slides over in the first cache.
constexpr int kMaxSlidingSums = 16;
constexpr int64_t kSlidingBlockBytes = 512;

// A depth at which a contraction is bound by writing its result.
constexpr int64_t kShallowDepth = 2;

// The partial sums of a block of rows, between blocks of the depth.
constexpr int64_t kMaxSumBytes = int64_t{1} << 20;

class Blocker : Sizer {
public:
  Blocker(Plan &plan, const Nest &nest, const Target &target)
      : Sizer(plan, nest, target) {}

  void run() {
    if (plan.stream && !isLarge(*plan.stream) && !hasColdBatch(*plan.stream))
      plan.stream = nullptr;
    plan.isCold =
        plan.stream && target.hasQuickL2 &&
        (nest.footprintOf(*plan.stream) * bytesOf(plan.stream->element))
                .constant() >= kMinColdBytes;
    switch (plan.method) {
    case Method::Map:
      return sizeMap();
    case Method::Gather:
      plan.columnBlock = kSegment;
      return;
    case Method::Direct:
      sizeDirect();
      break;
    case Method::Packed:
      sizePacked(*this);
      break;
    case Method::Inner:
      sizeInner();
      break;
    }
    plan.rowBlock =
        fit(kRow, kMaxSumBytes / (plan.columnBlock * sumBytes), plan.rowStrip);
  }

private:
  // Whether a batch of small matrices is so large that each arrives from far,
  // and a tile would walk down it in more streams than the processor follows.
  bool hasColdBatch(const Access &access) const {
    int64_t most = plan.maxRows != 0 ? plan.maxRows : kAmpleRows;
    int64_t rows = plan.streamsEachRow() ? 1 : atMost(kRow, most);
    int64_t widest = std::min<int64_t>(accumulators / rows, kIndependentSums);
    return plan.method == Method::Direct && rows <= kMaxTileRows &&
           atMost(kDepth, kPanelDepth) > 2 * kStreams &&
           vectors(kIndependentSums + 1) > widest &&
           matrixBytes(access) > static_cast<double>(target.l1Bytes) / 2 &&
           (nest.footprintOf(access) * bytesOf(access.element)).estimate() >
               static_cast<double>(2 * target.l2Bytes);
  }

  // Several vectors at a time keep a chain of dependent operations from
  // stalling. A transcendental is the longest such chain, and only the
  // exponential needs few enough registers for eight.
  int vectorsInFlight() const {
    int most = 2;
    for (Value value : nest.needs(nest.results())) {
      Operation *op = value.getDefiningOp();
      if (!nest.sourceOf(value) && isa<math::MathDialect>(op->getDialect()))
        most = most == 2 && isa<math::ExpOp>(op) && plan.lanes <= 8 ? 8 : 4;
    }
    while (most > 2 && constant(kColumn) < int64_t{4} * most * plan.lanes)
      most /= 2;
    return most;
  }

  void sizeMap() {
    if (!plan.transposed.empty()) {
      plan.lanes = std::min(plan.lanes, kMaxTransposedLanes);
      plan.rowStrip = plan.columnStep = plan.lanes;
      int64_t width =
          std::max(kTransposeBlock, kTransposedVectors * plan.lanes);
      plan.columnBlock = fit(kColumn, width, plan.lanes);
      // Threads would fight over the lines of such short rows.
      if (plan.columnBlock <= kMaxTransposedLanes)
        plan.columnStep = plan.columnBlock;
      plan.transposedRows =
          fit(kRow, kTransposeBlock * kTransposeBlock / plan.columnBlock,
              plan.lanes);
      plan.rowBlock =
          fit(kRow, kBlocksInTask * plan.transposedRows, plan.lanes);
      return;
    }
    bool isContiguous = llvm::all_of(nest.inputs, [&](const Access &read) {
      return loadCost(nest, read, plan.axes[kColumn], plan.lanes) == 1;
    });
    int64_t columns = atMost(kColumn, kMapBlock);
    if (isContiguous && columns >= int64_t{8} * plan.lanes && plan.lanes <= 16)
      plan.lanes *= vectorsInFlight();
    plan.lanes = std::min<int>(plan.lanes, llvm::bit_ceil<uint64_t>(columns));
    plan.columnStep = plan.lanes;
    plan.columnBlock = fit(kColumn, kMapBlock, plan.lanes);
    auto typical = static_cast<int64_t>(kTypicalSize);
    plan.rowBlock = std::max<int64_t>(
        kMapBlock / (constant(kColumn) ? plan.columnBlock : typical), 1);
  }

  // Whether steps of the depth mostly bring a row the vectors that a later row
  // has had, as in a depthwise convolution with the channels last. Steps that
  // share a set of the cache are better taken as a few streams.
  bool slidesAlongRows() const {
    return llvm::any_of(nest.readsOf(nest.terms()), [&](const Access *read) {
      Walk steps(nest, *read, plan.axes[kDepth]);
      int64_t step = steps.stride().constant().value_or(0);
      int64_t row =
          Walk(nest, *read, plan.axes[kRow]).stride().constant().value_or(0);
      return (read->loops & setOf(plan.axes[kColumn])) && step > 0 && row > 0 &&
             row % step == 0 && steps.run().constant() > 2 * row / step &&
             step * bytesOf(read->element) % kWayBytes != 0;
    });
  }

  // Those vectors wait in registers beside the sums. They are no stream,
  // however large their array is.
  void sizeSlidingTiles() {
    int width = vectors(2);
    int most = std::min(accumulators, kMaxSlidingSums);
    addTiles(fit(kRow, std::clamp(most / width, 1, kMaxTileRows), 1),
             [&](int) { return width; });
    plan.stream = nullptr;
    plan.columnStep = int64_t{plan.lanes} * width;
    plan.columnBlock =
        fit(kColumn, kSlidingBlockBytes / sumBytes, plan.columnStep);
  }

  void sizeDirect() {
    if (slidesAlongRows())
      sizeSlidingTiles();
    else
      sizeDirectTiles();
    plan.run = commonRun(nest, nest.readsOf(nest.terms()), plan.axes[kDepth]);
    plan.depthBlock =
        plan.stream ? fitRuns(kStreams, 1)
                    : fitRuns(kPanelDepth, plan.lhs.empty() ? 1 : plan.lanes);
    // In place, its rows may crowd into the sets that the streams pass through.
    if (sharesColdStream() && plan.stream)
      plan.lhs =
          sideOf(nest, setOf(plan.axes[kRow]), setOf(plan.axes[kColumn]));
  }

  bool sharesColdStream() const {
    return plan.isCold && !plan.streamsEachRow() && constant(kRow) > 1;
  }

  void sizeDirectTiles() {
    // Narrow columns need more rows for enough sums.
    // Tiles of a stream are narrow, and tall ones read it only once. Dynamic
    // rows would need code for each height.
    int usual = plan.stream && constant(kRow) ? std::min(target.tileVectors, 2)
                                              : target.tileVectors;
    int tallest = std::max(
        {1, accumulators / usual,
         std::min(accumulators, kIndependentSums) / vectors(kIndependentSums)});
    // With so few terms it is storing that takes the time, and one row at a
    // time is stored soonest.
    if (atMost(kDepth, kPanelDepth) <= kShallowDepth)
      tallest = 1;
    // Rows that share nothing only add streams, if the columns give enough
    // sums. Dynamic columns may not.
    bool areApart =
        llvm::all_of(nest.readsOf(nest.terms()), [&](const Access *read) {
          return read->loops & setOf(plan.axes[kRow]);
        });
    if (areApart)
      tallest =
          std::min(tallest, constant(kColumn)
                                ? kIndependentSums / vectors(kIndependentSums)
                                : kRowsApart);
    addTiles(fit(kRow, tallest, 1), [&](int rows) {
      // Streams arrive soonest if each step takes a line or two from the next.
      // Dynamic columns may be too few for two.
      int bytes =
          ((constant(kColumn) ? rows <= 2 : areApart) ? 2 : 1) * kLineBytes;
      int widest =
          plan.stream
              ? std::clamp<int>(
                    bytes / (plan.lanes * bytesOf(plan.stream->element)),
                    sharesColdStream() ? 1 : 2, kIndependentSums)
              : kIndependentSums;
      int width = std::min(widest, accumulators / rows);
      return vectors(static_cast<int>(llvm::bit_floor<unsigned>(width)));
    });
    plan.columnStep = plan.lanes;
    for (Tile tile : plan.tiles)
      plan.columnStep =
          std::lcm(plan.columnStep, int64_t{plan.lanes} * tile.width);
    // Dynamic rows are mostly far fewer than they may be, and the fewest need
    // the longest streams.
    int64_t height =
        atMost(kRow, plan.maxRows != 0 ? llvm::divideCeilSigned(plan.maxRows, 4)
                                       : 2 * plan.rowStrip);
    // Longer streams repay sums that come from a quick second cache.
    int64_t room = target.l1Bytes * (plan.stream && target.hasQuickL2 ? 2 : 1);
    plan.columnBlock =
        fit(kColumn, room / (height * sumBytes), plan.columnStep);

    if (plan.columnBlock == plan.columnStep)
      plan.stream = nullptr;
  }

  void sizeInner() {
    // Bytes and quantised weights take longer to widen than to read.
    bool isStreamBound = plan.stream && bytesOf(plan.stream->element) > 1 &&
                         llvm::all_of(nest.inputs, [](const Access &read) {
                           return read.indirect.empty();
                         });
    int tallest = std::max(1, accumulators / 3), widest = kStreams / 2;
    // The tallest tiles have too few streams to keep memory busy.
    if (isStreamBound && sharesColdStream())
      tallest = widest = kColdInnerSide;
    addTiles(fit(kRow, tallest, 1), [&](int rows) {
      return static_cast<int>(atMost(
          kColumn,
          std::clamp<int64_t>((accumulators - 2) / rows, 1,
                              rows == 1 && isStreamBound ? kStreams : widest)));
    });
    int64_t width = int64_t{plan.lanes} * plan.group();
    if (plan.lhs.empty() || !plan.dot)
      plan.run = commonRun(nest, nest.readsOf(nest.terms()), plan.axes[kDepth]);
    // Gathering fills a vector sooner than the shortest runs do.
    if (plan.run && plan.run->estimate() < kMinInnerRun)
      plan.run.reset();
    plan.depthBlock = fit(
        kDepth, kInnerDepth / (plan.lhs.empty() ? 1 : plan.tiles.back().rows),
        kIndependentSums * width);
    for (Tile tile : plan.tiles)
      plan.columnStep = std::lcm(plan.columnStep, int64_t{tile.width});
    // Only a second tile of rows needs the block to stay in a cache.
    bool isReadOnce = plan.stream && atMost(kRow, tallest + 1) <= tallest;
    int64_t budget = isReadOnce ? kStreamedBlockBytes : target.l2Bytes / 2;
    plan.columnBlock =
        fit(kColumn,
            std::clamp<int64_t>(budget / (plan.depthBlock * sumBytes),
                                plan.lhs.empty() ? 16 : 128, 1024),
            plan.columnStep);
  }
};

} // namespace

Plan withBlocks(Plan plan, const Nest &nest, const Target &target) {
  LoopSet taken = setOf(plan.axes[kRow]) | setOf(plan.axes[kColumn]);
  plan.axes[kBatch] = ordered(without(nest.parallel, taken), nest.outputs[0]);
  Blocker(plan, nest, target).run();
  return plan;
}

} // namespace mlir::loom
