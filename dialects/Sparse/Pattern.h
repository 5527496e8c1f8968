// A sparse tensor during lowering: a pattern that the runtime holds, and a
// vector of values. Here are the three ways through a pattern's tree: up from a
// node, down over all children, and down to one entry.
#ifndef EINLOOM_DIALECTS_SPARSE_PATTERN_H
#define EINLOOM_DIALECTS_SPARSE_PATTERN_H

#include "dialects/Sparse/Format.h"
#include "dialects/Sparse/KernelBuilder.h"

namespace mlir::loom {

struct Pattern {
  Value handle;
  Format format;
  Values shape;

  static Pattern derive(Emitter &e, LoomDerivation derivation, Format format,
                        Values shape, ArrayRef<int64_t> integers,
                        ValueRange inputs);

  Value array(Emitter &e, LoomArrayRole role, size_t index) const;
  /// How many coordinates a level has.
  Expr sizeOf(Emitter &e, size_t level) const;
  /// How many nodes the last of the first `levels` levels has.
  Expr nodes(Emitter &e, size_t levels) const;
  Expr entries(Emitter &e) const { return nodes(e, format.levels.size()); }

  /// The indices of a node of the last of the first `levels` levels. Those of
  /// deeper dimensions are null.
  Values climb(KernelBuilder &kernel, size_t levels, Expr node) const;

  /// Whether descend() can be given the index of `dimension`.
  bool canLocate(int64_t dimension) const;
  /// Gives `kernel` the depths that visit each entry under `node`, from `level`
  /// on. It follows the `indices` that are given, and fills in the null ones.
  Expr descend(KernelBuilder &kernel, size_t level, Expr node,
               MutableArrayRef<Value> indices) const;

  /// The entry at `indices`, or -1. The arrays are fetched by `outer`.
  Expr find(Emitter &outer, Emitter &e, ValueRange indices) const;
};

/// An element of an array of a pattern, as an index.
Expr readIndex(Emitter &e, Value array, Value position);

/// An element of a sparse tensor: zero unless it is stored.
struct Element {
  Value value;
  Value isStored;
};

struct Stored {
  Pattern pattern;
  Value values;
  /// Whether it is known to have no entries.
  bool isEmpty = false;

  Element at(Emitter &e, Value entry) const;
  /// The same, for an entry that may be -1.
  Element atOrNone(Emitter &outer, Emitter &e, Value entry) const;
};

/// The tensors that have been lowered. Some have a dense type.
using StoredTensors = DenseMap<Value, Stored>;

} // namespace mlir::loom

#endif
