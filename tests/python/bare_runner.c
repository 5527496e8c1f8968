/* Calls the first function of a module's shared object, with no runtime, so
 * that an emulator needs only the C library of the target.
 *
 * Standard input is a list of blobs, each with its size in front: the
 * constants, and then for each argument its shape and its elements. A sparse
 * one, which is a CSR matrix, goes on with an array for each of the first four
 * LoomArrayRoles. The elements of the one result go to standard output. */
#include "runtime/abi/abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 8, ROLES = 4, ALIGNMENT = 64, THREADS = 3 };

struct LoomPattern {
  LoomArray arrays[ROLES];
};

static const LoomFunction *function;
static void *result_memory;
static int64_t result_bytes;

static void require(int condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "%s\n", message);
    exit(1);
  }
}

static void *allocate(LoomContext *context, int64_t bytes) {
  return aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
}

static void release(LoomContext *context, void *memory) { free(memory); }

/* `size` counts elements of `width` bytes. */
static LoomArray read_blob(int64_t width) {
  int64_t bytes = 0;
  require(fread(&bytes, sizeof(bytes), 1, stdin) == 1, "a blob is missing");
  void *data = allocate(NULL, bytes);
  require(fread(data, 1, bytes, stdin) == (size_t)bytes, "a blob is short");
  return (LoomArray){data, bytes / width, 1};
}

/* One step at a time and backwards, since no order may matter. */
static int32_t parallel_for(LoomContext *context, LoomTask task, void *closure,
                            int64_t count, int64_t cost, int64_t bytes) {
  LoomContext inner = *context;
  inner.threads = 1;
  void *scratch = allocate(context, bytes);
  int32_t status = 0;
  for (int64_t step = count; step > 0 && status == 0; --step)
    status = task(&inner, closure, step - 1, step, scratch);
  free(scratch);
  return status;
}

static void *result(LoomContext *context, int64_t index, const int64_t *shape) {
  const LoomOperand *type = &function->results[index];
  result_bytes = (type->type_bits + 7) / 8;
  for (int d = 0; d < (type->format ? 1 : type->rank); ++d)
    result_bytes *= shape[d];
  return result_memory = allocate(context, result_bytes);
}

static void fail(LoomContext *context, int64_t fault, const char *message,
                 const int64_t *values, int64_t count) {
  require(0, message);
}

static int32_t pattern_array(LoomContext *context, const LoomPattern *pattern,
                             int64_t role, int64_t index, LoomArray *array) {
  require(role != LOOM_ARRAY_SOURCES,
          "an array of a derived pattern is wanted");
  *array = role < ROLES ? pattern->arrays[role] : (LoomArray){0};
  return 0;
}

static int32_t result_pattern(LoomContext *context, int64_t index,
                              const LoomPattern *pattern) {
  return 0;
}

int main(int argc, char **argv) {
  require(argc == 2, "usage: bare_runner SHARED_OBJECT");
  void *library = dlopen(argv[1], RTLD_NOW);
  require(library != NULL, dlerror());
  function = ((LoomQuery)dlsym(library, LOOM_QUERY_SYMBOL))()->functions;
  require(function->argument_count <= MAX_ARGUMENTS, "too many arguments");

  static const uint8_t in_place[1];
  LoomContext context = {.parallel_for = parallel_for,
                         .allocate = allocate,
                         .release = release,
                         .result = result,
                         .fail = fail,
                         .constants = read_blob(1).data,
                         .in_place = in_place,
                         .threads = THREADS,
                         .pattern_array = pattern_array,
                         .result_pattern = result_pattern};
  LoomView views[MAX_ARGUMENTS];
  LoomSparse tensors[MAX_ARGUMENTS];
  LoomPattern patterns[MAX_ARGUMENTS];
  for (int64_t i = 0; i < function->argument_count; ++i) {
    const LoomOperand *type = &function->arguments[i];
    const int64_t *shape = read_blob(1).data;
    LoomArray elements = read_blob((type->type_bits + 7) / 8);
    views[i] = (LoomView){(void *)elements.data, shape, NULL};
    if (!type->format)
      continue;
    for (int role = 0; role < ROLES; ++role)
      patterns[i].arrays[role] = read_blob(type->format->index_bits / 8);
    tensors[i] = (LoomSparse){&patterns[i], elements.data, elements.size};
    views[i].data = &tensors[i];
  }
  require(function->entry(&context, views) == 0, "the function failed");
  return fwrite(result_memory, 1, result_bytes, stdout) != (size_t)result_bytes;
}
