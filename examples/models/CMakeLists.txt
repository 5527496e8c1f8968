# cmake -S examples/models -B build/embed -Deinloom_DIR="$(einloom config --cmake-dir)"
cmake_minimum_required(VERSION 3.25)
project(embed CXX)

find_package(einloom CONFIG REQUIRED)
add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE einloom::runtime)
