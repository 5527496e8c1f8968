#include "dialects/Codegen/ColumnPanels.h"

#include "dialects/Codegen/Prefetcher.h"
#include "dialects/Codegen/RaggedLoops.h"
#include "dialects/Support/Parallel.h"

namespace mlir::loom {
namespace {

// A narrower panel walks the pattern too often, and a wider one fits less well.
constexpr int64_t kPanelBytes = 128;

// The last cache keeps most of a smaller array, and little of a taller panel.
constexpr int64_t kMinArrayBytes = 48 << 20, kMaxRows = 1 << 18;

// Gathering each row this often repays the copy.
constexpr int64_t kMinReuse = 8;

// Entries this far apart show whether a pattern keeps to a band, as a mesh's
// does, whose rows stay in the caches by themselves.
constexpr int64_t kSamples = 32, kSampleGap = 101, kMaxBandBytes = 8 << 20;

constexpr int64_t kRowsPerTask = 1024, kRowsAhead = 16, kCyclesPerRow = 40;

class PanelLoop : RaggedLoops {
public:
  PanelLoop(Emitter &e, const Target &target, const Nest &nest)
      : RaggedLoops(e, target, nest) {}

  void run(function_ref<void(const Nest &)> emit) {
    source = canBeCut() ? findSource() : nullptr;
    e.when(
        source ? pays() : e.boolean(false), [&] { forEach(emit); },
        [&] { emit(nest); });
  }

private:
  unsigned column() const { return plan.axes[kColumn][0]; }
  int64_t width() const { return kPanelBytes / bytesOf(source->element); }
  Expr height() const { return e.toI64(e.dim(source->memref, 0)); }
  Expr entries() const { return nest.extents[*lastRagged].emit(e); }

  // A panel moves the pointers, which must be all that the column decides. The
  // last overlaps the one before it, so the result must not be read.
  bool canBeCut() const {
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
  const Access *findSource() const {
    auto wide = llvm::filter_to_vector(reads, [&](const Access *read) {
      return read->loops & setOf(column());
    });
    auto load = wide.size() == 1
                    ? wide[0]->value.getDefiningOp<memref::LoadOp>()
                    : nullptr;
    if (!load || load.getIndices().size() != 2 || wide[0]->indirect.size() != 1)
      return nullptr;
    Value row = wide[0]->indirect[0].first;
    bool isChecked = llvm::any_of(nest.needs(row), [](Value value) {
      return value.getDefiningOp<BoundOp>();
    });
    return row == load.getIndices()[0] && !isChecked &&
                   nest.loopsOf(row) == setOf(*lastRagged) &&
                   isa<BlockArgument>(load.getIndices()[1]) &&
                   wide[0]->strides[column()] == 1
               ? wide[0]
               : nullptr;
  }

  Expr pays() const {
    Expr rowBytes = space.extent(kColumn) * bytesOf(source->element);
    Expr isLarge = (rowBytes >= 2 * kPanelBytes) & (height() <= kMaxRows) &
                   (height() * rowBytes >= kMinArrayBytes);
    return e(e.choose(
        isLarge & (entries() >= max(height() * kMinReuse, kSampleGap)),
        [&] { return Values{leavesBand(rowBytes)}; },
        [&] { return Values{e.boolean(false)}; })[0]);
  }

  Expr leavesBand(Expr rowBytes) const {
    auto rowAt = [&](Expr entry) {
      Position position(nest.extents.size());
      position[*lastRagged] = entry;
      return e.toI64(
          Evaluator(space, position).get(source->indirect[0].first, Point()));
    };
    Expr step = (entries() - kSampleGap - 1) / kSamples;
    Values far = e.loop(
        0, e.i64(kSamples), 1, Value(e.i64(0)), [&](Expr i, ValueRange count) {
          Expr a = rowAt(i * step), b = rowAt(i * step + kSampleGap);
          Expr isFar = (max(a, b) - min(a, b)) * rowBytes > kMaxBandBytes;
          return Values{e(count[0]) + select(isFar, e.i64(1), 0)};
        });
    return e(far[0]) > kSamples / 4;
  }

  void forEach(function_ref<void(const Nest &)> emit) {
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

  Nest shiftedBy(Expr columns) const {
    Nest part = nest;
    part.extents[column()] = width();
    for (Access &access : llvm::concat<Access>(part.inputs, part.outputs))
      if (access.memref)
        access.pointer = advance(e, access.pointer, storageOf(access.element),
                                 columns * access.strides[column()].emit(e));
    return part;
  }

  void copy(const Access &from, Value panel) const {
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

  const Access *source = nullptr;
};

} // namespace

void forColumnPanels(Emitter &e, const Target &target, const Nest &nest,
                     function_ref<void(const Nest &)> emit) {
  PanelLoop(e, target, nest).run(emit);
}

} // namespace mlir::loom
