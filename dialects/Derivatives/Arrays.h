// Whole-array steps that treat scalars, dense tensors and sparse ones alike.
#ifndef EINLOOM_DIALECTS_DERIVATIVES_ARRAYS_H
#define EINLOOM_DIALECTS_DERIVATIVES_ARRAYS_H

#include "dialects/Derivatives/GenericBuilder.h"

namespace mlir::loom::derivatives {

bool isSparse(Value value);

/// Whether `op` changes only the format of a tensor.
bool isConversion(Operation *op);

/// Loops 0, 1, ... for the axes of `array`.
Subscripts identityOn(Value array);

/// The earliest tensor that is plainly known to have the pattern of `sparse`.
Value patternOf(Value sparse);

Value valuesOf(Emitter &e, Value sparse);
Value withValues(Emitter &e, Value sparse, Value values);

Value emptyLike(Emitter &e, Value like, Type element);
Value fill(Emitter &e, Value init, Value scalar);

/// Widened zeros with the shape and pattern of `like`.
Value zerosLike(Emitter &e, Value like);

/// `formula` of the elements of `arrays`, on the pattern of the first.
Value mapElements(Emitter &e, ArrayRef<Value> arrays,
                  function_ref<Value(Emitter &, ArrayRef<Value>)> formula);

/// Either may be null, which stands for zeros.
Value add(Emitter &e, Value a, Value b);

/// Converts floats, and with `conjugates` complex numbers, to `element`.
Value convertAll(Emitter &e, Value array, Type element,
                 bool conjugates = false);

struct Slice {
  Sizes offsets, sizes, strides;
  /// If it drops axes of size 1, the shape that is left.
  std::optional<ArrayRef<int64_t>> shape;

  static Slice whole(Emitter &e, Value array);
  /// What `op` takes or replaces, which is like `part`.
  static Slice from(OffsetSizeAndStrideOpInterface op, Value part);

  Value of(Emitter &e, Value array) const;
  /// `array` with this slice replaced.
  Value put(Emitter &e, Value part, Value array) const;
};

/// Perfectly nested loops from 0 to `counts`.
Values nestLoops(Emitter &e, ArrayRef<Value> counts, ValueRange initial,
                 function_ref<Values(ArrayRef<Value>, ValueRange)> body);

} // namespace mlir::loom::derivatives

#endif
