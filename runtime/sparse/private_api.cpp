#include "runtime/sparse/private_api.h"

#include "runtime/executor/parallel.h"

void einloom_private_parallel_for(int64_t count, int64_t cost, EinloomTask task,
                                  void *closure) {
  einloom::runtime::parallelFor(count, cost, [=](int64_t begin, int64_t end) {
    task(begin, end, closure);
  });
}
