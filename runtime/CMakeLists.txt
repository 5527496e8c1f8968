# What generated code, the compiler and the runtime agree on. Headers only.
add_library(einloom_abi INTERFACE)
target_include_directories(einloom_abi INTERFACE ${PROJECT_SOURCE_DIR})

find_package(DLPack 1.3 REQUIRED)

add_library(einloom_runtime INTERFACE)
target_include_directories(einloom_runtime INTERFACE include)
target_link_libraries(einloom_runtime INTERFACE einloom_abi DLPack::DLPack)
add_library(einloom_jit INTERFACE)
target_link_libraries(einloom_jit INTERFACE einloom_runtime)
