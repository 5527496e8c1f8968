// Runs a product on threads that the application already has: those of a oneTBB
// arena, and then those of OpenMP, with an allocator of its own too.
#include <einloom/tbb.hpp>

#include <cstdlib>
#include <iostream>

// The most threads to use, the caller's among them.
constexpr int kThreads = 4;

static einloom::Tensor squareInArena(const einloom::Tensor &x) {
  tbb::task_arena arena(kThreads);
  einloom::Loan loan(einloom::hostOf(arena));
  return einloom::einsum("ij,jk", x, x);
}

static einloom::Tensor squareWithOpenMp(const einloom::Tensor &x) {
  EinloomHost host{};
  host.threads = kThreads;
  host.parallel_for = [](void *, int64_t count, EinloomTask task, void *data) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; ++i)
      task(i, i + 1, data);
  };
  host.allocate = [](void *, size_t size) { return aligned_alloc(64, size); };
  host.release = [](void *, void *memory, size_t) { free(memory); };
  einloom::Loan loan(host);
  return einloom::einsum("ij,jk", x, x);
}

int main() try {
  constexpr int64_t kSize = 256;
  einloom::Tensor x(std::vector<float>(kSize * kSize, 2), {kSize, kSize});
  for (const einloom::Tensor &y : {squareInArena(x), squareWithOpenMp(x)})
    std::cout << y.data<float>()[y.size() - 1] << '\n';
} catch (const einloom::Error &error) {
  std::cerr << "lend: " << error.what() << '\n';
  return 1;
}
