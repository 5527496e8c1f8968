// Modules and their functions in C++. A copy of either shares the loaded code.
#ifndef EINLOOM_MODULE_HPP
#define EINLOOM_MODULE_HPP

#include "tensor.hpp"

#include <array>
#include <string_view>

namespace einloom {
namespace detail {

template <typename... Operands>
std::array<EinloomArgument, sizeof...(Operands)>
argumentsOf(const Operands &...operands) {
  return {Operand(operands).argument...};
}

// Frees whatever the results of a call still hold.
template <typename List>
struct Results {
  Results(const Results &) = delete;
  Results &operator=(const Results &) = delete;
  explicit Results(List list) : list(std::move(list)) {}
  ~Results() {
    for (EinloomResult &result : list) {
      if (result.allocated)
        result.allocated->deleter(result.allocated);
      einloom_pattern_release(result.pattern);
    }
  }

  List list;
};

inline Tensor take(EinloomResult &result) {
  return Tensor(std::exchange(result.allocated, nullptr),
                std::exchange(result.pattern, nullptr));
}

} // namespace detail

// It keeps its module loaded. Many threads may call it at once.
class Function {
public:
  const EinloomSignature &signature() const {
    return *einloom_function_signature(get());
  }

  // Each argument is a DLTensor, a Tensor or a SparseTensor.
  template <typename... Operands>
  std::vector<Tensor> operator()(const Operands &...operands) const {
    return run(detail::argumentsOf(operands...));
  }

  // For arguments whose number is not known at compile time.
  std::vector<Tensor> call(const std::vector<Operand> &operands) const {
    std::vector<EinloomArgument> arguments;
    arguments.reserve(operands.size());
    for (const Operand &operand : operands)
      arguments.push_back(operand.argument);
    return run(arguments);
  }

  // Writes the results to `places`, and so allocates nothing: callInto({y}, x).
  // A sparse result's place takes its values.
  template <size_t Count, typename... Operands>
  void callInto(const Operand (&places)[Count],
                const Operands &...operands) const {
    auto arguments = detail::argumentsOf(operands...);
    detail::Results results(std::array<EinloomResult, Count>{});
    for (size_t i = 0; i < Count; ++i) {
      results.list[i].supplied = places[i].argument.tensor;
      results.list[i].flags = places[i].argument.flags;
    }
    detail::check(einloom_call(get(), arguments.data(), arguments.size(),
                               results.list.data(), Count));
  }

  // Computes nothing. Only arguments of rank 0 need data.
  template <typename... Operands>
  std::vector<Shape> resultShapes(const Operands &...operands) const {
    auto arguments = detail::argumentsOf(operands...);
    std::vector<Shape> shapes(signature().result_count);
    std::vector<int64_t *> places(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      shapes[i].resize(static_cast<size_t>(signature().results[i].rank));
      places[i] = shapes[i].data();
    }
    detail::check(einloom_result_shapes(get(), arguments.data(),
                                        arguments.size(), places.data(),
                                        places.size()));
    return shapes;
  }

  const EinloomFunction *get() const { return handle.get(); }

private:
  friend class Module;

  Function(const std::shared_ptr<EinloomModule> &module,
           const EinloomFunction *function)
      : handle(module, function) {}

  template <typename Arguments>
  std::vector<Tensor> run(const Arguments &arguments) const {
    size_t count = signature().result_count;
    detail::Results results{std::vector<EinloomResult>(count)};
    detail::check(einloom_call(get(), arguments.data(), arguments.size(),
                               results.list.data(), count));
    std::vector<Tensor> tensors;
    tensors.reserve(count);
    for (EinloomResult &result : results.list)
      tensors.push_back(detail::take(result));
    return tensors;
  }

  std::shared_ptr<const EinloomFunction> handle;
};

class Module {
public:
  // Takes `module` over.
  explicit Module(EinloomModule *module)
      : handle(module, einloom_module_free) {}

  // A module is native code: load only what you trust.
  static Module load(const std::string &path) {
    EinloomModule *module;
    detail::check(einloom_module_load(detail::cString(path), &module));
    return Module(module);
  }
  static Module fromBytes(std::string_view bytes) {
    EinloomModule *module;
    detail::check(
        einloom_module_load_memory(bytes.data(), bytes.size(), &module));
    return Module(module);
  }

  Function operator[](const std::string &name) const {
    const EinloomFunction *function;
    detail::check(einloom_module_find(get(), detail::cString(name), &function));
    return {handle, function};
  }

  std::vector<Function> functions() const {
    std::vector<Function> all;
    while (auto *function = einloom_module_function(get(), all.size()))
      all.push_back({handle, function});
    return all;
  }

  const EinloomModule *get() const { return handle.get(); }

private:
  std::shared_ptr<EinloomModule> handle;
};

} // namespace einloom

#endif
