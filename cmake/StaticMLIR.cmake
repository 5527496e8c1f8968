# Finds MLIR 22 and defines `einloom_mlir`, which links it statically.
#
# Debian's imported targets link the shared libLLVM, which users of a wheel do
# not have and which collides with the copies in other frameworks. So the
# archives are named directly, and LLD takes the members that are used.

find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(LLVM_CONFIG)
  foreach(query version includedir libdir bindir)
    string(TOUPPER ${query} name)
    execute_process(COMMAND ${LLVM_CONFIG} --${query}
      OUTPUT_VARIABLE LLVM_${name} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
if(NOT LLVM_VERSION MATCHES "^22\\." OR NOT EXISTS ${LLVM_LIBDIR}/libMLIRIR.a
   OR NOT EXISTS ${LLVM_LIBDIR}/liblldELF.a)
  unset(LLVM_CONFIG CACHE)
  message(FATAL_ERROR
    "The compiler needs LLVM, MLIR and LLD 22 with their static libraries. On "
    "Debian, install lld-22 llvm-22-dev libmlir-22-dev mlir-22-tools "
    "liblld-22-dev libzstd-dev zlib1g-dev. For another installation, pass "
    "-DLLVM_CONFIG=<its llvm-config>. -DEINLOOM_COMPILER=OFF builds the "
    "runtime alone.")
endif()

file(GLOB archives ${LLVM_LIBDIR}/libMLIR*.a ${LLVM_LIBDIR}/libLLVM*.a
  ${LLVM_LIBDIR}/liblldELF.a ${LLVM_LIBDIR}/liblldCommon.a)
find_library(ZLIB_ARCHIVE libz.a REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_package(Threads REQUIRED)

add_library(einloom_mlir INTERFACE)
target_include_directories(einloom_mlir SYSTEM INTERFACE ${LLVM_INCLUDEDIR})
target_link_libraries(einloom_mlir INTERFACE
  ${archives} ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(einloom_mlir INTERFACE
  -B${LLVM_BINDIR} -fuse-ld=lld
  LINKER:--gc-sections,--as-needed,--exclude-libs=ALL,--build-id=fast)

# Runs mlir-tblgen with the remaining arguments on `input`, giving `output` in
# the current build folder.
function(einloom_tablegen output input)
  cmake_path(ABSOLUTE_PATH input)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${output}
    COMMAND ${LLVM_BINDIR}/mlir-tblgen ${ARGN} ${input} -o ${output}
      -d ${output}.d -I ${LLVM_INCLUDEDIR} -I ${PROJECT_SOURCE_DIR}
    DEPENDS ${input} DEPFILE ${output}.d VERBATIM)
endfunction()
