file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(einloom_runtime_objects PRIVATE ${sources})
