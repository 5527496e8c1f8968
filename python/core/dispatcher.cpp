#include "python/core/dispatcher.h"

namespace einloom::python {
namespace {

// Getting the GIL back can take a busy program 5 ms, so a kernel of about
// 10 microseconds or less keeps it.
constexpr int64_t kTinyCycles = 30'000;

// The stack holds the bookkeeping for about ten operands.
constexpr size_t kArenaBytes = 8192;

std::span<PyObject *const> itemsOf(PyObject *const &out) {
  if (PyTuple_Check(out))
    return {PySequence_Fast_ITEMS(out),
            static_cast<size_t>(PyTuple_GET_SIZE(out))};
  return {&out, out == Py_None ? 0U : 1U};
}

py::tuple describe(const Operand &operand) {
  const View &view = operand.view;
  // The runtime unpacks 4-bit integers into a row-major copy.
  py::object strides = view.isPacked() || view.isRowMajor()
                           ? py::object(py::none())
                           : toTuple(view.steps());
  py::object format = py::none();
  if (operand.sparse.handle)
    format = toTuple(einloom_pattern_parts(operand.sparse.handle)->format);
  return py::make_tuple(view.type->name, toTuple(view.sizes()), strides,
                        operand.isNumber, format);
}

// The runtime's latest error, in the name of the function that the user called.
runtime::Error failure(EinloomStatus status, const Kernel &kernel,
                       const std::string &called) {
  std::string message = einloom_last_error();
  std::string_view compiled = kernel.signature->name;
  if (message.starts_with(concat(compiled, ":")))
    message.replace(0, compiled.size(), called);
  return {status, message};
}

bool isWide(const ElementType &type) {
  return type.bits == (type.kind == abi::Kind::Complex ? 128 : 64);
}

} // namespace

// The state of one call.
class Dispatcher::Invocation {
public:
  Invocation(const Dispatcher &dispatcher, const Call &call,
             std::pmr::memory_resource *memory)
      : dispatcher(dispatcher), call(call),
        inputs(call.operands.size(), memory),
        outputs(itemsOf(call.out).size(), memory), arguments(memory),
        results(memory) {}

  Invocation(const Invocation &) = delete;
  Invocation &operator=(const Invocation &) = delete;

  ~Invocation() {
    for (EinloomResult &result : results) {
      if (result.allocated)
        RunDeleter()(result.allocated);
      einloom_pattern_release(result.pattern);
    }
  }

  // Gives the detour that an operand asks for, if any does.
  py::object readOperands() {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!call.declines)
        inputs[i].readInput(call.operands[i], inputRole(i));
      else if (!inputs[i].readArray(call.operands[i], inputRole(i)))
        return py::reinterpret_borrow<py::object>(Py_NotImplemented);
      if (inputs[i].detour)
        return inputs[i].detour;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (PyObject *out = itemsOf(call.out)[i]; out != Py_None)
        outputs[i].readOutput(out, outputRole(i));
      if (outputs[i].detour)
        return outputs[i].detour;
    }
    leader = leadingOperand(inputs, dispatcher.name);
    narrow = isNarrow(leader);
    return {};
  }

  Query query() const {
    return {call.key, inputs, resultType(), narrow,
            inputs.get_allocator().resource()};
  }

  EinloomStatus run(const Kernel &kernel) {
    const EinloomSignature &signature = *kernel.signature;
    bindArguments(signature);
    bindResults(signature);
    std::optional<WithoutGil> unlocked;
    if (signature.cost < 0 || signature.cost > kTinyCycles)
      unlocked.emplace();
    return einloom_call(kernel.function, arguments.data(), arguments.size(),
                        results.data(), results.size());
  }

  py::object collect() {
    if (results.size() <= 1)
      return results.empty() ? py::none() : collect(0);
    py::tuple tuple(results.size());
    for (size_t i = 0; i < results.size(); ++i)
      tuple[i] = collect(i);
    return tuple;
  }

private:
  Role inputRole(size_t index) const {
    return {dispatcher.name, dispatcher.noun, static_cast<int64_t>(index)};
  }

  Role outputRole(size_t index) const {
    return {dispatcher.name, "out",
            outputs.size() > 1 ? static_cast<int64_t>(index) : -1};
  }

  const Operand *supplied(size_t index) const {
    return index < outputs.size() && outputs[index].source ? &outputs[index]
                                                           : nullptr;
  }

  const ElementType *resultType() const {
    const Operand *out = outputs.size() == 1 ? supplied(0) : nullptr;
    if (out && call.resultType && call.resultType != out->view.type)
      fail(EINLOOM_ERROR_TYPE, outputRole(0).str(), " has the type ",
           out->view.type->name, ", but out_dtype is ", call.resultType->name);
    return out ? out->view.type : call.resultType;
  }

  void bindArguments(const EinloomSignature &signature) {
    arguments.resize(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      Operand &input = inputs[i];
      if (input.isNumber && inputs.size() == signature.argument_count)
        input.bindNumber(signature.arguments[i], inputRole(i));
      arguments[i] = {&input.tensor, input.view.flags, input.sparse.handle};
    }
  }

  void bindResults(const EinloomSignature &signature) {
    if (call.out != Py_None && outputs.size() != signature.result_count)
      fail(EINLOOM_ERROR_TYPE, dispatcher.name, ": out has ", outputs.size(),
           outputs.size() == 1 ? " entry" : " entries",
           ", but it needs one for each result: ", signature.result_count);
    results.resize(signature.result_count);
    for (size_t i = 0; i < results.size(); ++i) {
      if (const Operand *out = supplied(i)) {
        if (signature.results[i].format)
          fail(EINLOOM_ERROR_TYPE, outputRole(i).str(),
               " cannot receive a sparse result, which is always a new tensor");
        results[i] = {&out->tensor, out->view.flags, nullptr};
        continue;
      }
      DLDataType dtype = signature.results[i].dtype;
      if (narrow)
        checkJaxHolds(*abi::findElementType(dtype.code, dtype.bits));
      // Frameworks give a 4-bit integer a byte; plain DLPack packs it.
      results[i] = {nullptr, leader && dtype.bits < 8 ? kPadded : 0, nullptr};
    }
  }

  void checkJaxHolds(const ElementType &type) const {
    if (isWide(type))
      fail(EINLOOM_ERROR_TYPE, dispatcher.name, ": a result has the type ",
           type.name, ", which JAX holds only with jax_enable_x64");
  }

  py::object collect(size_t index) {
    if (const Operand *out = supplied(index)) {
      out->finishWriting();
      return py::reinterpret_borrow<py::object>(out->source);
    }
    EinloomResult &result = results[index];
    py::object array = wrapResult(
        ManagedPtr(std::exchange(result.allocated, nullptr)), leader);
    return result.pattern ? collectSparse(result, array) : array;
  }

  py::object collectSparse(EinloomResult &result, py::handle values) {
    static Imported asResult("einloom._sparse.making", "as_result");
    for (const Operand &input : inputs)
      if (input.sparse.handle == result.pattern && input.sparse.isLasting())
        return input.sparse.withValues(values);
    py::list patterns;
    for (const Operand &input : inputs)
      if (input.sparse.handle)
        patterns.append(input.sparse.pythonPattern());
    return asResult.get()(Pattern(std::exchange(result.pattern, nullptr)),
                          values, patterns);
  }

  const Dispatcher &dispatcher;
  const Call &call;
  std::pmr::vector<Operand> inputs;
  std::pmr::vector<Operand> outputs;
  std::pmr::vector<EinloomArgument> arguments;
  std::pmr::vector<EinloomResult> results;
  const Operand *leader = nullptr;
  bool narrow = false;
};

std::shared_ptr<const Variant> Dispatcher::resolve(const Query &query) const {
  py::list operands;
  for (const Operand &operand : query.operands)
    operands.append(describe(operand));
  py::object resultType =
      query.resultType ? py::cast(query.resultType->name) : py::none();
  py::tuple choice = resolver(query.key, operands, resultType, query.narrow);
  return std::make_shared<const Variant>(
      Variant{choice[0].cast<Kernel>(), choice[1], choice[2].cast<int64_t>()});
}

py::object Dispatcher::operator()(const Call &call) {
  std::array<std::byte, kArenaBytes> stack;
  std::pmr::monotonic_buffer_resource arena(stack.data(), stack.size());
  Invocation invocation(*this, call, &arena);
  if (py::object detour = invocation.readOperands())
    return detour;
  Query query = invocation.query();

  std::shared_ptr<const Variant> variant = cache.find(query);
  const bool wasCached = variant != nullptr;
  if (!wasCached)
    variant = resolve(query);
  EinloomStatus status = invocation.run(variant->kernel);
  if (status == EINLOOM_OK) {
    // Only a call that succeeded proves that the kernel fits its class.
    if (!wasCached && !cache.find(query))
      cache.insert(query, variant);
    return invocation.collect();
  }

  runtime::Error error = failure(status, variant->kernel, name);
  if (!wasCached || status != EINLOOM_ERROR_VALUE)
    throw std::move(error);
  // Dynamic sizes let in calls that the kernel then refuses. The resolver
  // raises what it would have for a first call, or knows a better kernel.
  std::shared_ptr<const Variant> cached =
      std::exchange(variant, resolve(query));
  if (variant->kernel.function == cached->kernel.function)
    throw std::move(error);
  status = invocation.run(variant->kernel);
  if (status != EINLOOM_OK)
    throw failure(status, variant->kernel, name);
  return invocation.collect();
}

} // namespace einloom::python
