// Compiles at run time: an einsum, and a function in MLIR.
#include <einloom/einloom.hpp>

#include <iostream>

constexpr const char *kSquare = R"(
  func.func @square(%x: tensor<?xi32>) -> tensor<?xi32> {
    %y = arith.muli %x, %x : tensor<?xi32>
    return %y : tensor<?xi32>
  })";

int main() try {
  einloom::Tensor a(std::vector<uint8_t>{250, 240, 1, 2}, {2, 2});
  einloom::Tensor x(std::vector<int8_t>{120, -110}, {2});

  einloom::Tensor y =
      einloom::einsum("ij,j->i", einloom::dtypeOf<int32_t>(), a, x);
  einloom::Tensor squares = einloom::compile(kSquare)["square"](y)[0];

  for (int64_t i = 0; i < y.size(); ++i)
    std::cout << y.data<int32_t>()[i] << ' ' << squares.data<int32_t>()[i]
              << '\n';
} catch (const einloom::Error &error) {
  std::cerr << "compile: " << error.what() << '\n';
  return 1;
}
