// The tile and the blocks of Method::Packed, and which sides it packs.

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Sizer.h"
#include "dialects/Codegen/Tropical.h"
#include "dialects/Codegen/ZeroSkipping.h"
#include "dialects/Support/Prepared.h"

namespace mlir::loom {
namespace {

// A deeper panel repays no more, and its strip of rows leaves the first cache.
constexpr int64_t kMaxPanelDepth = 1024;

// The second cache's bytes for each step of a panel's usual depth.
constexpr int64_t kL2BytesPerStep = 2048;

// The width of the deepest blocks, in tiles.
constexpr int64_t kFewTiles = 4;

// Dot instructions write results several times as fast, and those push a larger
// block out of the second cache.
constexpr int64_t kMaxDotBlockBytes = 256 << 10;

// A wider block saves nothing more, and its sums leave the first cache.
constexpr int64_t kMaxColumnBlock = 512;

// Rows whose steps lie no further apart are as dense as a panel would be.
constexpr int64_t kMaxRowStepBytes = 256;

// Up to this many rows, packing takes longer than multiplying.
constexpr int64_t kFewRows = 32;

// The shortest runs of the depth in rows that are read in place.
constexpr int64_t kMinRowRun = 12;

// A tile has registers to spare for a cast and a scale of what it packs.
constexpr int64_t kMaxOperationsInTile = 2;

class PackedSizer : Sizer {
public:
  explicit PackedSizer(const Sizer &sizer) : Sizer(sizer) {}

  // A panel of the rows stays in the first cache, while a block of the columns
  // streams past it from the second.
  void run() {
    // Any core but a product needs registers for its terms and constants.
    if (!plan.addsProducts(nest))
      accumulators = std::max(2, 2 * accumulators / 3);
    std::optional<int64_t> step = stepInPlace();
    if (step)
      plan.skipping = planSkipping(plan, nest, target, usualTile());
    const Tile tile =
        plan.skipping ? usualTile() : tallTile().value_or(usualTile());
    addTiles(tile.rows, [&](int) { return tile.width; });
    plan.columnStep = int64_t{plan.lanes} * tile.width;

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
    if (step) {
      // Tiles also read what is on neither side.
      auto inPlace = llvm::filter_to_vector(
          nest.readsOf(nest.terms()), [&](const Access *read) {
            return !(read->loops & setOf(plan.axes[kColumn]));
          });
      plan.run = commonRun(nest, inPlace, plan.axes[kDepth]);
      plan.lhs.clear();
    } else if (packsAlong(plan, nest, plan.lhs, kRow) == kRow) {
      plan.rowStrip = std::lcm(tile.rows, plan.lanes);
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
    // A block of the whole depth leaves no sums waiting, and may be narrower.
    if (target.hasQuickL2 && step && !isStreamed &&
        constant(kDepth).value_or(INT64_MAX) <= kMaxPanelDepth)
      depth = kMaxPanelDepth;
    if (step)
      depth = std::min(depth, target.l1Bytes / 2 / *step);
    plan.depthBlock =
        fitRuns(depth * group,
                plan.skipping ? plan.skipping->steps : plan.lanes * group);
    plan.columnBlock =
        fit(kColumn,
            std::min<int64_t>(budget / (bytes * plan.depthBlock / group),
                              kMaxColumnBlock),
            plan.columnUnit());
    if (!constant(kDepth) &&
        constant(kColumn).value_or(INT64_MAX) > plan.columnBlock)
      plan.widening = std::max<int64_t>(kMaxColumnBlock / plan.columnBlock, 1);
    if (readsColumnsInPlace())
      plan.rhs.clear();
    plan.packsInTiles = canPackInTiles();
  }

private:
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

  // Whether packing the columns would only copy lines that the second cache
  // gives a tile as soon. Where many rows share the copy, it is cheap enough.
  bool readsColumnsInPlace() const {
    const Access *read = nest.sourceOf(plan.rhs[0]);
    if (!target.hasQuickL2 || plan.dot || plan.rhs.size() != 1 ||
        !plan.addsProducts(nest) || !read || !read->memref ||
        !read->indirect.empty() || constantBytes(read->pointer) ||
        !constant(kColumn) ||
        (isLarge(*read) && atMost(kRow, kAmpleRows) == kAmpleRows))
      return false;
    Walk across(nest, *read, plan.axes[kColumn]),
        down(nest, *read, plan.axes[kDepth]);
    int64_t pitch = down.stride().constant().value_or(0);
    return across.isLinear() && across.stride() == 1 && down.isLinear() &&
           pitch * bytesOf(read->element) % kWayBytes != 0;
  }

  // Whether a tile finds the columns as vectors, and has the registers and the
  // slots to copy them. Its multiplying then hides the wait for them.
  bool canPackInTiles() const {
    return target.hasQuickL2 && !plan.dot && plan.rhs.size() == 1 &&
           plan.addsProducts(nest) && plan.maxRows == 0 &&
           packsAlong(plan, nest, plan.rhs, kColumn) == kColumn &&
           nest.countOperations(plan.rhs) <= kMaxOperationsInTile &&
           llvm::all_of(nest.readsOf(plan.rhs), [](const Access *read) {
             return read->indirect.empty();
           });
  }

  // A taller tile, if only that cuts the rows evenly: a narrow one for a
  // shallow depth, or a full one for rows so few that their last tile matters.
  std::optional<Tile> tallTile() const {
    int64_t rows = constant(kRow).value_or(1);
    if (target.tallRows == 0 || rows % target.tallRows != 0 ||
        rows % target.tileRows == 0 || sums > 1 || plan.dot ||
        plan.rhs.size() > 1 || !plan.addsProducts(nest) ||
        vectors(target.tileVectors) < target.tileVectors)
      return std::nullopt;
    int width = accumulators / target.tallRows;
    if (constant(kDepth).value_or(INT64_MAX) <= kPanelDepth)
      return Tile{target.tallRows, width - 1};
    // Two threads could not share an odd number of tiles.
    bool isEven =
        constant(kColumn).value_or(1) % (int64_t{2} * width * plan.lanes) == 0;
    if (rows <= kFewRows || (rows < kAmpleRows && isEven))
      return Tile{target.tallRows, width};
    return std::nullopt;
  }

  Tile usualTile() const {
    int width = vectors(
        std::max(1, target.tileVectors / static_cast<int>(plan.rhs.size())));
    int tallest = sharesSets() ? kStreams : kMaxTileRows;
    return {
        static_cast<int>(atMost(kRow, std::min(accumulators / width, tallest))),
        width};
  }
};

} // namespace

void sizePacked(const Sizer &sizer) { PackedSizer(sizer).run(); }

} // namespace mlir::loom
