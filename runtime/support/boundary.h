// What every function of the C API does: it checks its pointers, and turns
// exceptions into a status and a message.
#ifndef EINLOOM_RUNTIME_SUPPORT_BOUNDARY_H
#define EINLOOM_RUNTIME_SUPPORT_BOUNDARY_H

#include "runtime/support/error.h"

#include <span>

namespace einloom::runtime {

template <typename Action>
EinloomStatus guard(Action action) noexcept {
  try {
    action();
    return EINLOOM_OK;
  } catch (...) {
    return reportCurrentException();
  }
}

template <typename T>
T *required(T *pointer, const char *name) {
  if (!pointer)
    fail(EINLOOM_ERROR_VALUE, "the parameter `", name, "` is null");
  return pointer;
}

template <typename T>
std::span<T> required(T *array, size_t count, const char *name) {
  return {count ? required(array, name) : array, count};
}

} // namespace einloom::runtime

#endif
