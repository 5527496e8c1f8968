# What generated code, the compiler and the runtime agree on. Headers only.
add_library(einloom_abi INTERFACE)
target_include_directories(einloom_abi INTERFACE ${PROJECT_SOURCE_DIR})

find_package(DLPack 1.3 REQUIRED)
find_package(TBB 2021 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(einloom_runtime STATIC
  c_api.cpp
  call/call.cpp
  call/operands.cpp
  call/results.cpp
  executor/execution.cpp
  executor/parallel_for.cpp
  executor/pool.cpp
  executor/threads.cpp
  memory/block.cpp
  memory/scratch.cpp
  memory/temporaries.cpp
  module/cpu.cpp
  module/module.cpp
  module/reader.cpp
  module/shared_object.cpp
  support/error.cpp
  support/file.cpp
  support/hash.cpp
  tensor/copy.cpp
  tensor/describe.cpp
  tensor/owned_tensor.cpp
  tensor/view.cpp)
target_include_directories(einloom_runtime PUBLIC include)
target_include_directories(einloom_runtime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(einloom_runtime
  PUBLIC einloom_abi DLPack::DLPack
  PRIVATE TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})

# The client of the compiler and of the disk cache.
add_library(einloom_jit STATIC
  jit/build_id.cpp
  jit/disk_cache.cpp
  jit/jit.cpp
  jit/process.cpp
  jit/settings.cpp)
target_link_libraries(einloom_jit PUBLIC einloom_runtime)
