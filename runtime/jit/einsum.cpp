#include "runtime/jit/einsum.h"

#include "einloom/sparse.h"
#include "runtime/abi/element_types.h"
#include "runtime/tensor/view.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <pthread.h>

namespace einloom::jit {
namespace {

using runtime::concat;
using runtime::fail;
using runtime::Label;

// Far more than a program spells out. One that generates its equations starts
// afresh at this many, and finds them on disk.
constexpr size_t kMaxKernels = 1024;

const abi::ElementType &elementType(DLDataType type, const Label &label) {
  const abi::ElementType *known = abi::findElementType(type.code, type.bits);
  if (!known || type.lanes != 1)
    fail(EINLOOM_ERROR_TYPE, label, " has type ", runtime::describe(type),
         ", which Einloom lacks");
  return *known;
}

std::string encodingOf(const EinloomPatternParts &parts) {
  constexpr std::array kKinds{"dense", "compressed", "compressed(nonunique)",
                              "singleton(nonunique, soa)"};
  std::string dimensions, levels;
  for (int32_t d = 0; d < parts.rank; ++d)
    dimensions += concat(d ? ", d" : "d", d);
  std::span all(parts.format.levels, parts.format.level_count);
  for (const EinloomLevel &level : all) {
    levels += concat(levels.empty() ? "d" : ", d", level.dimension);
    if (level.modulus != 0)
      levels += concat(" mod ", level.modulus);
    else if (all.size() > static_cast<size_t>(parts.rank) && level.divisor > 1)
      levels += concat(" floordiv ", level.divisor);
    bool endsCoo =
        level.kind == EINLOOM_LEVEL_SINGLETON && &level == &all.back();
    levels += concat(" : ", endsCoo ? "singleton(soa)" : kKinds[level.kind]);
  }
  int bits = parts.format.index_bits;
  return concat(", #sparse_tensor.encoding<{map = (", dimensions, ") -> (",
                levels, "), posWidth = ", bits, ", crdWidth = ", bits, "}>");
}

struct OperandType {
  OperandType(const EinloomArgument &operand, const Label &label) {
    if (!operand.tensor)
      fail(EINLOOM_ERROR_VALUE, label, " is null, expected a tensor");
    const DLTensor &tensor = *operand.tensor;
    runtime::checkReadable(tensor, label);
    element = &elementType(tensor.dtype, label);
    if (operand.pattern) {
      const EinloomPatternParts &parts =
          *einloom_pattern_parts(operand.pattern);
      shape.assign(parts.shape, parts.shape + parts.rank);
      encoding = encodingOf(parts);
    } else {
      shape.assign(tensor.shape, tensor.shape + tensor.ndim);
    }
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
      fail(EINLOOM_ERROR_VALUE, label, " has a negative size");
  }

  // A line of what `einloom-compile --einsum` reads.
  std::string line() const {
    std::string text = "\ntensor<";
    for (int64_t size : shape)
      text += size == EINLOOM_DYNAMIC ? "?x" : std::to_string(size) + 'x';
    return text.append(element->mlir)
        .append(encoding)
        .append("> ")
        .append(element->name);
  }

  // A size of 1 broadcasts, so it never shares a kernel with another.
  OperandType mostGeneral() const {
    OperandType general = *this;
    std::ranges::replace_if(
        general.shape, [](int64_t size) { return size != 1; }, EINLOOM_DYNAMIC);
    return general;
  }

  // Makes the sizes dynamic that `other` contradicts. False if there are none.
  bool admit(const OperandType &other) {
    bool changed = false;
    for (size_t d = 0; d < shape.size(); ++d)
      if (shape[d] != other.shape[d])
        changed |= std::exchange(shape[d], EINLOOM_DYNAMIC) != EINLOOM_DYNAMIC;
    return changed;
  }

  const abi::ElementType *element;
  std::vector<int64_t> shape;
  std::string encoding;
};

struct Kernel {
  std::vector<OperandType> types;
  std::shared_ptr<EinloomModule> module;
};

// By the source of their most general form. The lock is not held to compile.
class Kernels {
public:
  // Never destroyed, since a thread may still use it while the process exits.
  static Kernels &instance() {
    // Unlike the guard of a static, this survives a fork while it is held.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      kernels = new Kernels;
      auto unlock = [] { kernels->mutex.unlock(); };
      pthread_atfork([] { kernels->mutex.lock(); }, unlock, unlock);
    });
    return *kernels;
  }

  Kernel find(const std::string &key) {
    std::scoped_lock lock(mutex);
    auto found = known.find(key);
    return found == known.end() ? Kernel{} : found->second;
  }

  // What is dropped is unloaded outside the lock, since that takes others.
  void store(const std::string &key, Kernel kernel) {
    std::map<std::string, Kernel> dropped;
    std::scoped_lock lock(mutex);
    if (known.size() == kMaxKernels)
      known.swap(dropped);
    std::swap(known[key], kernel);
  }

private:
  static inline Kernels *kernels = nullptr;

  std::mutex mutex;
  std::map<std::string, Kernel> known;
};

} // namespace

std::shared_ptr<EinloomModule>
einsumModule(const std::string &compiler, std::string_view equation,
             std::span<const EinloomArgument> operands,
             const DLDataType *dtype) {
  std::string source(equation);
  std::ranges::replace_if(
      source, [](unsigned char c) { return std::isspace(c); }, ' ');
  source += '\n';
  if (dtype)
    source += elementType(*dtype, {"einsum", "the result"}).name;

  std::vector<OperandType> types;
  std::string key = source;
  for (const EinloomArgument &operand : operands) {
    Label label{"einsum", "operand", std::ssize(types)};
    key += types.emplace_back(operand, label).mostGeneral().line();
  }

  Kernel kernel = Kernels::instance().find(key);
  if (kernel.module) {
    bool changed = false;
    for (size_t i = 0; i < types.size(); ++i)
      changed |= kernel.types[i].admit(types[i]);
    if (!changed)
      return kernel.module;
  } else {
    kernel.types = std::move(types);
  }
  for (const OperandType &type : kernel.types)
    source += type.line();
  kernel.module = compile(Settings::fromEnvironment(compiler),
                          {.source = source, .options = {"--einsum"}});
  Kernels::instance().store(key, kernel);
  return kernel.module;
}

} // namespace einloom::jit
