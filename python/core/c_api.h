// The extension's copy of the runtime, for the native code of plugins. Going
// through it, they share its modules, its threads and its error messages.
//
//   auto *api = static_cast<const EinloomApi *>(
//       PyCapsule_Import(kEinloomApiName, 0));
//   api->einloom_call(...);
#ifndef EINLOOM_PYTHON_CORE_C_API_H
#define EINLOOM_PYTHON_CORE_C_API_H

#include <einloom/sparse.h>

inline constexpr const char *kEinloomApiName = "einloom._core.C_API";

// Only the extension constructs one, since that links to the functions.
struct EinloomApi {
#define EINLOOM_MEMBER(name) decltype(&::name) const name = &::name
  // NOLINTBEGIN(readability-identifier-naming): these are the C names.
  EINLOOM_MEMBER(einloom_last_error);
  EINLOOM_MEMBER(einloom_module_load);
  EINLOOM_MEMBER(einloom_module_load_memory);
  EINLOOM_MEMBER(einloom_module_free);
  EINLOOM_MEMBER(einloom_module_find);
  EINLOOM_MEMBER(einloom_function_signature);
  EINLOOM_MEMBER(einloom_call);
  EINLOOM_MEMBER(einloom_result_shapes);
  EINLOOM_MEMBER(einloom_lend);
  EINLOOM_MEMBER(einloom_set_num_threads);
  EINLOOM_MEMBER(einloom_get_num_threads);
  EINLOOM_MEMBER(einloom_pattern_parts);
  EINLOOM_MEMBER(einloom_pattern_entry_count);
  EINLOOM_MEMBER(einloom_pattern_retain);
  EINLOOM_MEMBER(einloom_pattern_release);
  EINLOOM_MEMBER(einloom_sparse_create);
  EINLOOM_MEMBER(einloom_sparse_from_coo);
  EINLOOM_MEMBER(einloom_sparse_convert);
  // NOLINTEND(readability-identifier-naming)
#undef EINLOOM_MEMBER
};

#endif
