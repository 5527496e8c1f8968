include(StaticMLIR)

# A static library of the compiler. Its time goes into LLVM, which is already
# optimised, so it is built at -O1 to keep the build short.
function(einloom_compiler_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O1 -ffunction-sections)
  target_link_libraries(${name} PUBLIC einloom_abi einloom_mlir)
endfunction()

add_subdirectory(Builders)
