find_package(GTest CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(end_to_end|interface)_test.cpp$")
add_executable(einloom-runtime-tests ${sources})
target_link_libraries(einloom-runtime-tests PRIVATE einloom_jit TBB::tbb GTest::gmock_main)
# Optimising GoogleTest's macros takes longer than running them.
target_compile_options(einloom-runtime-tests PRIVATE -O0)
target_compile_definitions(einloom-runtime-tests PRIVATE
  FIXTURE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
# For memory_test.cpp, which counts allocations.
target_link_options(einloom-runtime-tests PRIVATE
  LINKER:--wrap=malloc,--wrap=_Znwm,--wrap=mmap)
add_test(NAME runtime COMMAND einloom-runtime-tests)

foreach(edition 1 2 3)
  add_library(fixture${edition} MODULE fixture.c)
  set_target_properties(fixture${edition} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(fixture${edition} PRIVATE -pedantic-errors)
  target_compile_definitions(fixture${edition} PRIVATE EDITION=${edition})
  target_include_directories(fixture${edition} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  target_link_libraries(fixture${edition} PRIVATE einloom_abi DLPack::DLPack)
  target_link_options(fixture${edition} PRIVATE LINKER:--build-id)
  add_dependencies(einloom-runtime-tests fixture${edition})
endforeach()

if(TARGET einloom-compile)
  target_sources(einloom-runtime-tests PRIVATE end_to_end_test.cpp)
  target_compile_definitions(einloom-runtime-tests PRIVATE
    COMPILER_PATH="$<TARGET_FILE:einloom-compile>")
  add_dependencies(einloom-runtime-tests einloom-compile)
endif()

if(TARGET einloom-compile AND TARGET einloom_io_shared)
  add_executable(einloom-interface-tests interface_test.cpp)
  target_link_libraries(einloom-interface-tests PRIVATE
    einloom_jit_shared einloom_io_shared GTest::gmock_main)
  target_compile_options(einloom-interface-tests PRIVATE -O0)
  set_target_properties(einloom-interface-tests PROPERTIES
    CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
  add_dependencies(einloom-interface-tests einloom-compile)
  add_test(NAME interface COMMAND einloom-interface-tests)
endif()

add_subdirectory(sparse)
