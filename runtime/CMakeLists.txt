# What generated code, the compiler and the runtime agree on. Headers only.
add_library(einloom_abi INTERFACE)
target_include_directories(einloom_abi INTERFACE ${PROJECT_SOURCE_DIR})
