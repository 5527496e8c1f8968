/* Reads and writes sparse tensors, as Matrix Market (.mtx) or FROSTT (.tns)
 * text. Either may be gzipped (.mtx.gz, .tns.gz). */
#ifndef EINLOOM_IO_H
#define EINLOOM_IO_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "sparse.h"

EINLOOM_BEGIN_API

/* A null `format` is COO. A null `dtype` is float64, or int64 or complex128 if
 * the file says that it holds such numbers. A malformed file is an
 * EINLOOM_ERROR_VALUE, whose message gives the line and the cause. */
EinloomStatus einloom_sparse_read(const char *path, const EinloomFormat *format,
                                  const DLDataType *dtype,
                                  EinloomSparse *sparse);

/* The file appears whole or not at all. Read with the same element type, it
 * gives the same shape, entries and bits. */
EinloomStatus einloom_sparse_write(const char *path,
                                   const EinloomPattern *pattern,
                                   const DLTensor *values);

EINLOOM_END_API

/* NOLINTEND(modernize-*) */
#endif
