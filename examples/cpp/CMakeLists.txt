# python save_module.py walk.loom
# cmake -S . -B build -Deinloom_DIR="$(einloom config --cmake-dir)"
# cmake --build build
# build/walk walk.loom graph.mtx 0 3
cmake_minimum_required(VERSION 3.16)
project(einloom_cpp_example LANGUAGES CXX)

find_package(einloom CONFIG REQUIRED COMPONENTS io)

add_executable(walk walk.cpp)
target_link_libraries(walk PRIVATE einloom::runtime einloom::io)

# An installation of the runtime alone cannot compile.
if(TARGET einloom::jit)
  add_executable(compile compile.cpp)
  target_link_libraries(compile PRIVATE einloom::jit)
endif()

find_package(TBB CONFIG QUIET)
find_package(OpenMP QUIET)
if(TARGET einloom::jit AND TBB_FOUND AND OpenMP_FOUND)
  add_executable(lend lend.cpp)
  target_link_libraries(lend PRIVATE einloom::jit TBB::tbb OpenMP::OpenMP_CXX)
endif()
