// Starts a random walk at each of the given nodes of a graph, and prints where
// it may be after two steps. The module comes from save_module.py.
#include <einloom/einloom.hpp>

#include <iostream>

int main(int argc, char **argv) try {
  if (argc < 4) {
    std::cerr << "usage: walk MODULE GRAPH.mtx NODE...\n";
    return 2;
  }
  auto module = einloom::Module::load(argv[1]);
  auto graph =
      einloom::SparseTensor::read(argv[2], "csr", einloom::dtypeOf<float>());

  int64_t batch = argc - 3, nodes = graph.shape()[0];
  std::vector<float> starts(batch * nodes);
  for (int64_t b = 0; b < batch; ++b) {
    int64_t node = std::stoll(argv[3 + b]);
    if (node < 0 || node >= nodes)
      throw std::out_of_range("the graph has no node " + std::to_string(node));
    starts[b * nodes + node] = 1;
  }
  auto shares = einloom::Tensor::borrow(starts.data(), {batch, nodes});

  // The runtime allocates the first result. The second goes to our own memory.
  einloom::Function step = module["walk"];
  std::vector<einloom::Tensor> out = step(graph, shares);
  step.callInto({shares}, graph, out[0]);

  for (int64_t i = 0; i < shares.size(); ++i)
    std::cout << starts[i] << ((i + 1) % nodes ? ' ' : '\n');
} catch (const std::exception &error) {
  std::cerr << "walk: " << error.what() << '\n';
  return 1;
}
