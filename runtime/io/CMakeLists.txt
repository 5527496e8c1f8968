find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
einloom_side_library(io ${sources})
target_link_libraries(einloom_io_objects PRIVATE ZLIB::ZLIB)
