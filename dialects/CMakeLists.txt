include(StaticMLIR)

# A static library of the compiler. Its time goes into LLVM, which is already
# optimised, so it is built at -O1 to keep the build short.
function(einloom_compiler_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O1 -ffunction-sections)
  target_link_libraries(${name} PUBLIC einloom_abi einloom_mlir)
endfunction()

add_subdirectory(Loom)
add_subdirectory(Builders)

einloom_tablegen(Transforms/Passes.h.inc Transforms/Passes.td
  -gen-pass-decls -name Loom)
einloom_tablegen(Derivatives/Passes.h.inc Derivatives/Passes.td
  -gen-pass-decls -name Derivative)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Transforms
  ${CMAKE_CURRENT_BINARY_DIR}/Derivatives)

# Everything from linalg to a module file. It is one target so that its files
# share one precompiled header.
file(GLOB sources CONFIGURE_DEPENDS
  Codegen/*.cpp Derivatives/*.cpp Emit/*.cpp Sparse/*.cpp Support/*.cpp
  Target/*.cpp Transforms/*.cpp)
einloom_compiler_library(einloom_compiler ${sources}
  Derivatives/Passes.h.inc Transforms/Passes.h.inc)
target_link_libraries(einloom_compiler PUBLIC einloom_builders einloom_loom)
target_precompile_headers(einloom_compiler PRIVATE Support/Upstream.h)
target_compile_options(einloom_compiler PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

foreach(tool einloom-compile einloom-opt)
  add_executable(${tool} tools/${tool}.cpp)
  target_compile_options(${tool} PRIVATE -O1)
  target_link_libraries(${tool} PRIVATE einloom_compiler)
  # At a fixed address it starts sooner: there is nothing to relocate.
  target_link_options(${tool} PRIVATE -no-pie)
endforeach()
target_sources(einloom-compile PRIVATE tools/UnusedBackends.cpp)
