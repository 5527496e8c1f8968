add_subdirectory(runtime)
if(EINLOOM_COMPILER)
  add_subdirectory(dialects)
endif()
