// Small steps that several passes share.
#ifndef EINLOOM_DIALECTS_SUPPORT_REWRITING_H
#define EINLOOM_DIALECTS_SUPPORT_REWRITING_H

#include "dialects/Support/Emitter.h"

namespace mlir::loom {

/// The ops of a kind under `root`, innermost first. Unlike in a walk, any of
/// them may be moved or replaced.
template <typename Op = Operation *>
SmallVector<Op> collect(Operation *root) {
  SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

/// Replaces and erases `op`.
void replace(Operation *op, ValueRange values);

/// Like replace() for one tensor or memref, whose type may differ in which
/// sizes are static.
void replaceWithCast(Emitter &e, Value old, Value value);

/// A scalar or tensor of `type`, for where its value does not matter.
Value placeholder(Emitter &e, Type type);

/// Makes `values` available in front of `point` by moving up the cheap, pure
/// ops of its block that compute them. If that is impossible, moves nothing.
bool hoistBefore(ValueRange values, Operation *point);

/// The sizes of `shape` that `type` leaves dynamic.
Values dynamicSizes(ShapedType type, ValueRange shape);

/// `message` followed by the source position of `loc`, if it has one.
std::string withPosition(const Twine &message, Location loc);

} // namespace mlir::loom

#endif
