# What generated code, the compiler and the runtime agree on. Headers only.
add_library(einloom_abi INTERFACE)
target_include_directories(einloom_abi INTERFACE ${PROJECT_SOURCE_DIR})

find_package(DLPack 1.3 REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(einloom_headers INTERFACE)
target_include_directories(einloom_headers INTERFACE include)
target_link_libraries(einloom_headers INTERFACE einloom_abi DLPack::DLPack)

add_compile_options(-ffunction-sections -fdata-sections)

# Compiles the sources once, as `<name>_objects`, and makes two libraries of
# them. The project links the static `<name>`, whose C++ it can reach.
# `<name>_shared` exports the C API alone.
function(einloom_library name)
  add_library(${name}_objects OBJECT ${ARGN})
  target_link_libraries(${name}_objects PUBLIC einloom_headers)
  if(EINLOOM_SANITIZE)
    einloom_guide_fuzzer(${name}_objects)
    einloom_precompile(${name}_objects)
  endif()
  add_library(${name} STATIC)
  target_link_libraries(${name} PUBLIC ${name}_objects)

  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${name}_shared SHARED)
  target_link_libraries(${name}_shared PRIVATE ${name}_objects PUBLIC einloom_headers)
  # Workers and deleters outlive calls, so dlclose must leave the code in place.
  target_link_options(${name}_shared PRIVATE
    LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete,-Bsymbolic)
  set_target_properties(${name}_shared PROPERTIES
    OUTPUT_NAME ${name} INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
endfunction()

# A library beside the runtime. Its shared form calls the runtime's C API, and
# has a copy of any other part that it uses.
function(einloom_side_library name)
  einloom_library(einloom_${name} ${ARGN})
  target_link_libraries(einloom_${name} PUBLIC einloom_runtime)
  target_link_libraries(einloom_${name}_shared
    PUBLIC einloom_runtime_shared PRIVATE einloom_runtime)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS
  call/*.cpp executor/*.cpp memory/*.cpp module/*.cpp support/*.cpp tensor/*.cpp)
einloom_library(einloom_runtime c_api.cpp ${sources})
set_source_files_properties(c_api.cpp PROPERTIES
  COMPILE_DEFINITIONS EINLOOM_VERSION="${PROJECT_VERSION}")
target_include_directories(einloom_runtime_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(einloom_runtime_objects PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(EINLOOM_TBB)
  find_package(TBB 2021 CONFIG REQUIRED)
  target_link_libraries(einloom_runtime_objects PRIVATE TBB::tbb)
else()
  set_source_files_properties(executor/workers.cpp PROPERTIES
    COMPILE_DEFINITIONS EINLOOM_WITHOUT_TBB)
endif()

add_subdirectory(sparse)
if(EINLOOM_IO)
  add_subdirectory(io)
endif()

# The client of the compiler and of the disk cache.
if(EINLOOM_COMPILER OR EINLOOM_PYTHON OR EINLOOM_TESTS)
  file(GLOB sources CONFIGURE_DEPENDS jit/*.cpp)
  einloom_side_library(jit ${sources})
  file(RELATIVE_PATH compiler
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR}/einloom-compile)
  set_source_files_properties(jit/c_api.cpp PROPERTIES
    COMPILE_DEFINITIONS EINLOOM_COMPILER_PATH="${compiler}")
endif()
