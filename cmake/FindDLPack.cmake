# Finds the DLPack header and defines `DLPack::DLPack`.
#
# In order, it tries DLPack_INCLUDE_DIR or DLPack_ROOT, the copy in the Python
# package apache-tvm-ffi, and the system's prefixes. Older headers, such as
# Debian 12's, are passed over.

function(_dlpack_read_version result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h lines
    REGEX "^#define DLPACK_(MAJOR|MINOR)_VERSION ")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers . version)
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

function(_dlpack_is_recent result folder)
  _dlpack_read_version(version ${folder})
  if(NOT version OR version VERSION_LESS DLPack_FIND_VERSION)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# A build folder can outlive the Python environment that it was made in.
if(NOT EXISTS "${DLPack_INCLUDE_DIR}/dlpack/dlpack.h")
  unset(DLPack_INCLUDE_DIR CACHE)
  find_program(_dlpack_python NAMES ${Python_EXECUTABLE} python3
    HINTS ${PROJECT_SOURCE_DIR}/.venv/bin NO_CACHE)
  if(_dlpack_python)
    # Importing the package would import PyTorch, so it is only located.
    execute_process(COMMAND ${_dlpack_python} -c
      "import importlib.util as u; print(*u.find_spec('tvm_ffi').submodule_search_locations)"
      OUTPUT_VARIABLE _dlpack_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  find_path(DLPack_INCLUDE_DIR dlpack/dlpack.h
    HINTS ${_dlpack_package} ENV CONDA_PREFIX PATH_SUFFIXES include
    VALIDATOR _dlpack_is_recent)
endif()
if(DLPack_INCLUDE_DIR)
  _dlpack_read_version(DLPack_VERSION ${DLPack_INCLUDE_DIR})
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(DLPack
  REQUIRED_VARS DLPack_INCLUDE_DIR DLPack_VERSION VERSION_VAR DLPack_VERSION
  REASON_FAILURE_MESSAGE
  "Install `dlpack` from conda-forge or `apache-tvm-ffi` from PyPI, or pass -DDLPack_INCLUDE_DIR=<the folder that holds dlpack/dlpack.h>.")

if(DLPack_FOUND AND NOT TARGET DLPack::DLPack)
  # The header gets a folder to itself, which hides its neighbours and keeps
  # command lines, and so ccache's entries, the same wherever it was found.
  configure_file(${DLPack_INCLUDE_DIR}/dlpack/dlpack.h
    ${PROJECT_BINARY_DIR}/dlpack/include/dlpack/dlpack.h COPYONLY)
  add_library(DLPack::DLPack INTERFACE IMPORTED GLOBAL)
  target_include_directories(DLPack::DLPack
    INTERFACE ${PROJECT_BINARY_DIR}/dlpack/include)
endif()
