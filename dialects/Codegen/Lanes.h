// Moving vectors to and from memory at any stride. No load or store here
// touches a byte outside the elements that it is asked for.
#ifndef EINLOOM_DIALECTS_CODEGEN_LANES_H
#define EINLOOM_DIALECTS_CODEGEN_LANES_H

#include "dialects/Codegen/Axis.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

/// Wider vectors are filled by a loop: unrolled, they are slow to compile.
inline constexpr int kMaxUnrolledLanes = 16;

/// A vector of `width` positions of an axis from `start`. Only the first
/// `count` of them exist, which is at least one.
struct Span {
  Expr start;
  int width;
  Expr count;
  /// Whether `start` is a multiple of `width`.
  bool isAligned = false;

  VectorType typeOf(Type element) const {
    return VectorType::get(width, element);
  }
  /// Which lanes exist.
  Expr mask() const;
};

Expr broadcast(Emitter &e, Value value, int width);

/// A load that LLVM does not replace by the value that was stored.
Expr loadOpaque(Emitter &e, Type type, Value pointer);

/// The integers from `first` on.
Expr iota(Emitter &e, Type element, int first, int width);

/// A vector made of a scalar for each lane.
Expr assemble(Emitter &e, VectorType type, function_ref<Value(int)> element);

/// The elements at `pointer` along `walk`, and zero in the other lanes.
Expr loadLanes(const Target &target, Type element, Value pointer,
               const Walk &walk, const Span &span);
void storeLanes(const Target &target, Value vector, Value pointer,
                const Walk &walk, const Span &span);

/// The offsets along `walk`, as i64.
Expr offsetLanes(const Walk &walk, const Span &span);

/// Whether one instruction serves `gatherLanes`.
bool canGather(const Target &target, Type element, const Span &span);

/// The elements at `offsets` from `pointer`.
Expr gatherLanes(const Target &target, Type element, Value pointer,
                 Expr offsets, const Span &span);

/// The elements from `pointer` on, each in `times` lanes. The span is full.
Expr repeatLanes(Type element, Value pointer, int64_t times, const Span &span);

/// Runs `body` on the vectors that cover [begin, end), the full ones in a loop
/// of their own. `isWhole` promises that no partial one follows.
void forSpans(Expr begin, Expr end, int width, bool isWhole,
              function_ref<void(const Span &)> body, bool isAligned = false);

} // namespace mlir::loom

#endif
