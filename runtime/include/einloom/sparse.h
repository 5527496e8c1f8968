/* Sparse tensors in Einloom's C API.
 *
 * A sparse tensor is a pattern, which says what is stored, and a vector with a
 * value for each stored entry. A pattern is always valid, sorted and free of
 * duplicates. It never changes, so tensors and threads may share it. */
#ifndef EINLOOM_SPARSE_H
#define EINLOOM_SPARSE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include "einloom.h"

EINLOOM_BEGIN_API

/* Formats */

/* A pattern is a tree with one root and several levels of nodes, numbered in
 * order. The nodes of the last level are the entries. */
typedef enum EinloomLevelKind {
  /* No arrays: child c of node p is node p * size + c. */
  EINLOOM_LEVEL_DENSE = 0,
  /* Positions and coordinates: p has [positions[p], positions[p + 1]). */
  EINLOOM_LEVEL_COMPRESSED = 1,
  /* The same, but coordinates may repeat. As in COO, singleton levels follow,
   * and then only dense ones.
   */
  EINLOOM_LEVEL_REPEATING = 2,
  /* Coordinates: the one child of node p is node p. */
  EINLOOM_LEVEL_SINGLETON = 3
} EinloomLevelKind;

/* A dimension has one level, or two if it is cut into blocks: first one with a
 * divisor, and later a dense one with the same modulus. */
typedef struct EinloomLevel {
  int64_t kind; /* an EinloomLevelKind */
  int64_t dimension;
  int64_t divisor; /* the coordinate is the index over this, usually 1, */
  int64_t modulus; /* or, if this is not 0, the remainder by this */
} EinloomLevel;

/* The formats that Einloom returns have their levels and index bits, and also
 * their name if they have one. */
struct EinloomFormat {
  /* "csr", "csc", "dcsr", or at any rank "coo" or "csf". It is read only if
   * `levels` is null. */
  const char *name;
  /* 32 or 64; or 0 for the width of the source, if it has one and that is
   * enough, and otherwise for the narrowest that is. */
  int32_t index_bits;
  int32_t level_count;
  const EinloomLevel *levels;
};

/* Patterns */

/* Vectors of integers, with any stride. Null where the level's kind has none.
 * The first level's positions may be null too: they say nothing. */
typedef struct EinloomLevelArrays {
  const DLTensor *positions;
  const DLTensor *coordinates;
} EinloomLevelArrays;

typedef struct EinloomPatternParts {
  int32_t rank;
  const int64_t *shape;
  EinloomFormat format;
  const EinloomLevelArrays *arrays; /* for each level */
} EinloomPatternParts;

/* Valid for as long as `pattern` is. The arrays must not be written to. */
const EinloomPatternParts *einloom_pattern_parts(const EinloomPattern *pattern);

int64_t einloom_pattern_entry_count(const EinloomPattern *pattern);

/* Takes another reference, and returns its argument. */
const EinloomPattern *einloom_pattern_retain(const EinloomPattern *pattern);

/* Drops one reference. Accepts null. */
void einloom_pattern_release(const EinloomPattern *pattern);

/* The indices of the entries, in the order of their values, as int64 of shape
 * (entries, rank). The caller runs the deleter. */
EinloomStatus einloom_pattern_to_coo(const EinloomPattern *pattern,
                                     DLManagedTensorVersioned **coordinates);

/* Tensors
 *
 * Given values are read in row-major order, so blocks may have dimensions of
 * their own. A 4-bit integer takes a byte, here and in what is returned. */

/* What a function makes. Both are null if it fails. */
typedef struct EinloomSparse {
  /* A reference, which the caller releases. */
  const EinloomPattern *pattern;
  /* A vector, whose deleter the caller runs. It is null if no values were
   * given, or if they are borrowed. */
  DLManagedTensorVersioned *values;
} EinloomSparse;

enum EinloomSparseFlags {
  /* Refer to the given index arrays if they are in order, rather than to a
   * copy. They must not change while the pattern lives. */
  EINLOOM_SPARSE_BORROW_INDICES = 1,
  /* Return no values if the given ones are contiguous and need no change. */
  EINLOOM_SPARSE_BORROW_VALUES = 2,
  /* Leave out what lies past the last position, and any entry with a
   * coordinate that equals the size of its level. */
  EINLOOM_SPARSE_PADDED = 4
};

/* Null stands for all zeros. */
typedef struct EinloomSparseOptions {
  uint64_t flags;
  /* If not null, it is called once with `owner`, on any thread, as soon as no
   * index array is borrowed: at once if the call fails or has copied them. */
  void (*release)(void *owner);
  void *owner;
  /* Null, or room for an integer for each given entry: the entry of the result
   * that it went to, or -1 for padding. */
  int64_t *destinations;
} EinloomSparseOptions;

/* Checks the arrays, and never changes them. Entries that are out of order are
 * sorted in a copy, and duplicates are added. An index out of range is an
 * EINLOOM_ERROR_INDEX. Here and in the next two, `values` may be null. */
EinloomStatus einloom_sparse_create(const EinloomPatternParts *parts,
                                    const DLTensor *values,
                                    const EinloomSparseOptions *options,
                                    EinloomSparse *sparse);

/* The same for any format, from `coordinates` of shape (entries, rank). They
 * count from 0, and their type is not the source of a width. */
EinloomStatus einloom_sparse_from_coo(int32_t rank, const int64_t *shape,
                                      const DLTensor *coordinates,
                                      const DLTensor *values,
                                      const EinloomFormat *format,
                                      const EinloomSparseOptions *options,
                                      EinloomSparse *sparse);

/* Keeps every stored entry, zero or not; dense levels add zeros. */
EinloomStatus einloom_sparse_convert(const EinloomPattern *pattern,
                                     const DLTensor *values,
                                     const EinloomFormat *format,
                                     const EinloomSparseOptions *options,
                                     EinloomSparse *sparse);

/* A row-major tensor, whose deleter the caller runs. */
EinloomStatus einloom_sparse_to_dense(const EinloomPattern *pattern,
                                      const DLTensor *values,
                                      DLManagedTensorVersioned **dense);

EINLOOM_END_API

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
