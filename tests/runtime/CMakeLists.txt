find_package(GTest CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

set(EINLOOM_TEST_COMPILER "" CACHE FILEPATH
  "An einloom-compile from another build, for the tests of one that has none")
set(compiler ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/einloom-compile)
if(EINLOOM_TEST_COMPILER AND NOT TARGET einloom-compile)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${EINLOOM_TEST_COMPILER} ${compiler} SYMBOLIC)
  add_custom_target(einloom-compile)
endif()

function(einloom_suite name)
  set(suite einloom-${name}-tests)
  add_executable(${suite} ${ARGN} sanitizer_options.cpp)
  target_link_libraries(${suite} PRIVATE GTest::gmock_main)
  # Optimising GoogleTest's macros takes longer than running them.
  target_compile_options(${suite} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${suite})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(end_to_end|interface|sanitizer)_test.cpp$")
einloom_suite(runtime ${sources})
target_link_libraries(einloom-runtime-tests PRIVATE einloom_jit TBB::tbb)
target_compile_definitions(einloom-runtime-tests PRIVATE
  FIXTURE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
# For memory_test.cpp, which counts allocations.
target_link_options(einloom-runtime-tests PRIVATE
  LINKER:--wrap=malloc,--wrap=_Znwm,--wrap=mmap)
if(EINLOOM_SANITIZE)
  target_sources(einloom-runtime-tests PRIVATE sanitizer_test.cpp)
  einloom_precompile(einloom-runtime-tests <gmock/gmock.h>)
endif()

foreach(edition 1 2 3)
  add_library(fixture${edition} MODULE fixture.c)
  set_target_properties(fixture${edition} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # It stands for generated code, which is not instrumented.
  target_compile_options(fixture${edition} PRIVATE -pedantic-errors -fno-sanitize=all)
  target_compile_definitions(fixture${edition} PRIVATE EDITION=${edition})
  target_include_directories(fixture${edition} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  target_link_libraries(fixture${edition} PRIVATE einloom_abi DLPack::DLPack)
  target_link_options(fixture${edition} PRIVATE LINKER:--build-id)
  add_dependencies(einloom-runtime-tests fixture${edition})
endforeach()

if(TARGET einloom-compile)
  target_sources(einloom-runtime-tests PRIVATE end_to_end_test.cpp)
  target_compile_definitions(einloom-runtime-tests PRIVATE COMPILER_PATH="${compiler}")
  add_dependencies(einloom-runtime-tests einloom-compile)
endif()

if(TARGET einloom-compile AND TARGET einloom_io_shared)
  einloom_suite(interface interface_test.cpp)
  target_link_libraries(einloom-interface-tests PRIVATE einloom_jit_shared einloom_io_shared)
  set_target_properties(einloom-interface-tests PROPERTIES
    CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
  add_dependencies(einloom-interface-tests einloom-compile)
endif()

add_subdirectory(sparse)
