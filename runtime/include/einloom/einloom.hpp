// Einloom's C++17 interface. It is headers only, and adds ownership and
// exceptions to the C API.
//
//   auto module = einloom::Module::load("model.loom");
//   std::vector<einloom::Tensor> out = module["main"](x);
#ifndef EINLOOM_EINLOOM_HPP
#define EINLOOM_EINLOOM_HPP

#include "jit.h"
#include "module.hpp"
#include "sparse.hpp"

namespace einloom {

inline void setNumThreads(int64_t count) {
  detail::check(einloom_set_num_threads(count));
}

inline int64_t numThreads() {
  int64_t count;
  detail::check(einloom_get_num_threads(&count));
  return count;
}

// While it lives, all that this thread asks of Einloom uses `host`.
class Loan {
public:
  explicit Loan(const EinloomHost &host) : lent(host) {
    lent.size = sizeof(lent);
    detail::check(einloom_lend(&lent, &previous));
  }
  Loan(const Loan &) = delete;
  Loan &operator=(const Loan &) = delete;
  ~Loan() { einloom_lend(previous, nullptr); }

private:
  EinloomHost lent;
  const EinloomHost *previous = nullptr;
};

// The rest needs the library einloom::jit.

// `source` is MLIR text or bytecode.
inline Module compile(std::string_view source) {
  EinloomModule *module;
  detail::check(einloom_compile(source.data(), source.size(), &module));
  return Module(module);
}

namespace detail {

template <typename Arguments>
Tensor einsum(const std::string &equation, const DLDataType *dtype,
              const Arguments &operands) {
  EinloomResult result{};
  check(einloom_einsum(cString(equation), operands.data(), operands.size(),
                       dtype, &result));
  return take(result);
}

} // namespace detail

template <typename... Operands>
Tensor einsum(const std::string &equation, const Operands &...operands) {
  return detail::einsum(equation, nullptr, detail::argumentsOf(operands...));
}

// With a result of type `dtype`.
template <typename... Operands>
Tensor einsum(const std::string &equation, DLDataType dtype,
              const Operands &...operands) {
  return detail::einsum(equation, &dtype, detail::argumentsOf(operands...));
}

} // namespace einloom

#endif
