# python ../cpp/save_module.py walk.loom
# cmake -S . -B build -Deinloom_DIR="$(einloom config --cmake-dir)"
# cmake --build build
# build/walk walk.loom 2
cmake_minimum_required(VERSION 3.16)
project(einloom_c_example LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
find_package(einloom CONFIG REQUIRED)

add_executable(walk walk.c)
target_link_libraries(walk PRIVATE einloom::runtime)

if(TARGET einloom::runtime_static)
  add_executable(walk-static walk.c)
  target_link_libraries(walk-static PRIVATE einloom::runtime_static)
endif()
