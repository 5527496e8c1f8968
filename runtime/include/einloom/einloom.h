/* Einloom's C API: load a compiled module and call it on DLPack tensors.
 *
 * Any thread may use any of it, and many may call one function at once.
 *
 * Set every field of a struct that you do not use to zero. Later releases give
 * a meaning to `reserved` fields, and append to structs that are never in
 * arrays, in such a way that zero keeps today's behaviour. */
#ifndef EINLOOM_EINLOOM_H
#define EINLOOM_EINLOOM_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define EINLOOM_BEGIN_API _Pragma("GCC visibility push(default)") extern "C" {
#define EINLOOM_END_API                                                        \
  }                                                                            \
  _Pragma("GCC visibility pop")
#else
#define EINLOOM_BEGIN_API _Pragma("GCC visibility push(default)")
#define EINLOOM_END_API _Pragma("GCC visibility pop")
#endif

EINLOOM_BEGIN_API

/* The release of the library, such as "0.1.0". */
const char *einloom_version(void);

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

/* A sparse tensor is a pattern and a vector of values: see sparse.h. */
typedef struct EinloomFormat EinloomFormat;
typedef struct EinloomPattern EinloomPattern;

/* The type of an argument or result. A scalar has rank 0. */
typedef struct EinloomType {
  DLDataType dtype;
  int32_t signless; /* nonzero if an integer of either signedness will do */
  int32_t rank;
  const int64_t *shape;
  const int64_t *strides;      /* in elements; null for row-major */
  const EinloomFormat *format; /* null if it is dense */
  /* For a sparse result with the very pattern of an argument, that argument's
   * position; otherwise -1. */
  int64_t pattern_of;
  /* For a result that is an argument with slices replaced, that argument's
   * position; otherwise -1. */
  int64_t update_of;
  uint64_t reserved[3];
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
  const DLTensor *tensor; /* if it is sparse, its values, in one dimension */
  uint64_t flags;
  /* Null if it is dense. The format must be that of the signature, except that
   * indices of the other width are converted in a copy. */
  const EinloomPattern *pattern;
  uint64_t reserved;
} EinloomArgument;

typedef struct EinloomResult {
  /* Where the result goes, or null to allocate it. It may be strided, and may
   * overlap an argument. For a sparse result, this and `allocated` are the
   * values, in one dimension. */
  const DLTensor *supplied;
  /* DLPack's flags: those of `supplied`, or the padding that is wanted. */
  uint64_t flags;
  /* Set by the call: null if it fails or the result was supplied, otherwise a
   * row-major tensor, aligned to 64, whose deleter the caller runs. */
  DLManagedTensorVersioned *allocated;
  /* Set by the call: null if it fails or the result is dense, otherwise a
   * reference that the caller releases. */
  const EinloomPattern *pattern;
  uint64_t reserved[2];
} EinloomResult;

/* A call that fails leaves its operands as they were, unless memory ran out
 * after it began to write a supplied result. */
EinloomStatus einloom_call(const EinloomFunction *function,
                           const EinloomArgument *arguments,
                           size_t argument_count, EinloomResult *results,
                           size_t result_count);

/* Checks the arguments' types and sizes, and writes the sizes of result i to
 * shapes[i], without computing it. Only arguments of rank 0 need data. A size
 * that depends on the elements of a tensor is EINLOOM_DYNAMIC. */
EinloomStatus einloom_result_shapes(const EinloomFunction *function,
                                    const EinloomArgument *arguments,
                                    size_t argument_count,
                                    int64_t *const *shapes,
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

/* Lending threads and memory */

typedef void (*EinloomTask)(int64_t begin, int64_t end, void *closure);

/* What an application lends to Einloom. Whatever is zero is Einloom's own. */
typedef struct EinloomHost {
  size_t size; /* sizeof(EinloomHost) */

  /* The most threads to use, the caller's among them. */
  int64_t threads;
  /* Covers [0, count) with calls of `task`, on any threads, and returns when
   * they have. `count` is at most the number of threads. */
  void (*parallel_for)(void *pool, int64_t count, EinloomTask task,
                       void *closure);
  void *pool;

  /* Memory for results and temporaries, aligned to 64; null for failure. Any
   * thread may call these. They come as a pair, and they and `allocator` must
   * stay valid until every result has been deleted. */
  void *(*allocate)(void *allocator, size_t bytes);
  void (*release)(void *allocator, void *memory, size_t bytes);
  void *allocator;
} EinloomHost;

/* From now on, all that this thread asks of Einloom uses `host`, which is not
 * copied; null ends the loan. `previous`, if not null, receives the host to put
 * back afterwards. */
EinloomStatus einloom_lend(const EinloomHost *host,
                           const EinloomHost **previous);

/* For libraries that extend this one */

/* Keeps a copy of the first 2047 bytes. */
void einloom_set_last_error(const char *message);

/* Covers [0, count) with calls of `task`, on the threads that a call from this
 * thread would use. `cost` estimates the cycles of the whole loop. A C++
 * exception from `task` ends the loop, and becomes the status. */
EinloomStatus einloom_parallel_for(int64_t count, int64_t cost,
                                   EinloomTask task, void *closure);

EINLOOM_END_API

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
