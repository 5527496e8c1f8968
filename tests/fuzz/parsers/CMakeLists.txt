# A libFuzzer program for each parser, for a build with EINLOOM_SANITIZE=address.
# Other builds only record how they would be compiled, which clang-tidy needs.
find_program(FUZZ_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(NOT FUZZ_LLVM_CONFIG OR NOT TARGET einloom_io)
  return()
endif()
foreach(folder includedir libdir)
  execute_process(COMMAND ${FUZZ_LLVM_CONFIG} --${folder}
    OUTPUT_VARIABLE llvm_${folder} OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
include_directories(SYSTEM ${llvm_includedir})

add_library(einloom_fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_link_libraries(einloom_fuzz_entry PRIVATE einloom_headers)

add_custom_target(fuzzers)
function(einloom_fuzzer name source)
  set(fuzzer einloom-fuzz-${name})
  add_executable(${fuzzer} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${fuzzer} PRIVATE einloom_fuzz_entry einloom_io einloom_jit)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
  add_dependencies(fuzzers ${fuzzer})
endfunction()

foreach(name einsum module sparse)
  einloom_fuzzer(${name} ${name}.cpp)
endforeach()
foreach(name mtx tns)
  einloom_fuzzer(${name} text.cpp)
  target_compile_definitions(einloom-fuzz-${name} PRIVATE SUFFIX=".${name}")
endforeach()
if(NOT EINLOOM_SANITIZE STREQUAL address)
  return()
endif()

# The compiler's parser needs only the lowest of LLVM's libraries.
add_library(einloom_fuzzed_equation OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/dialects/Builders/Equation.cpp)
target_link_libraries(einloom_fuzzed_equation PUBLIC
  einloom_abi ${llvm_libdir}/libLLVMSupport.a ${llvm_libdir}/libLLVMDemangle.a)
einloom_guide_fuzzer(einloom_fuzzed_equation)
target_link_libraries(einloom-fuzz-einsum PRIVATE einloom_fuzzed_equation)

# With tiny buffers. The linker takes these in place of the library's.
set(io ${PROJECT_SOURCE_DIR}/runtime/io)
add_library(einloom_fuzzed_io OBJECT EXCLUDE_FROM_ALL
  ${io}/entries.cpp ${io}/gzip.cpp ${io}/text.cpp)
target_compile_definitions(einloom_fuzzed_io PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
target_link_libraries(einloom_fuzzed_io PRIVATE einloom_headers)
einloom_guide_fuzzer(einloom_fuzzed_io)
foreach(name mtx tns)
  target_link_libraries(einloom-fuzz-${name} PRIVATE einloom_fuzzed_io)
endforeach()
