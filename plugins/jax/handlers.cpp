// The typed XLA FFI handlers, which serve every kernel. They never enter
// Python. A kernel runs on Einloom's own threads, because waiting for XLA's
// pool from inside it can deadlock.

#include "plugins/jax/binding.h"

#include "xla/ffi/api/ffi.h"

#include <deque>
#include <memory_resource>

namespace ffi = ::xla::ffi;

namespace einloom::xla {
namespace {

// The stack holds the bookkeeping for about twenty operands.
constexpr size_t kArenaBytes = 4096;

// Python passes a 4-bit integer as a byte.
constexpr uint64_t kPadded = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;

// An executable has one for each of its calls, until its last run has ended.
struct State {
  static inline ffi::TypeId id = {};
  std::shared_ptr<const Binding> binding;
};

ffi::Error failure(const Binding &binding, EinloomStatus status) {
  ffi::ErrorCode code = ffi::ErrorCode::kInvalidArgument;
  if (status == EINLOOM_ERROR_INDEX)
    code = ffi::ErrorCode::kOutOfRange;
  else if (status == EINLOOM_ERROR_MEMORY)
    code = ffi::ErrorCode::kResourceExhausted;
  else if (status >= EINLOOM_ERROR_OS)
    code = ffi::ErrorCode::kInternal;
  std::string_view message = binding.api->einloom_last_error();
  if (binding.function) {
    std::string own =
        binding.api->einloom_function_signature(binding.function)->name;
    if (message.starts_with(own + ": "))
      message.remove_prefix(own.size() + 2);
  }
  return {code, binding.name + ": " + std::string(message)};
}

DLTensor viewOf(const ffi::AnyBuffer &buffer, DLDataType dtype) {
  return {.data = buffer.untyped_data(),
          .device = {kDLCPU, 0},
          .ndim = static_cast<int32_t>(buffer.dimensions().size()),
          .dtype = dtype,
          .shape = const_cast<int64_t *>(buffer.dimensions().begin()),
          .strides = nullptr,
          .byte_offset = 0};
}

DLTensor viewOfIntegers(const ffi::AnyBuffer &buffer) {
  ffi::DataType type = buffer.element_type();
  bool isSigned = type == ffi::S8 || type == ffi::S16 || type == ffi::S32 ||
                  type == ffi::S64;
  return viewOf(buffer, {static_cast<uint8_t>(isSigned ? kDLInt : kDLUInt),
                         static_cast<uint8_t>(8 * ffi::ByteWidth(type)), 1});
}

using OwnedPattern =
    std::unique_ptr<const EinloomPattern, void (*)(const EinloomPattern *)>;

// Hands out the buffers of a call in their order.
class Buffers {
public:
  Buffers(const Binding &binding, ffi::RemainingArgs buffers)
      : api(*binding.api), buffers(buffers) {}

  ffi::AnyBuffer next() { return *buffers.get<ffi::AnyBuffer>(taken++); }

  // Checks the next arrays, and sorts them in a copy if they need it.
  EinloomStatus nextPattern(const Indexed &source, OwnedPattern &pattern,
                            int64_t *destinations = nullptr) {
    std::deque<DLTensor> views;
    auto take = [&] { return &views.emplace_back(viewOfIntegers(next())); };
    std::vector<EinloomLevelArrays> arrays(source.levels.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      int64_t kind = source.levels[i].kind;
      if (kind != EINLOOM_LEVEL_DENSE && kind != EINLOOM_LEVEL_SINGLETON)
        arrays[i].positions = take();
      if (kind != EINLOOM_LEVEL_DENSE)
        arrays[i].coordinates = take();
    }
    EinloomPatternParts parts{static_cast<int32_t>(source.shape.size()),
                              source.shape.data(),
                              {nullptr, source.indexBits,
                               static_cast<int32_t>(arrays.size()),
                               source.levels.data()},
                              arrays.data()};
    EinloomSparseOptions options{EINLOOM_SPARSE_BORROW_INDICES |
                                     EINLOOM_SPARSE_PADDED,
                                 nullptr, nullptr, destinations};
    EinloomSparse made{};
    EinloomStatus status =
        api.einloom_sparse_create(&parts, nullptr, &options, &made);
    pattern = {made.pattern, api.einloom_pattern_release};
    return status;
  }

private:
  const EinloomApi &api;
  ffi::RemainingArgs buffers;
  size_t taken = 0;
};

// The runtime wants values with each pattern. Programs never read these, so
// their pages are never touched.
struct Placeholder {
  OwnedPattern owned{nullptr, nullptr};
  int64_t count = 0;
  std::unique_ptr<std::byte[]> memory;

  DLTensor valuesFor(int64_t entries, DLDataType dtype) {
    count = entries;
    memory = std::make_unique_for_overwrite<std::byte[]>(
        count * ((dtype.bits + 7) / 8));
    return {memory.get(), {kDLCPU, 0}, 1, dtype, &count, nullptr, 0};
  }
};

ffi::Error call(State *state, ffi::RemainingArgs inputs,
                ffi::RemainingRets outputs) {
  const Binding &binding = *state->binding;
  const EinloomApi &api = *binding.api;
  const EinloomSignature &signature =
      *api.einloom_function_signature(binding.function);
  std::array<std::byte, kArenaBytes> stack;
  std::pmr::monotonic_buffer_resource arena(stack.data(), stack.size());
  size_t count = binding.arguments.size();
  std::pmr::vector<DLTensor> views(count + outputs.size(), &arena);
  std::pmr::vector<Placeholder> placeholders(count, &arena);
  std::pmr::vector<EinloomArgument> arguments(count, &arena);
  std::pmr::vector<EinloomResult> results(outputs.size(), &arena);

  Buffers buffers(binding, inputs);
  for (size_t i = 0; i < count; ++i) {
    const Source &source = binding.arguments[i];
    const EinloomPattern *pattern = nullptr;
    if (const auto *fixed = std::get_if<Fixed>(&source)) {
      pattern = fixed->pattern;
    } else if (const auto *indexed = std::get_if<Indexed>(&source)) {
      if (EinloomStatus status =
              buffers.nextPattern(*indexed, placeholders[i].owned))
        return failure(binding, status);
      pattern = placeholders[i].owned.get();
    }
    DLDataType dtype = signature.arguments[i].dtype;
    views[i] = pattern ? placeholders[i].valuesFor(
                             api.einloom_pattern_entry_count(pattern), dtype)
                       : viewOf(buffers.next(), dtype);
    arguments[i] = {&views[i], dtype.bits < 8 ? kPadded : 0, pattern, 0};
  }
  for (size_t i = 0; i < results.size(); ++i) {
    DLDataType dtype = signature.results[i].dtype;
    views[count + i] = viewOf(**outputs.get<ffi::AnyBuffer>(i), dtype);
    results[i].supplied = &views[count + i];
    results[i].flags = dtype.bits < 8 ? kPadded : 0;
  }
  EinloomStatus status =
      api.einloom_call(binding.function, arguments.data(), count,
                       results.data(), results.size());
  return status ? failure(binding, status) : ffi::Error::Success();
}

// For each given entry, its place in the sorted pattern. Padding goes to the
// place after the last given entry.
ffi::Error order(State *state, ffi::RemainingArgs inputs,
                 ffi::Result<ffi::BufferR1<ffi::S32>> places) {
  const Binding &binding = *state->binding;
  std::vector<int64_t> destinations(places->element_count(), -1);
  OwnedPattern pattern(nullptr, nullptr);
  if (EinloomStatus status =
          Buffers(binding, inputs)
              .nextPattern(std::get<Indexed>(binding.arguments[0]), pattern,
                           destinations.data()))
    return failure(binding, status);
  std::ranges::transform(destinations, places->typed_data(),
                         [&](int64_t place) {
                           return static_cast<int32_t>(
                               place < 0 ? std::ssize(destinations) : place);
                         });
  return ffi::Error::Success();
}

ffi::ErrorOr<std::unique_ptr<State>> instantiate(std::string_view key) {
  std::shared_ptr<const Binding> binding = findBinding(key);
  if (!binding)
    return ffi::Unexpected(ffi::Error(ffi::ErrorCode::kNotFound,
                                      "the Einloom kernel " + std::string(key) +
                                          " is not defined in this process: "
                                          "trace the function that calls it"));
  return std::make_unique<State>(std::move(binding));
}

// No exception may pass through XLA.
template <auto Handler, typename... Args>
ffi::Error guarded(Args... args) {
  try {
    return Handler(args...);
  } catch (const std::bad_alloc &) {
    return {ffi::ErrorCode::kResourceExhausted, "Einloom is out of memory"};
  }
}

XLA_FFI_DEFINE_HANDLER(
    kInstantiate, instantiate,
    ffi::Ffi::BindInstantiate().Attr<std::string_view>("key"));

XLA_FFI_DEFINE_HANDLER(
    kCall,
    [](State *state, ffi::Dictionary, auto inputs, auto outputs) {
      return guarded<call>(state, inputs, outputs);
    },
    ffi::Ffi::Bind()
        .Ctx<ffi::State<State>>()
        .Attrs()
        .RemainingArgs()
        .RemainingRets());

XLA_FFI_DEFINE_HANDLER(
    kOrder,
    [](State *state, ffi::Dictionary, auto inputs, auto places) {
      return guarded<order>(state, inputs, places);
    },
    ffi::Ffi::Bind()
        .Ctx<ffi::State<State>>()
        .Attrs()
        .RemainingArgs()
        .Ret<ffi::BufferR1<ffi::S32>>());

} // namespace

Handlers handlers() {
  static XLA_FFI_TypeInfo info = ffi::MakeTypeInfo<State>();
  return {reinterpret_cast<void *>(kInstantiate),
          reinterpret_cast<void *>(kCall), reinterpret_cast<void *>(kOrder),
          &State::id, &info};
}

} // namespace einloom::xla
