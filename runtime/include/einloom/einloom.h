/* Einloom's C API: load a compiled module and call it on DLPack tensors.
 *
 * Any thread may use any of it, and many may call one function at once. */
#ifndef EINLOOM_EINLOOM_H
#define EINLOOM_EINLOOM_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef enum EinloomStatus {
  EINLOOM_OK = 0,
  EINLOOM_ERROR_TYPE = 1,    /* a wrong element type or operand count */
  EINLOOM_ERROR_VALUE = 2,   /* a wrong shape, setting or module file */
  EINLOOM_ERROR_INDEX = 3,   /* a subscript is out of range */
  EINLOOM_ERROR_BUFFER = 4,  /* memory that the CPU cannot reach */
  EINLOOM_ERROR_MEMORY = 5,  /* an allocation failed, or a size overflows */
  EINLOOM_ERROR_OS = 6,      /* the system refused, and errno says why */
  EINLOOM_ERROR_COMPILE = 7, /* a bad program, or the compiler failed */
  EINLOOM_ERROR_INTERNAL = 8 /* a fault in Einloom */
} EinloomStatus;

/* The message of this thread's latest failure, valid until its next one. */
const char *einloom_last_error(void);

/* Modules */

typedef struct EinloomModule EinloomModule;

/* A function belongs to its module, and is valid until that is freed. */
typedef struct EinloomFunction EinloomFunction;

/* A module is native code: load only what you trust. Its constants are mapped
 * from the file, which may be deleted or replaced but not rewritten in place.
 */
EinloomStatus einloom_module_load(const char *path, EinloomModule **module);

/* Keeps no reference to `data`. */
EinloomStatus einloom_module_load_memory(const void *data, size_t size,
                                         EinloomModule **module);

/* Accepts null. No call may be running; results stay valid. */
void einloom_module_free(EinloomModule *module);

size_t einloom_module_function_count(const EinloomModule *module);

/* Null if `index` is out of range. */
const EinloomFunction *einloom_module_function(const EinloomModule *module,
                                               size_t index);

EinloomStatus einloom_module_find(const EinloomModule *module, const char *name,
                                  const EinloomFunction **function);

/* Signatures */

/* A size or stride that each call chooses. */
#define EINLOOM_DYNAMIC INT64_MIN

/* The type of an argument or result. A scalar has rank 0. */
typedef struct EinloomType {
  DLDataType dtype;
  int32_t signless; /* nonzero if an integer of either signedness will do */
  int32_t rank;
  const int64_t *shape;
  const int64_t *strides; /* in elements; null for row-major */
} EinloomType;

typedef struct EinloomSignature {
  const char *name;
  size_t argument_count;
  const EinloomType *arguments;
  size_t result_count;
  const EinloomType *results;
  int64_t cost; /* estimated cycles of a call, or -1 if that is not static */
} EinloomSignature;

const EinloomSignature *
einloom_function_signature(const EinloomFunction *function);

/* Calls */

/* `flags` are DLPack's. With DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED, a
 * 4-bit integer takes a byte; without it, two share one, the first low. */
typedef struct EinloomArgument {
  const DLTensor *tensor;
  uint64_t flags;
} EinloomArgument;

typedef struct EinloomResult {
  /* Where the result goes, or null to allocate it. It may be strided, and may
   * overlap an argument. */
  const DLTensor *supplied;
  /* DLPack's flags: those of `supplied`, or the padding that is wanted. */
  uint64_t flags;
  /* Set by the call: null if it fails or the result was supplied, otherwise a
   * row-major tensor, aligned to 64, whose deleter the caller runs. */
  DLManagedTensorVersioned *allocated;
} EinloomResult;

/* A call that fails leaves its operands as they were, unless memory ran out
 * after it began to write a supplied result. */
EinloomStatus einloom_call(const EinloomFunction *function,
                           const EinloomArgument *arguments,
                           size_t argument_count, EinloomResult *results,
                           size_t result_count);

/* Nonzero if `tensor` has the rank and layout that argument `index` was
 * compiled for. A call accepts other strides too, at the price of a copy. */
int einloom_function_fits_layout(const EinloomFunction *function, size_t index,
                                 const DLTensor *tensor);

/* Threads */

/* The default is EINLOOM_NUM_THREADS, else the CPUs that the process may use.
 * The caller's thread is one of them. The limit is 1024. */
EinloomStatus einloom_set_num_threads(int64_t count);

/* Fails only if EINLOOM_NUM_THREADS is needed and is not such a count. */
EinloomStatus einloom_get_num_threads(int64_t *count);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
