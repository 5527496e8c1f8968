/* Sparse tensors, as generated code and the runtime see them.
 *
 * A sparse tensor is a pattern, which says what is stored, and one value for
 * each stored entry. Patterns do not depend on an element type, so the runtime
 * makes them all. Generated code reads their arrays and computes the values. */
#ifndef EINLOOM_RUNTIME_ABI_SPARSE_H
#define EINLOOM_RUNTIME_ABI_SPARSE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this header is C. */
#include <stdint.h>

/* A pattern is a tree with one root, and a level of nodes for each LoomLevel.
 * The nodes of a level are numbered in order, and those of the last are the
 * entries. Their coordinates, read from the root, rise strictly. */
enum LoomLevelKind {
  /* Child c of node p is node p * size + c. */
  LOOM_LEVEL_DENSE = 0,
  /* The children of p are [positions[p], positions[p + 1]). */
  LOOM_LEVEL_COMPRESSED = 1,
  /* The same, but neighbours may have one coordinate. One or more singleton
   * levels follow, and then only dense ones: this is how COO begins. */
  LOOM_LEVEL_REPEATING = 2,
  /* The one child of node p is node p. */
  LOOM_LEVEL_SINGLETON = 3
};

/* A dimension has one level, or two if it is cut into blocks: first one with a
 * divisor, and later a dense one with the same modulus. */
typedef struct LoomLevel {
  int64_t kind;
  int64_t dimension;
  int64_t divisor; /* the coordinate is the index over this, which may be 1, */
  int64_t modulus; /* or, if this is not 0, the remainder by this */
} LoomLevel;

/* `level_count` LoomLevels follow it in memory. */
typedef struct LoomFormat {
  int64_t index_bits; /* 32 or 64, for every array of the pattern */
  int64_t rank;
  int64_t level_count;
} LoomFormat;

/* Always valid, and alive until the call ends. */
typedef struct LoomPattern LoomPattern;

/* What LoomView.data points at for a sparse argument. */
typedef struct LoomSparse {
  const LoomPattern *pattern;
  const void *values; /* contiguous */
  int64_t count;
} LoomSparse;

typedef struct LoomArray {
  const void *data;
  int64_t size;
  int64_t stride; /* in elements */
} LoomArray;

/* The arrays of a pattern. All are contiguous, except the coordinates of
 * repeating and singleton levels. */
enum LoomArrayRole {
  /* Those of level `index`, with no spare room. */
  LOOM_ARRAY_POSITIONS = 0,
  LOOM_ARRAY_COORDINATES = 1,
  /* The parent of each node of level `index`, which has positions. */
  LOOM_ARRAY_PARENTS = 2,
  /* For each coordinate c from 0 to the size of level 0, that size included:
   * the first node of that level whose coordinate is c or more. */
  LOOM_ARRAY_STARTS = 3,
  /* For each entry of a join: the entry of operand `index` that it reads, or
   * -1 if that is not stored. */
  LOOM_ARRAY_SOURCES = 4,

  /* The others only save time, and came with format version 2. Each is empty
   * until the pattern has been used enough to repay it, and may stay so. */

  /* A bit for each node of level `index`, which has positions, from the lowest
   * of the first element on. It is set for the last child of each parent. */
  LOOM_ARRAY_ENDS = 5,
  /* The nodes of level 0 as steps, in an order in which neighbours share the
   * coordinates of level 1. `index` is the bytes that the caller gathers for
   * each of those. After the steps come one more, whose row is some step's; the
   * coordinates in their order; and LOOM_WALK_PADDING zeros. */
  LOOM_ARRAY_WALK = 6
};

/* The elements of a step. */
enum LoomStepField {
  LOOM_STEP_ROW = 0,
  LOOM_STEP_ENTRY = 1, /* the row's first child */
  LOOM_STEP_PLACE = 2, /* where in the walk its coordinates begin */
  LOOM_STEP_FIELDS = 3
};

#define LOOM_WALK_PADDING 256

/* The ways to make a pattern. Each takes a format and a shape for it, a list of
 * integers, and a list of inputs, which are patterns unless stated. */
enum LoomDerivation {
  /* The points at which every operand of at least one clause has an entry. An
   * index that no operand of a clause has ranges over its whole dimension, and
   * dense levels add the points that they imply. With one operand, this is a
   * conversion or a transposition.
   *
   * Integers: the number of operands; for each dimension of each operand, the
   * dimension of the result that subscripts it, which may repeat; the number
   * of clauses; and each clause as a bit for each of its operands. An operand
   * may be in no clause. */
  LOOM_DERIVE_JOIN = 0,
  /* The input's first levels, whose number is the one integer, and then dense
   * ones. The format agrees on the kinds and sizes of the shared levels and on
   * the index bits, but may give the levels to other dimensions. */
  LOOM_DERIVE_VIEW = 1,
  /* The matrix product of two inputs. All three have a dense level and then a
   * compressed one, and the first level counts as the rows. */
  LOOM_DERIVE_PRODUCT = 2,
  /* The points where a row-major array of bytes is not zero. The one input is
   * a LoomArray. */
  LOOM_DERIVE_MASK = 3,
  /* The inputs are LoomArrays: level by level, the positions and coordinates
   * that its kind has. They may be longer than needed, and stay alive only
   * until this returns, unless the one integer is nonzero: then they are the
   * module's constants. It fails unless they are valid and in order. */
  LOOM_DERIVE_ASSEMBLE = 4
};

/* NOLINTEND(modernize-*, performance-enum-size) */
#endif
