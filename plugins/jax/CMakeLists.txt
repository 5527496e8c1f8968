# The XLA FFI handlers. They reach the runtime through the extension's copy, and
# XLA through the table that it passes, so they link to neither.
execute_process(COMMAND ${Python_EXECUTABLE} -c
  "import importlib.util as u; print(*u.find_spec('jaxlib').submodule_search_locations)"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS ${jaxlib}/include/xla/ffi/api/ffi.h)
  message(FATAL_ERROR
    "The JAX plugin is built with the headers of jaxlib, which "
    "${Python_EXECUTABLE} does not have. Install it with pip.")
endif()
add_library(XLA::FFI INTERFACE IMPORTED)
einloom_link_headers(XLA::FFI ${jaxlib}/include)

Python_add_library(_xla MODULE WITH_SOABI binding.cpp handlers.cpp)
target_include_directories(_xla PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(_xla PRIVATE DLPack::DLPack XLA::FFI pybind11::headers)
set_target_properties(_xla PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS _xla DESTINATION einloom COMPONENT python)
