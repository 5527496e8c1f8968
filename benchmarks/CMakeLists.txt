find_package(Threads REQUIRED)

add_executable(einloom-limits limits.cpp)
target_compile_options(einloom-limits PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(einloom-limits PRIVATE Threads::Threads)

add_executable(einloom-call call.cpp)
target_link_libraries(einloom-call PRIVATE einloom_jit_shared)
