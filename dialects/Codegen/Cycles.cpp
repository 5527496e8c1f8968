// The constants are cycles. Most were fitted to the times of every plan on some
// thousands of small products, on a Skylake with AVX-512.

#include "dialects/Codegen/Cycles.h"

#include "dialects/Codegen/Locality.h"
#include "dialects/Codegen/Rearrange.h"

namespace mlir::loom {
namespace {

// Finding a task, a row of tiles in it, and a run of the depth in a tile.
constexpr double kTask = 170, kStrip = 25, kRun = 12;

// Each level of a walk beyond the first, where no table has its offsets.
constexpr double kDivision = 15;

// A step of a tile's loop, each vector that it loads, and each operation on one
// of its sums.
constexpr double kStep = 2.5, kLoad = 1, kOperation = 0.25;

// A partial vector that each row of a tile loads for itself.
constexpr double kPartial = 3;

// Storing a vector of results, and reducing a vector to one result.
constexpr double kStore = 5, kHorizontal = 6;

// Packing a vector, and each line of a square that is transposed.
constexpr double kPack = 8, kTranspose = 10;

// A vector of elements that are two apart or reversed, and a lane that is moved
// alone: in a whole vector, and in a partial one, which takes a loop.
constexpr double kShuffle = 2, kLane = 0.8, kLaneInLoop = 2.5;

// A segment's entry in a table.
constexpr double kEntry = 2;

// In vectors.
constexpr double kLongRow = 16;

class Predictor {
public:
  Predictor(Emitter &e, const Nest &nest, const Plan &plan)
      : e(e), nest(nest), plan(plan), reads(nest.readsOf(nest.terms())),
        operation(kOperation *
                  static_cast<double>(1 + nest.countOperations(nest.terms()))),
        rows(extent(kRow)), columns(extent(kColumn)), depth(extent(kDepth)) {}

  Expr cycles() const {
    if (plan.method == Method::Gather)
      return gathered();
    Expr task = plan.method == Method::Packed   ? packed()
                : plan.method == Method::Direct ? direct()
                                                : inner();
    Expr total = extent(kBatch) * (task + kTask + divisions(kBatch) +
                                   rows * divisions(kRow) + strips() * kStrip);
    return plan.maxRows == 0 ? total
                             : select(rows <= plan.maxRows, total, HUGE_VAL);
  }

private:
  Expr real(Expr number) const {
    return e.fold<arith::SIToFPOp>(e.getF64Type(), number);
  }
  Expr zero() const { return e.real(e.getF64Type(), 0); }
  Expr count(Axis axis) const {
    return max(nest.extentOf(plan.axes[axis]).emit(e), 1);
  }
  Expr extent(Axis axis) const { return real(count(axis)); }
  Expr piecesOf(Axis axis, int64_t size) const {
    return real(ceilDiv(count(axis), size));
  }
  Expr strips() const { return piecesOf(kRow, plan.tiles.back().rows); }
  Expr run() const {
    return plan.run ? max(plan.run->emit(e), 1) : count(kDepth);
  }

  bool has(const Access &access, Axis axis) const {
    return (access.loops & setOf(plan.axes[axis])) != 0;
  }

  // Finding a position of `axis` in all arrays, which mostly share the digits.
  double divisions(Axis axis) const {
    size_t levels = 1;
    for (const Access &access :
         llvm::concat<const Access>(nest.inputs, nest.outputs))
      levels = std::max(levels, Walk(nest, access, plan.axes[axis]).size());
    return kDivision * static_cast<double>(levels - 1);
  }

  // What a vector along `walk` takes beyond a plain load or store, where
  // `length` positions are cut into vectors.
  Expr moving(const Walk &walk, Expr length) const {
    Expr lanes = select(length < plan.lanes, real(length) * kLaneInLoop,
                        plan.lanes * kLane);
    if (walk.isLinear()) {
      if (llvm::is_contained({0, 1}, walk.stride()))
        return zero();
      return llvm::is_contained({-1, 2}, walk.stride())
                 ? select(length < plan.lanes, lanes, kShuffle)
                 : lanes;
    }
    auto [actual, stride] = walk.findActualRun(e);
    Expr broken = min(plan.lanes / real(max(actual, 1)), 1.0);
    return select(below(stride, 2), broken * lanes + kShuffle, lanes);
  }

  Expr moving(const Access &access, Axis axis) const {
    return moving(Walk(nest, access, plan.axes[axis]), count(axis));
  }

  Expr packing(const Values &side, Axis own) const {
    if (side.empty())
      return zero();
    Axis along = packsAlong(plan, nest, side, own),
         across = along == own ? kDepth : own;
    bool transposes = (along == kDepth) == (own == kColumn);
    Expr line = zero() + (transposes ? kTranspose : kPack);
    for (const Access *read : nest.readsOf(side))
      line = line + moving(*read, along);
    Expr lines =
        transposes ? piecesOf(across, plan.lanes) * plan.lanes : extent(across);
    return lines * piecesOf(along, plan.lanes) * (line + divisions(across));
  }

  Expr storing() const {
    return rows * piecesOf(kColumn, plan.lanes) *
           (moving(nest.outputs[0], kColumn) + kStore);
  }

  // Starting the runs of the depth, in each of `tiles`.
  Expr starting(Expr tiles) const {
    return plan.run ? tiles * depth / real(run()) * (kRun + divisions(kDepth))
                    : zero();
  }

  Expr packed() const {
    Expr vectors = piecesOf(kColumn, plan.lanes);
    // Long rows are stored side by side, which takes twice as long.
    Expr stores = select(vectors > kLongRow, storing(), 0.0) + storing();
    return rows * (vectors + 1) * depth * (2 * kOperation / plan.group()) +
           packing(plan.rhs, kColumn) + packing(plan.lhs, kRow) + stores +
           starting(strips() * piecesOf(kColumn, plan.columnStep));
  }

  // A step of the depth in all rows. `extra` is what a read adds to that.
  Expr stepping(function_ref<Expr(const Access &)> extra) const {
    SmallVector<const Access *> arePacked = nest.readsOf(plan.lhs);
    Expr step = strips() * kLoad + rows * operation;
    for (const Access *read : reads)
      if (!llvm::is_contained(arePacked, read))
        step = step + extra(*read) * (has(*read, kRow) ? rows : strips());
    return step;
  }

  Expr direct() const {
    Expr vectors = piecesOf(kColumn, plan.lanes);
    // Each vector that is left is a tile of its own.
    int64_t width = int64_t{plan.tiles.back().width} * plan.lanes;
    Expr tiles = real(count(kColumn) / width +
                      ceilDiv(count(kColumn) % width, plan.lanes));
    Expr step = stepping([&](const Access &read) {
      if (!has(read, kRow) || !has(read, kColumn))
        return moving(read, kColumn);
      return moving(read, kColumn) +
             select(count(kColumn) < plan.lanes, zero() + kPartial, kLoad);
    });
    return (vectors * step + strips() * tiles * kStep) * depth +
           packing(plan.lhs, kRow) + storing() + starting(strips() * tiles);
  }

  Expr inner() const {
    Expr vectors =
        depth / real(run()) * real(ceilDiv(run(), plan.lanes * plan.group()));
    Expr step = stepping([&](const Access &read) {
      Walk walk(nest, read, plan.axes[kDepth]);
      return moving(plan.run ? walk.innermost() : walk, run());
    });
    return columns * (vectors * (step + strips() * kStep) + rows * kHorizontal +
                      strips() * divisions(kColumn)) +
           packing(plan.lhs, kRow) * piecesOf(kColumn, plan.columnBlock) +
           starting(strips() * piecesOf(kColumn, plan.tiles.back().width));
  }

  Expr gathered() const {
    Expr step = zero() + kStep + kLoad + operation, entry = zero();
    for (const Access *read : reads)
      if (has(*read, kColumn)) {
        step = step + moving(*read, kColumn);
        entry = entry + kEntry;
      }
    Expr segments = piecesOf(kColumn, plan.columnBlock);
    return piecesOf(kColumn, plan.lanes) *
               (depth * step + moving(nest.outputs[0], kColumn) + kStore) +
           segments * (kTask + divisions(kRow) + depth * kEntry) +
           min(columns, plan.columnBlock) * entry;
  }

  Emitter &e;
  const Nest &nest;
  const Plan &plan;
  SmallVector<const Access *> reads;
  double operation;
  Expr rows, columns, depth;
};

} // namespace

Expr predictCycles(Emitter &e, const Nest &nest, const Plan &plan) {
  Nest arranged = arrangedFor(e, nest, plan);
  return Predictor(e, arranged, plan).cycles();
}

} // namespace mlir::loom
