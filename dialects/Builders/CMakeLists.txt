file(GLOB sources CONFIGURE_DEPENDS *.cpp)
einloom_compiler_library(einloom_builders ${sources})
target_link_libraries(einloom_builders PUBLIC DLPack::DLPack einloom_loom)
