// What a call through libeinloom_runtime costs: the time to add two vectors of
// four floats into memory that the caller supplies.
#include <einloom/einloom.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

constexpr double kBoundNanoseconds = 200;

// The median of many short rounds, so that an interruption does not count.
template <typename Call>
double nanosecondsOf(Call call) {
  constexpr int kCalls = 10'000;
  std::array<double, 51> rounds;
  for (double &round : rounds) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i)
      call();
    std::chrono::duration<double, std::nano> time =
        std::chrono::steady_clock::now() - start;
    round = time.count() / kCalls;
  }
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

einloom::Function addition(const std::string &type) {
  return einloom::compile("!t = " + type + R"(
    func.func @add(%x: !t, %y: !t) -> !t {
      %sum = arith.addf %x, %y : !t
      return %sum : !t
    })")["add"];
}

} // namespace

int main() try {
  auto vector = [] { return einloom::Tensor(std::vector(4, 1.0F), {4}); };
  einloom::Tensor x = vector(), y = vector(), sum = vector();
  bool met = true;
  std::printf("%-16s %12s %12s\n", "result", "supplied", "allocated");
  for (const char *type : {"tensor<4xf32>", "tensor<?xf32>"}) {
    einloom::Function add = addition(type);
    double supplied = nanosecondsOf([&] { add.callInto({sum}, x, y); });
    double allocated = nanosecondsOf([&] { add(x, y); });
    std::printf("%-16s %9.0f ns %9.0f ns\n", type, supplied, allocated);
    met &= supplied < kBoundNanoseconds && sum.data<float>()[3] == 2;
  }
  std::printf("The bound of %.0f ns with a supplied result is %s.\n",
              kBoundNanoseconds, met ? "met" : "missed");
  return met ? 0 : 1;
} catch (const einloom::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
