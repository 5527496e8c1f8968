/* The contract between generated code and the runtime that calls it.
 *
 * With sparse.h, it stands alone and is plain C. Generated code keeps no state
 * and never aborts: all that it needs arrives in a LoomContext, and it reports
 * a failure by returning nonzero. Every field is eight bytes wide, or packed
 * with its neighbours to eight, so the layout is the same on every target.
 *
 * Saved modules depend on this layout, so no field ever moves. LoomContext and
 * LoomModule grow at their ends. The other tables have reserved fields, which
 * are zero, and to which a later release gives a meaning for other values. */
#ifndef EINLOOM_RUNTIME_ABI_ABI_H
#define EINLOOM_RUNTIME_ABI_ABI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include "sparse.h"

#define LOOM_ABI_VERSION 1

/* The one symbol that a module's shared object exports: a LoomQuery. */
#define LOOM_QUERY_SYMBOL "loom_query"

/* A size or stride that is known only at the call. */
#define LOOM_DYNAMIC INT64_MIN

/* Why generated code gave up. */
enum LoomFault {
  LOOM_FAULT_VALUE = 1, /* sizes disagree, or an assertion failed */
  LOOM_FAULT_INDEX = 2, /* a subscript or slice is out of range */
  LOOM_FAULT_MEMORY = 3 /* a size overflows */
};

/* An argument. Scalars have rank 0. Each element takes a whole number of
 * bytes: a bool is a byte that is zero or not, and a 4-bit integer is the low
 * half of a byte. `data` points at element (0, ..., 0) and needs no
 * alignment. `strides` counts elements and is never null at rank 1 or more.
 * For a sparse argument, `data` is a LoomSparse and `strides` is not read. */
typedef struct LoomView {
  void *data;
  const int64_t *shape;
  const int64_t *strides;
} LoomView;

typedef struct LoomContext LoomContext;

/* How the closure of a parallel loop begins. The rest is the task's own. */
typedef struct LoomClosure {
  const char *kernel; /* for profiles; null in a loop that a task starts */
} LoomClosure;

/* Runs the steps [begin, end) of a parallel loop. */
typedef int32_t (*LoomTask)(LoomContext *context, void *closure, int64_t begin,
                            int64_t end, void *scratch);

/* A callback that fails records its own error. Generated code then returns
 * nonzero at once, and the runtime frees whatever the call still holds. */
struct LoomContext {
  /* Covers [0, count) with calls of `task`, and returns nonzero if one did.
   * `cost` estimates the cycles of the whole loop on one thread. Each call of
   * `task` gets `scratch_bytes` to itself, aligned to 64, and a context that
   * is good for its thread. A loop that a task starts runs on that thread. */
  int32_t (*parallel_for)(LoomContext *context, LoomTask task, void *closure,
                          int64_t count, int64_t cost, int64_t scratch_bytes);

  /* Temporary memory, aligned to 64. Null means failure, also for 0 bytes. */
  void *(*allocate)(LoomContext *context, int64_t bytes);
  void (*release)(LoomContext *context, void *memory);

  /* Row-major memory for a result, which overlaps no argument. It is asked for
   * once, outside any task, unless the result is updated in place. Null means
   * failure, also for an empty result. */
  void *(*result)(LoomContext *context, int64_t index, const int64_t *shape);

  /* Records a LoomFault. The first `count` "{}" in `message` stand for
   * `values`; the rest of it is plain text. */
  void (*fail)(LoomContext *context, int64_t fault, const char *message,
               const int64_t *values, int64_t count);

  /* The constants of the module file, aligned to a page. */
  const uint8_t *constants;

  /* A byte for each result; read only for those with LoomOperand.updates. If
   * it is nonzero, the code writes the changed slices into that argument. */
  const uint8_t *in_place;

  /* How many threads a parallel loop can use: 1 inside a task. */
  int64_t threads;

  /* Makes a pattern in the way of a LoomDerivation. Null means failure. */
  const LoomPattern *(*derive)(LoomContext *context, int64_t derivation,
                               const LoomFormat *format, const int64_t *shape,
                               const int64_t *integers,
                               const void *const *inputs);

  /* Finds or computes the array with a LoomArrayRole, which lives as long as
   * the pattern. Nonzero means failure. */
  int32_t (*pattern_array)(LoomContext *context, const LoomPattern *pattern,
                           int64_t role, int64_t index, LoomArray *array);

  /* Gives a sparse result its pattern. `result` then gives the memory for its
   * values, with their count as the shape. Nonzero means failure. */
  int32_t (*result_pattern)(LoomContext *context, int64_t index,
                            const LoomPattern *pattern);
};

typedef int32_t (*LoomEntry)(LoomContext *context, const LoomView *arguments);

enum LoomOperandFlags {
  /* An integer argument that may be signed or unsigned. */
  LOOM_OPERAND_SIGNLESS = 1
};

/* The type of an argument or result. The caller checks the element type, the
 * rank, the static sizes and the layout; generated code checks the rest. */
typedef struct LoomOperand {
  uint8_t type_code; /* DLPack's DLDataTypeCode */
  uint8_t type_bits; /* DLPack's width: 8 for bool, 4 for int4 */
  uint16_t flags;
  int32_t rank;
  const int64_t *shape; /* sizes or LOOM_DYNAMIC */
  /* Strides or LOOM_DYNAMIC; null for row-major. The stride of a dimension of
   * size 1, and every stride of an empty tensor, always fits. */
  const int64_t *strides;
  /* For a result that is an argument with slices replaced, that argument's
   * position; otherwise -1. */
  int64_t updates;
  const LoomFormat *format; /* null if it is dense */
  /* For a sparse result with the very pattern of an argument, that argument's
   * position; otherwise -1. */
  int64_t pattern;
  int64_t reserved[3];
} LoomOperand;

enum LoomFunctionFlags {
  /* A check can fail after a result has been written to. */
  LOOM_FUNCTION_FAILS_LATE = 1
};

typedef struct LoomFunction {
  const char *name;
  LoomEntry entry;
  int64_t flags;
  int64_t cost; /* estimated cycles of a call, or -1 if that is not static */
  int64_t argument_count;
  const LoomOperand *arguments;
  int64_t result_count;
  const LoomOperand *results;
  /* Null if the results' sizes are static. It checks the arguments' sizes, and
   * reads only those of rank 0. It then calls LoomContext.result once for each
   * result, with its whole shape even if it is sparse, and leaves the memory
   * alone. A size that elements decide is LOOM_DYNAMIC. */
  LoomEntry shapes;
  int64_t reserved[3];
} LoomFunction;

typedef struct LoomModule {
  int64_t abi_version;
  int64_t function_count;
  const LoomFunction *functions;
  /* The sizes of the tables' elements, should they outgrow what is reserved. */
  int64_t function_bytes;
  int64_t operand_bytes;
  int64_t reserved[3];
} LoomModule;

typedef const LoomModule *(*LoomQuery)(void);

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
