/* Starts random walks at the first nodes of a ring, and prints where each may
 * be after a step. The module comes from ../cpp/save_module.py. */
#include <einloom/sparse.h>

#include <stdio.h>
#include <stdlib.h>

enum { NODES = 4, EDGES = 2 * NODES };

static void check(EinloomStatus status) {
  if (status != EINLOOM_OK) {
    fprintf(stderr, "walk: %s\n", einloom_last_error());
    exit(1);
  }
}

/* Row-major memory of 32-bit elements. */
static DLTensor tensor(void *data, uint8_t code, int32_t rank, int64_t *shape) {
  DLTensor made = {.data = data,
                   .device = {kDLCPU, 0},
                   .ndim = rank,
                   .dtype = {code, 32, 1},
                   .shape = shape};
  return made;
}

static EinloomSparse ring(void) {
  int32_t positions[NODES + 1] = {0, 2, 4, 6, 8};
  int32_t columns[EDGES] = {1, 3, 0, 2, 1, 3, 0, 2};
  float chances[EDGES] = {.5f, .5f, .5f, .5f, .5f, .5f, .5f, .5f};
  int64_t shape[] = {NODES, NODES}, rows = NODES + 1, edges = EDGES;

  DLTensor starts = tensor(positions, kDLInt, 1, &rows);
  DLTensor ends = tensor(columns, kDLInt, 1, &edges);
  DLTensor values = tensor(chances, kDLFloat, 1, &edges);
  EinloomLevelArrays levels[] = {{NULL, NULL}, {&starts, &ends}};
  EinloomPatternParts parts = {2, shape, {.name = "csr"}, levels};
  EinloomSparse graph;
  check(einloom_sparse_create(&parts, &values, NULL, &graph));
  return graph;
}

int main(int argc, char **argv) {
  int64_t batch = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  if (batch < 1 || batch > NODES) {
    fprintf(stderr, "usage: walk MODULE WALKS, with 1 to %d walks\n", NODES);
    return 2;
  }
  EinloomModule *module;
  const EinloomFunction *walk;
  check(einloom_module_load(argv[1], &module));
  check(einloom_module_find(module, "walk", &walk));

  EinloomSparse graph = ring();
  float before[NODES * NODES] = {0};
  for (int64_t b = 0; b < batch; ++b)
    before[b * NODES + b] = 1;
  int64_t shape[] = {batch, NODES};
  DLTensor shares = tensor(before, kDLFloat, 2, shape);
  EinloomArgument arguments[] = {
      {.tensor = &graph.values->dl_tensor, .pattern = graph.pattern},
      {.tensor = &shares}};

  /* Ask how large the result is, and supply the memory for it. */
  int64_t sizes[2], *shapes[] = {sizes};
  check(einloom_result_shapes(walk, arguments, 2, shapes, 1));
  int64_t count = sizes[0] * sizes[1];
  float *after = malloc((size_t)count * sizeof(float));
  DLTensor place = tensor(after, kDLFloat, 2, sizes);
  EinloomResult result = {.supplied = &place};
  check(einloom_call(walk, arguments, 2, &result, 1));

  for (int64_t i = 0; i < count; ++i)
    printf("%g%c", after[i], (i + 1) % NODES ? ' ' : '\n');

  free(after);
  graph.values->deleter(graph.values);
  einloom_pattern_release(graph.pattern);
  einloom_module_free(module);
  return 0;
}
