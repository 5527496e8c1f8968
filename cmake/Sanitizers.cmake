# Instruments the runtime and its tests. `address` is ASan with UBSan, and
# `thread` is TSan. Any finding is fatal.

if(EINLOOM_COMPILER OR EINLOOM_PYTHON)
  message(FATAL_ERROR "EINLOOM_SANITIZE needs -DEINLOOM_COMPILER=OFF -DEINLOOM_PYTHON=OFF.")
endif()

if(EINLOOM_SANITIZE STREQUAL address)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
elseif(EINLOOM_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  # TSan cannot see how an uninstrumented oneTBB orders its tasks. With plain
  # threads behind the same pool, it sees everything and needs no suppressions.
  set(EINLOOM_TBB OFF)
else()
  message(FATAL_ERROR "EINLOOM_SANITIZE is '${EINLOOM_SANITIZE}', expected address or thread.")
endif()

# Optimising instrumented code takes longer than the tests run.
set(CMAKE_BUILD_TYPE None)
add_compile_options(${sanitizers} -fno-sanitize-recover=all -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers} -fuse-ld=lld)

# Adds the coverage that guides libFuzzer.
function(einloom_guide_fuzzer target)
  if(EINLOOM_SANITIZE STREQUAL address)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# Unoptimised, most of a file's time goes into the standard library's headers
# and any others that are given here.
function(einloom_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <chrono> <filesystem>
    <functional> <memory> <mutex> <span> <sstream> <thread> <vector> ${ARGN})
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  einloom_cache_precompiled_header(${target})
endfunction()
