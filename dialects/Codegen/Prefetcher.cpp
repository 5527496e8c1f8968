#include "dialects/Codegen/Prefetcher.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Sizer.h"

namespace mlir::loom {

// The bytes by which a stream is fetched ahead. With eight streams, more would
// evict what has not been used yet.
static constexpr int kStreamAhead = 256;

// The same for `Plan::isCold`, where the wait for memory is the greater loss.
static constexpr int kColdStreamAhead = 1536;

// Several rows this short share a page, in which the processor follows only one
// stream.
static constexpr int64_t kShortRowBytes = 2048;

// The columns by which gathered rows are fetched ahead.
static constexpr int kGatherAhead = 20;

// The processor's own prefetcher takes over after this much of a gathered row.
static constexpr int64_t kMaxGatheredBytes = 512;

// The processor holds few loads of this length in flight by itself.
static constexpr int64_t kLongRunBytes = 128;

// More columns in a block hide the wait for narrow rows.
static constexpr int64_t kMaxWaitingColumns = 128;

int64_t countFetchingStrips(const Space &space) {
  constexpr int64_t most = 8;
  return std::clamp<int64_t>(ceilDiv(space.extent(kRow), space.plan.rowStrip)
                                 .constant()
                                 .value_or(most),
                             1, most);
}

// Whether the array is so small that the second cache keeps it unasked.
static bool staysInCache(const Access &access, const Target &target) {
  // A step of fused rows is sized so that its temporaries do.
  if (access.isLocal())
    return true;
  auto type = cast<MemRefType>(access.memref.getType());
  return type.hasStaticShape() &&
         type.getNumElements() * bytesOf(type.getElementType()) <=
             target.l2Bytes;
}

Expr isFar(const Space &space, const Access &access, int64_t wholeRow) {
  if (!access.memref)
    return space.e.boolean(false);
  return bytesOf(space.e, access.memref) > (wholeRow < kLongRunBytes
                                                ? space.target.nearBytes
                                                : space.target.l2Bytes);
}

Expr rowsAhead(const Space &space, const Access &access, int64_t bytes,
               int64_t usual) {
  int64_t cold =
      space.target.coldLines * kLineBytes / std::max(bytes, kLongRunBytes);
  if (cold <= usual)
    return space.e.i64(usual);
  return select(bytesOf(space.e, access.memref) >= kMinUncachedBytes,
                space.e.i64(cold), usual);
}

void prefetchRun(Emitter &e, Value first, int64_t bytes, int64_t step) {
  for (int64_t line = 0; line < bytes; line += step)
    prefetch(e, advance(e, first, e.getI8Type(), line), Cache::L1);
  // It need not start a line, so its last byte may lie in one more.
  if (bytes < kLongRunBytes)
    prefetch(e, advance(e, first, e.getI8Type(), bytes - 1), Cache::L1);
}

void Prefetcher::alongDepth(const Access &stream, Point point,
                            int64_t count) const {
  int64_t run = std::max<int64_t>(nest.stretchOf(stream, plan.axes[kDepth]), 1);
  int64_t bytes = bytesOf(stream.element), ahead = kStreamAhead;
  if (plan.isCold)
    ahead = tile.rows > 1 ? kColdStreamAhead : 2 * kStreamAhead;
  // A lone stream from the last cache has the room of all that a tile may have.
  if (nest.parallel.empty() &&
      (nest.footprintOf(stream) * bytes).constant().value_or(INT64_MAX) <
          kMinUncachedBytes)
    ahead *= kStreams;
  int64_t rowBytes =
      space.extent(kDepth).constant().value_or(INT32_MAX) * bytes / run;
  if (rowBytes > 0 && rowBytes <= ahead) {
    point.at[kColumn] =
        point.at[kColumn] + llvm::divideCeilSigned(ahead, rowBytes);
    ahead = 0;
  }
  for (int64_t line = 0; line < count * bytes / run; line += kLineBytes)
    Evaluator(space).prefetch(stream, point, line + ahead, Cache::L1);
}

void Prefetcher::alongColumns(const Point &point, int64_t count) const {
  Access stream = *plan.stream;
  int64_t bytes = bytesOf(stream.element);
  Expr width = work.columns.size(),
       done = point.at[kColumn] - work.columns.begin;
  Walk across(nest, stream, plan.axes[kColumn]),
      down(nest, stream, plan.axes[kDepth]);
  bool isLong =
      (nest.footprintOf(stream) * bytes).constant() >= kMinUncachedBytes;
  auto inNextBlock = [&](Expr place) {
    Expr exists =
        isLong ? e.boolean(true)
               : Evaluator(space).isWithin(
                     stream, point.with(kColumn, work.columns.end - 1)
                                 .with(kDepth, work.depth.begin +
                                                   (2 * plan.depthBlock - 1)));
    return down.offset(select(exists, e.i64(plan.depthBlock), 0)) +
           across.offset(place - done);
  };
  // Zen 5 has room for twice as much, and needs it.
  Expr ahead =
      e.i64((plan.isCold ? kColdStreamAhead
                         : kStreamAhead * (space.target.hasQuickL2 ? 2 : 1)) /
            bytes);
  Expr distance = across.innermost().offset(ahead), isShared = e.boolean(false);
  // Any other walk takes divisions to find the next block.
  bool isLinear = across.isLinear() && down.isLinear();
  int64_t pitch = down.stride().constant().value_or(0);
  if (isLinear && across.stride() == 1 && space.extent(kColumn).is(pitch) &&
      pitch * bytes <= kShortRowBytes && isLong) {
    // Such a block is one run, and the next is fetched front to back.
    Expr step = point.at[kDepth] - work.depth.begin;
    distance = (plan.depthBlock - step) * pitch + done * (plan.depthBlock - 1) +
               step * count;
  } else if (isLinear) {
    distance = select(done + ahead < width, distance,
                      inNextBlock(done + ahead - width));
    // While a second tile of rows reads a block again, memory would be idle. So
    // each fetches half of the next block.
    if (tile.rows > 2)
      isShared = space.extent(kRow) > tile.rows;
    distance =
        select(isShared,
               inNextBlock((select(equal(rows[0], 0), 0, width) + done) >> 1),
               distance);
  }
  // Contiguous columns pass the end by a few lines at most.
  if (!isLong && !(isLinear && across.stride() == 1))
    distance = select(Evaluator(space).isWithin(
                          stream, point.with(kDepth, work.depth.end - 1),
                          (distance + count) * bytes),
                      distance, 0);
  // All steps of a tile share this pointer, and so a register.
  stream.pointer =
      advance(e, stream.pointer, storageOf(stream.element), distance);
  for (int64_t line = 0; line < count * bytes; line += kLineBytes)
    Evaluator(space).prefetch(stream, point, line,
                              isShared.constant().value_or(0) != 0 ? Cache::L2
                                                                   : Cache::L1);
}

void Prefetcher::gathered(ArrayRef<Point> columns, Stretch depth) const {
  LoopSet depths = setOf(plan.axes[kDepth]);
  for (const Access *read : nest.readsOf(nest.terms())) {
    LoopSet picking = 0;
    bool isRising = true;
    for (Value subscript : llvm::make_first_range(read->indirect)) {
      picking |= nest.loopsOf(subscript);
      isRising &= nest.rises(subscript);
    }
    if (!(picking & setOf(plan.axes[kColumn])) || (picking & depths) ||
        !(read->loops & depths))
      continue;
    int64_t row = depth.size().constant().value_or(kMaxGatheredBytes) *
                  bytesOf(read->element);
    int64_t bytes = std::min(row, kMaxGatheredBytes);
    // Neighbouring columns mostly share a rising row.
    e.when(isFar(space, *read), [&] {
      Expr first = min(columns[0].at[kColumn] +
                           rowsAhead(space, *read, bytes, kGatherAhead),
                       space.extent(kColumn) - columns.size());
      for (size_t i = 0; i < (isRising ? 1 : columns.size()); ++i)
        prefetchRun(
            e,
            Evaluator(space).addressOf(
                *read,
                columns[0].with(kColumn, first + i).with(kDepth, depth.begin)),
            bytes);
    });
  }
}

SmallVector<const Access *> Prefetcher::rowStreams(Axis along) const {
  // Any other tile is too slow to wait for its rows, and has no slots to spare.
  if (!plan.addsProducts(nest))
    return {};
  return llvm::filter_to_vector(
      nest.readsOf(nest.terms()), [&](const Access *read) {
        Walk across(nest, *read, plan.axes[kRow]),
            down(nest, *read, plan.axes[kDepth]);
        return (read->loops & setOf(plan.axes[kRow])) && across.isLinear() &&
               down.isLinear() &&
               (along == kRow ? across : down).stride() == 1 && read->memref &&
               !staysInCache(*read, space.target);
      });
}

Cache Prefetcher::cacheOfColumns() const {
  bool isForTiles = work.next || plan.rhs.empty();
  return isForTiles && space.target.hasQuickL2 ? Cache::L1 : Cache::L2;
}

void Prefetcher::nextPanel(Expr column, Expr step) const {
  Value first = work.next->addressOf(0, column, step);
  for (int64_t line = 0;
       line < plan.columnStep * bytesOf(work.next->storageOf(0));
       line += kLineBytes)
    prefetch(e, advance(e, first, e.getI8Type(), line), cacheOfColumns());
}

void Prefetcher::nextColumns(Expr column, Expr place) const {
  // Many rows repay the wait, and the processor sees a run of the depth coming.
  if (space.extent(kRow).constant() >= kAmpleRows ||
      packsAlong(plan, nest, plan.rhs, kColumn) == kDepth)
    return;
  Expr depth = select(work.isLast, 0, work.depth.end);
  column = column + select(work.isLast, work.columns.size(), 0);
  for (const Access *read : nest.readsOf(nest.terms()))
    if ((read->loops & setOf(plan.axes[kColumn])) && read->memref &&
        !staysInCache(*read, space.target) && read->indirect.empty() &&
        !commonRun(nest, read, plan.axes[kColumn]) &&
        !commonRun(nest, read, plan.axes[kDepth]))
      Evaluator(space).prefetchWithin(
          *read, work.point.with(kColumn, column).with(kDepth, depth + place),
          cacheOfColumns(), plan.columnStep * bytesOf(read->element));
}

void Prefetcher::during(Expr column, Expr step, int64_t steps) const {
  int64_t parts = countFetchingStrips(space);
  Expr first = (work.part * (plan.depthBlock / plan.group()) + step) / parts;
  for (int64_t i = 0; i * parts < steps; ++i)
    if (work.next)
      nextPanel(column, first + i);
    else
      nextColumns(column, (first + i) * plan.group());

  // One row after the other. Side by side, rows whose stride is a power of two
  // would push those in use out of the first cache.
  int64_t tiles = plan.columnBlock / plan.columnStep;
  Expr done =
      (column - work.columns.begin) / plan.columnStep * plan.depthBlock +
      step * plan.group();
  for (const Access *read : rowStreams(kDepth)) {
    Point block = work.point.with(kDepth, work.depth.begin);
    Expr next = rows[0] + plan.rowStrip;
    next = select(Evaluator(space).isWithin(
                      *read, block.with(kRow, next + (tile.rows - 1))),
                  next, rows[0]);
    int64_t line = kLineBytes / bytesOf(read->element);
    for (int64_t i = 0; i * tiles < steps * plan.group() * tile.rows;
         i += line) {
      Expr place = done * tile.rows / tiles + i;
      Evaluator(space).prefetch(
          *read,
          block.with(kRow, next + place / plan.depthBlock)
              .with(kDepth, work.depth.begin + place % plan.depthBlock),
          0, Cache::L2);
    }
  }
}

void Prefetcher::transposedRows(Expr step, int64_t steps) const {
  const bool isPacked = !plan.lhs.empty();
  if (!isPacked && plan.columnBlock > kMaxWaitingColumns)
    return;
  for (const Access *read : rowStreams(kRow)) {
    Expr next = rows[0] + plan.rowStrip;
    Expr wraps = isPacked ? next >= space.extent(kRow) : e.boolean(true);
    Expr row =
        select(wraps, isPacked ? rows[0] % plan.rowStrip : rows[0], next);
    Expr hasNextBlock = Evaluator(space).isWithin(
        *read, work.point.with(kRow, row).with(
                   kDepth, work.depth.end + work.depth.size() - 1));
    Expr first =
        select(wraps & hasNextBlock, work.depth.end, work.depth.begin) +
        step * plan.group();
    // The tiles that share a line take turns.
    int64_t all = steps * plan.group();
    int64_t own = std::min(
        all, llvm::divideCeilSigned(all * tile.rows * bytesOf(read->element),
                                    kLineBytes));
    Expr turn = rows[0] / tile.rows * own;
    for (int64_t i = 0; i < own; ++i)
      Evaluator(space).prefetch(
          *read,
          work.point.with(kRow, row).with(kDepth, first + (turn + i) % all), 0,
          Cache::L2);
  }
}

void Prefetcher::around(Expr column) const {
  Evaluator evaluator(space);
  const Access &output = nest.outputs[0];
  // A lone block may never touch the sums, whose pages are then not mapped.
  if (!work.isFirst.constant())
    e.when((work.isFirst & work.isLast) ^ -1, [&] {
      for (int row = 0; row < tile.rows; ++row)
        prefetch(e,
                 work.sums.from(work.rows.begin, column)
                     .addressOf(0, e.i64(row), e.i64(0)),
                 Cache::L1);
    });
  e.when(work.isLast, [&] {
    for (Expr row : rows)
      evaluator.prefetch(output,
                         work.point.with(kRow, row).with(kColumn, column), 0,
                         Cache::L2);
  });
}

} // namespace mlir::loom
