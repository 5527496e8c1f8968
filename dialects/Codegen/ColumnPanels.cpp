#include "dialects/Codegen/ColumnPanels.h"

#include "dialects/Codegen/Prefetcher.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {

// A narrower panel walks the pattern too often, and a wider one fits less well.
static constexpr int64_t kPanelBytes = 128;

// The last cache keeps most of a smaller array, and little of a taller panel.
static constexpr int64_t kMinArrayBytes = 48 << 20, kMaxRows = 1 << 18;

// Gathering each row this often repays the copy.
static constexpr int64_t kMinReuse = 8;

// Entries this far apart show whether a pattern keeps to a band, as a mesh's
// does, whose rows stay in the caches by themselves.
static constexpr int64_t kSamples = 32, kSampleGap = 101,
                         kMaxBandBytes = 8 << 20;

static constexpr int64_t kRowsPerTask = 1024, kRowsAhead = 16,
                         kCyclesPerRow = 40;

ColumnPanels::ColumnPanels(Emitter &e, const Target &target, const Nest &nest)
    : RaggedLoops(e, target, nest),
      source(canBeCut() ? findSource() : nullptr) {}

int64_t ColumnPanels::width() const {
  return kPanelBytes / bytesOf(source->element);
}

Expr ColumnPanels::rowBytes() const {
  return space.extent(kColumn) * bytesOf(source->element);
}

// A panel moves the pointers, which must be all that the column decides. The
// last overlaps the one before it, so the result must not be read.
bool ColumnPanels::canBeCut() const {
  if (!hasColumns || !lastRagged || !scattered.empty() || nest.isStep())
    return false;
  return llvm::none_of(nest.inputs, [&](const Access &input) {
    bool picks = llvm::any_of(input.indirect, [&](const auto &subscript) {
      return nest.loopsOf(subscript.first) & setOf(column());
    });
    return input.memref ? picks || input.memref == nest.outputs[0].memref
                        : input.loops == setOf(column());
  });
}

// The matrix whose rows the entries pick, if the terms read no other by
// column.
const Access *ColumnPanels::findSource() const {
  auto wide = llvm::filter_to_vector(
      reads, [&](const Access *read) { return read->loops & setOf(column()); });
  auto load = wide.size() == 1 ? wide[0]->value.getDefiningOp<memref::LoadOp>()
                               : nullptr;
  if (!load || load.getIndices().size() != 2 || wide[0]->indirect.size() != 1)
    return nullptr;
  Value row = wide[0]->indirect[0].first;
  return row == load.getIndices()[0] && !isChecked(*wide[0]) &&
                 nest.loopsOf(row) == setOf(*lastRagged) &&
                 isa<BlockArgument>(load.getIndices()[1]) &&
                 wide[0]->strides[column()] == 1
             ? wide[0]
             : nullptr;
}

Expr ColumnPanels::suitSizes() const {
  if (!source)
    return e.boolean(false);
  return (rowBytes() >= 2 * kPanelBytes) & (height() <= kMaxRows) &
         (height() * rowBytes() >= kMinArrayBytes) &
         (entries() > max(height() * kMinReuse, kSampleGap));
}

Expr ColumnPanels::suitPattern() const {
  return e(e.choose(
      suitSizes(), [&] { return Values{leavesBand()}; },
      [&] { return Values{e.boolean(false)}; })[0]);
}

Expr ColumnPanels::leavesBand() const {
  auto rowAt = [&](Expr entry) {
    Position position(nest.extents.size());
    position[*lastRagged] = entry;
    return valueAt(source->indirect[0].first, position);
  };
  Expr step = (entries() - kSampleGap - 1) / kSamples;
  Values far = e.loop(
      0, e.i64(kSamples), 1, Value(e.i64(0)), [&](Expr i, ValueRange count) {
        Expr a = rowAt(i * step), b = rowAt(i * step + kSampleGap);
        Expr isFar = (max(a, b) - min(a, b)) * rowBytes() > kMaxBandBytes;
        return Values{e(count[0]) + select(isFar, e.i64(1), 0)};
      });
  return e(far[0]) > kSamples / 4;
}

void ColumnPanels::forEach(function_ref<void(const Nest &)> emit) const {
  SmallVector<OpFoldResult> shape{e.shape(source->memref)[0],
                                  e.getIndexAttr(width())};
  Value panel = memref::AllocOp::create(e, shape, source->element);
  Expr columns = space.extent(kColumn);
  e.loop(0, columns, width(), [&](Expr first) {
    Nest part = shiftedBy(min(first, columns - width()));
    Access &read = part.inputs[source - nest.inputs.data()];
    copy(read, panel);
    read.memref = panel;
    read.pointer = addressOf(e, panel);
    read.indirect[0].second = width();
    emit(part);
  });
  memref::DeallocOp::create(e, panel);
}

Nest ColumnPanels::shiftedBy(Expr columns) const {
  Nest part = nest;
  part.extents[column()] = width();
  for (Access &access : llvm::concat<Access>(part.inputs, part.outputs))
    if (access.memref)
      access.pointer = advance(e, access.pointer, storageOf(access.element),
                               columns * access.strides[column()].emit(e));
  return part;
}

void ColumnPanels::copy(const Access &from, Value panel) const {
  Type storage = storageOf(from.element);
  Value into = addressOf(e, panel);
  Expr count = height(), pitch = from.indirect[0].second.emit(e);
  auto rowAt = [&](Expr row) {
    return advance(e, from.pointer, storage, row * pitch);
  };
  parallelFor(
      e, ceilDiv(count, kRowsPerTask), count * kCyclesPerRow, e.i64(0),
      [&](Expr task, Value) {
        Expr first = task * kRowsPerTask;
        e.loop(first, min(first + kRowsPerTask, count), 1, [&](Expr row) {
          prefetchRun(e, rowAt(row + kRowsAhead), kPanelBytes);
          store(e, load(e, VectorType::get(width(), storage), rowAt(row)),
                advance(e, into, storage, row * width()));
        });
      });
}

} // namespace mlir::loom
