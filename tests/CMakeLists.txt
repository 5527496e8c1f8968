add_subdirectory(runtime)
if(EINLOOM_COMPILER AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/dialects/CMakeLists.txt)
  add_subdirectory(dialects)
endif()
