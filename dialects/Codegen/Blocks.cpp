#include "dialects/Codegen/Blocks.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Tropical.h"
#include "dialects/Support/Memory.h"
#include "dialects/Support/Prepared.h"

namespace mlir::loom {
namespace {

// Elements in one step of an elementwise kernel: enough to hide the cost of
// finding them, and few enough to balance.
constexpr int64_t kMapBlock = 16384;

// The most elements in a segment of Method::Gather. Its tables stay in the
// first cache.
constexpr int64_t kSegment = 512;

// The side of the squares in which a transposed operand is read.
constexpr int64_t kTransposeBlock = 64;

// A wider square of vectors does not fit the registers.
constexpr int kMaxTransposedLanes = 16;

// A row that is read in place needs a pointer in a register.
constexpr int kMaxTileRows = 12;

// Each height of tile is code of its own.
constexpr int64_t kMaxHeights = 6;

// Rows of a large operand that are streamed side by side. With more, strides
// that are a power of two overflow a set of the first cache.
constexpr int64_t kStreams = 8;

// Rows of a tile that each bring that many streams of their own.
constexpr int kRowsApart = 3;

// Each of those streams starts cold, and then runs for its share of this.
constexpr int64_t kStreamedBlockBytes = int64_t{2} << 20;

// Steps of the depth in a panel: long enough to repay loading and storing the
// tile's sums, and short enough that a strip of rows stays in the first cache.
constexpr int64_t kPanelDepth = 256, kMaxPanelDepth = 1024;
constexpr int64_t kL2BytesPerStep = 2048;

// The width of the deepest blocks, in tiles.
constexpr int64_t kFewTiles = 4;

// Dot instructions write results several times as fast, and those push a larger
// block out of the second cache.
constexpr int64_t kMaxDotBlockBytes = 256 << 10;

// A wider block saves nothing more, and its sums leave the first cache.
constexpr int64_t kMaxColumnBlock = 512;

// The depth of inner products, whose lanes each take only a share of it. It
// also bounds how many terms one accumulator adds, and so the rounding error.
// Packed rows share it, so that those of a tile stay in the first cache.
constexpr int64_t kInnerDepth = 4096;

// The shortest runs of the depth that are read in place: by inner products, and
// as the rows beside packed columns.
constexpr double kMinInnerRun = 3;
constexpr int64_t kMinRowRun = 12;

// Rows whose steps lie no further apart are as dense as a panel would be.
constexpr int64_t kMaxRowStepBytes = 256;

// With more sums, the vectors of a sliding window spill. The width of its block
// keeps the rows that it slides over in the first cache.
constexpr int kMaxSlidingSums = 16;
constexpr int64_t kSlidingBlockBytes = 512;

// A depth at which a contraction is bound by writing its result.
constexpr int64_t kShallowDepth = 2;

// Up to this many rows, packing takes longer than multiplying.
constexpr int64_t kFewRows = 32;

// The partial sums of a block of rows, between blocks of the depth.
constexpr int64_t kMaxSumBytes = int64_t{1} << 20;

int64_t alignUp(int64_t n, int64_t step) {
  return llvm::divideCeilSigned(n, step) * step;
}

class Sizer {
public:
  Sizer(Plan &plan, const Nest &nest, const Target &target)
      : plan(plan), nest(nest), target(target),
        sums(std::max<int>(1, nest.reductions.size())),
        sumBytes(sums * target.vectorBytes / plan.lanes),
        accumulators(std::max(2, target.tileRows * target.tileVectors / sums)) {
  }

  void run() {
    if (plan.stream && !isLarge(*plan.stream) && !hasColdBatch(*plan.stream))
      plan.stream = nullptr;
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
      sizePacked();
      break;
    case Method::Inner:
      sizeInner();
      break;
    }
    plan.rowBlock =
        fit(kRow, kMaxSumBytes / (plan.columnBlock * sumBytes), plan.rowStrip);
  }

private:
  std::optional<int64_t> constant(Axis axis) const {
    return nest.extentOf(plan.axes[axis]).constant();
  }

  int64_t atMost(Axis axis, int64_t limit) const {
    return std::clamp<int64_t>(constant(axis).value_or(limit), 1, limit);
  }

  // A block of about `limit` or less, a multiple of `step`, that divides `axis`
  // evenly if that is static.
  int64_t fit(Axis axis, int64_t limit, int64_t step) const {
    limit = std::max(limit / step, int64_t{1}) * step;
    int64_t extent = std::max<int64_t>(constant(axis).value_or(limit), 1);
    return alignUp(
        llvm::divideCeilSigned(extent, llvm::divideCeilSigned(extent, limit)),
        step);
  }

  // What `access` has for one row and one of the batch.
  double matrixBytes(const Access &access) const {
    return (nest.extentOf(plan.axes[kColumn]) *
            nest.extentOf(plan.axes[kDepth]) * bytesOf(access.element))
        .estimate();
  }

  bool isLarge(const Access &access) const {
    return matrixBytes(access) > static_cast<double>(target.l2Bytes);
  }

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

  // The most vectors that the columns can fill, up to `limit`.
  int vectors(int limit) const {
    return static_cast<int>(llvm::divideCeilSigned(
        atMost(kColumn, int64_t{limit} * plan.lanes), plan.lanes));
  }

  // Adds tiles of `height`, and those that the last rows need.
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
      plan.columnBlock = fit(kColumn, kTransposeBlock, plan.lanes);
      // Threads would fight over the lines of such short rows.
      if (plan.columnBlock <= kMaxTransposedLanes)
        plan.columnStep = plan.columnBlock;
      plan.rowBlock =
          fit(kRow, kTransposeBlock * kTransposeBlock / plan.columnBlock,
              plan.lanes);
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
    plan.depthBlock = fitRuns(plan.stream ? kStreams : kPanelDepth,
                              plan.lhs.empty() ? 1 : plan.lanes);
  }

  void sizeDirectTiles() {
    // Narrow columns need more rows for enough sums.
    int tallest = std::max(
        {1, accumulators / target.tileVectors,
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
          plan.stream ? std::clamp<int>(bytes / (plan.lanes *
                                                 bytesOf(plan.stream->element)),
                                        2, kIndependentSums)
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
    plan.columnBlock =
        fit(kColumn, target.l1Bytes / (height * sumBytes), plan.columnStep);

    if (plan.columnBlock == plan.columnStep)
      plan.stream = nullptr;
  }

  void sizeInner() {
    int tallest = std::max(1, accumulators / 3);
    // Bytes and quantised weights take longer to widen than to read.
    bool isStreamBound = plan.stream && bytesOf(plan.stream->element) > 1 &&
                         llvm::all_of(nest.inputs, [](const Access &read) {
                           return read.indirect.empty();
                         });
    addTiles(fit(kRow, tallest, 1), [&](int rows) {
      return static_cast<int>(atMost(
          kColumn, std::clamp<int64_t>(
                       (accumulators - 2) / rows, 1,
                       rows == 1 && isStreamBound ? kStreams : kStreams / 2)));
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

  // A block of the depth like `fit` gives, that ends with the runs if it can.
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

  // How many bytes apart the steps of the depth lie in the rows, if tiles can
  // read those where they are: in a row-major matrix, a narrow one that is
  // transposed, or the window of a convolution with the channels last.
  std::optional<int64_t> stepInPlace() const {
    if (plan.dot || isTropical(plan, nest, target))
      return std::nullopt;
    int64_t bytes = 1;
    for (Value value : plan.lhs) {
      const Access *read = nest.sourceOf(value);
      if (!read || !read->memref || !read->indirect.empty())
        return std::nullopt;
      Walk walk(nest, *read, plan.axes[kDepth]);
      int64_t stride = walk.stride().constant().value_or(0);
      bytes = std::max(bytes, stride * bytesOf(read->element));
      if (stride < 1 || bytes > kMaxRowStepBytes ||
          (!walk.isLinear() &&
           (stride > 1 || walk.run().constant() < kMinRowRun)))
        return std::nullopt;
    }
    return bytes;
  }

  // Whether rows that are read in place all start in one set of the first
  // cache.
  bool sharesSets() const {
    return stepInPlace() &&
           llvm::any_of(nest.readsOf(plan.lhs), [&](const Access *read) {
             int64_t stride = Walk(nest, *read, plan.axes[kRow])
                                  .stride()
                                  .constant()
                                  .value_or(0);
             return stride != 0 &&
                    stride * bytesOf(read->element) % kWayBytes == 0;
           });
  }

  // A panel of the rows stays in the first cache, while a block of the columns
  // streams past it from the second.
  void sizePacked() {
    // Any core but a product needs registers for its terms and constants.
    if (!plan.addsProducts(nest))
      accumulators = std::max(2, 2 * accumulators / 3);
    int width = vectors(
        std::max(1, target.tileVectors / static_cast<int>(plan.rhs.size())));
    int tallest = sharesSets() ? kStreams : kMaxTileRows;
    int64_t height = atMost(kRow, std::min(accumulators / width, tallest));
    addTiles(height, [&](int) { return width; });
    plan.columnStep = int64_t{plan.lanes} * width;

    int64_t bytes = 0;
    for (Value value : plan.rhs)
      bytes += bytesOf(value.getType());
    int64_t group = plan.group();
    // With few rows, reading the columns' operand is most of the work. Shallow
    // and wide blocks follow its memory.
    bool isStreamed =
        atMost(kRow, kPanelDepth) <= kFewRows &&
        packsAlong(plan, nest, plan.rhs, kColumn) == kColumn &&
        llvm::any_of(nest.readsOf(plan.rhs), [&](const Access *read) {
          return read->memref && isLarge(*read) &&
                 !constantBytes(read->pointer);
        });
    std::optional<int64_t> step = stepInPlace();
    if (step) {
      // Tiles also read what is on neither side.
      auto inPlace = llvm::filter_to_vector(
          nest.readsOf(nest.terms()), [&](const Access *read) {
            return !(read->loops & setOf(plan.axes[kColumn]));
          });
      plan.run = commonRun(nest, inPlace, plan.axes[kDepth]);
      plan.lhs.clear();
    } else if (packsAlong(plan, nest, plan.lhs, kRow) == kRow) {
      plan.rowStrip = std::lcm(height, int64_t{plan.lanes});
    }
    // A large second cache is better spent on depth, since the sums of more
    // columns would crowd it.
    int64_t depth =
        isStreamed ? kPanelDepth / 4
                   : std::max(kPanelDepth, target.l2Bytes / kL2BytesPerStep);
    // A block leaves room for its source, and for a thread that shares the
    // core. Only many rows repay a larger one: if they are packed again for
    // each block, or if it is deep.
    int64_t room =
        target.l2Bytes / (atMost(kRow, kAmpleRows) < kAmpleRows ? 4 : 2);
    if (plan.dot)
      room = std::min(room, kMaxDotBlockBytes);
    int64_t budget = plan.lhs.empty() ? target.l2Bytes / 4 : room;
    // Rows that are read in place need only a few tiles to stream past. A deep
    // block then leaves fewer sums waiting in the cache for the next.
    int64_t stepBytes = bytes * atMost(kColumn, kFewTiles * plan.columnStep);
    // So do packed rows, if those tiles are all and a strip stays in the cache.
    bool isNarrow =
        constant(kColumn).value_or(INT64_MAX) <= kFewTiles * plan.columnStep;
    int64_t deepest = plan.lhs.empty() ? kMaxPanelDepth
                      : isNarrow
                          ? target.l1Bytes / 2 / (plan.rowStrip * sumBytes)
                          : 0;
    while (2 * depth <= deepest && !isStreamed &&
           2 * depth * stepBytes <= room) {
      depth *= 2;
      if (atMost(kDepth, depth) > depth / 2)
        budget = room;
    }
    if (step)
      depth = std::min(depth, target.l1Bytes / 2 / *step);
    plan.depthBlock = fitRuns(depth * group, plan.lanes * group);
    plan.columnBlock =
        fit(kColumn,
            std::min<int64_t>(budget / (bytes * plan.depthBlock / group),
                              kMaxColumnBlock),
            plan.columnStep);
    if (!constant(kDepth) &&
        constant(kColumn).value_or(INT64_MAX) > plan.columnBlock)
      plan.widening = std::max<int64_t>(kMaxColumnBlock / plan.columnBlock, 1);
  }

  Plan &plan;
  const Nest &nest;
  const Target &target;
  int sums;
  int64_t sumBytes;
  int accumulators;
};

} // namespace

Plan withBlocks(Plan plan, const Nest &nest, const Target &target) {
  LoopSet taken = setOf(plan.axes[kRow]) | setOf(plan.axes[kColumn]);
  plan.axes[kBatch] = ordered(without(nest.parallel, taken), nest.outputs[0]);
  Sizer(plan, nest, target).run();
  return plan;
}

} // namespace mlir::loom
