#include "dialects/Codegen/RowWalk.h"

#include "dialects/Codegen/RowRanges.h"
#include "runtime/abi/sparse.h"

namespace mlir::loom {

// Narrower rows save less than it costs to write the results out of turn.
static constexpr int64_t kMinRowBytes = 256;

// A row's values are fetched this many steps early, and so much of its result.
static constexpr int64_t kStepsAhead = 8, kMaxClaimedBytes = 1024;

RowWalk::RowWalk(Emitter &e, const Target &target, const Nest &nest)
    : RaggedLoops(e, target, nest), isFound(e.boolean(false)) {
  gathered = findGathered();
  if (!gathered)
    return;
  Expr rowBytes = space.extent(kColumn) * bytesOf(gathered->element);
  Expr isWanted = (rowBytes >= kMinRowBytes) &
                  (bytesOf(e, gathered->memref) > target.l2Bytes);
  if (isWanted.is(0))
    return;
  Value pattern = coordinates->memref.getDefiningOp<ArrayOp>().getPattern();
  Values found = e.choose(
      isWanted,
      [&] {
        Value walk = ArrayOp::create(
            e, MemRefType::get(ShapedType::kDynamic, coordinates->element),
            pattern, LOOM_ARRAY_WALK,
            rowBytes.constant().value_or(kMinRowBytes), /*strided=*/false);
        // It would not do for a kernel that leaves rows out.
        Expr size = (nest.extentOf(rows).emit(e) + 1) * int{LOOM_STEP_FIELDS} +
                    nest.extents[firstDepth].emit(e) + LOOM_WALK_PADDING;
        return Values{addressOf(e, walk), equal(e.toI64(e.dim(walk, 0)), size)};
      },
      [&] { return Values{coordinates->pointer, e.boolean(false)}; });
  array = found[0];
  isFound = e(found[1]);
}

// The operand whose rows the coordinates of a matrix pick, in a kernel that has
// a row for each of the matrix's.
const Access *RowWalk::findGathered() {
  if (!hasColumns || rows.size() != 1 || !scattered.empty() ||
      limits.size() != firstDepth + 1 || !limits[firstDepth])
    return nullptr;
  ArrayOp positions = positionsOf(limits[firstDepth], rows[0]);
  if (!positions || positions.getRole() != LOOM_ARRAY_POSITIONS ||
      positions.getIndex() != 1)
    return nullptr;
  Value entry = limits[firstDepth].getIndex();
  for (const Access *read : reads) {
    auto load = read->value.getDefiningOp<memref::LoadOp>();
    auto source = load ? load.getMemref().getDefiningOp<ArrayOp>() : nullptr;
    if (source && source.getPattern() == positions.getPattern() &&
        source.getRole() == LOOM_ARRAY_COORDINATES && source.getIndex() == 1 &&
        !source.getStrided() && load.getIndices()[0] == entry)
      coordinates = read;
  }
  const auto *found = llvm::find_if(reads, [&](const Access *read) {
    Values subscripts(llvm::make_first_range(read->indirect));
    return coordinates && read->memref &&
           read->strides[plan.axes[kColumn][0]] == 1 &&
           nest.needs(subscripts).contains(coordinates->value);
  });
  return found == reads.end() ? nullptr : *found;
}

Expr RowWalk::field(Expr step, int which) const {
  Type index = coordinates->element;
  return e.toI64(
      load(e, index,
           advance(e, array, index, step * int{LOOM_STEP_FIELDS} + which)));
}

Expr RowWalk::entriesBefore(Expr step) const {
  return field(step, LOOM_STEP_PLACE) - field(e.i64(0), LOOM_STEP_PLACE);
}

Expr RowWalk::serves(std::optional<int64_t> vectors) const {
  bool isNarrow =
      array && vectors &&
      *vectors * plan.lanes * bytesOf(gathered->element) < kMinRowBytes;
  return isNarrow ? e.boolean(false) : isFound;
}

Visit RowWalk::visit(Expr step) const {
  // Past the last step, coordinates and padding give harmless addresses.
  static_assert(kStepsAhead * LOOM_STEP_FIELDS <= LOOM_WALK_PADDING);
  prefetchFor(step + kStepsAhead);
  Expr entry = field(step, LOOM_STEP_ENTRY),
       shift = field(step, LOOM_STEP_PLACE) - entry;
  return {field(step, LOOM_STEP_ROW),
          {entry, field(step + 1, LOOM_STEP_PLACE) - shift},
          coordinates,
          advance(e, array, coordinates->element, shift)};
}

// What the stored order would read as streams, such as the values.
void RowWalk::prefetchFor(Expr step) const {
  Position position = positionOf(field(step, LOOM_STEP_ROW));
  position[firstDepth] = field(step, LOOM_STEP_ENTRY);
  Evaluator evaluator(space, position);
  for (const Access &input : nest.inputs)
    if (input.memref && input.indirect.empty() &&
        input.loops & (setOf(rows) | setOf(firstDepth)) &&
        !input.memref.getDefiningOp<ArrayOp>())
      evaluator.prefetch(input, Point().with(kColumn, e.i64(0)), 0, Cache::L1);

  // A store that misses makes the processor fetch the next row too, which is
  // another thread's. A larger result is stored past the caches.
  const Access &output = nest.outputs[0];
  if (output.strides[plan.axes[kColumn][0]] != 1)
    return;
  Value first = evaluator.addressOf(output, Point().with(kColumn, e.i64(0)));
  int64_t bytes = (space.extent(kColumn) * bytesOf(output.element))
                      .constant()
                      .value_or(kMinRowBytes);
  e.when(bytesOf(e, output.memref) < kMinUncachedBytes, [&] {
    for (int64_t line = 0; line < std::min(bytes, kMaxClaimedBytes);
         line += kLineBytes)
      prefetchForWriting(e, advance(e, first, e.getI8Type(), line));
  });
}

} // namespace mlir::loom
