/* Compiles at run time, for this CPU. These functions are in libeinloom_jit,
 * which runs the einloom-compile that was installed with it, and keeps what
 * that makes in the disk cache. */
#ifndef EINLOOM_JIT_H
#define EINLOOM_JIT_H

#include "einloom.h"

EINLOOM_BEGIN_API

/* `source` is MLIR text or bytecode. The module has its public functions. */
EinloomStatus einloom_compile(const char *source, size_t size,
                              EinloomModule **module);

/* NumPy's einsum, of dense or sparse operands, with a dense result. A null
 * `dtype` is that of the supplied result, or else follows from the operands'.
 * A kernel is compiled at first use, and again when a size first varies. */
EinloomStatus einloom_einsum(const char *equation,
                             const EinloomArgument *operands,
                             size_t operand_count, const DLDataType *dtype,
                             EinloomResult *result);

EINLOOM_END_API

#endif
