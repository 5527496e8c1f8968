target_sources(einloom-runtime-tests PRIVATE
  create_test.cpp derive_test.cpp join_test.cpp oracle.cpp reuse_test.cpp)

if(TARGET einloom_io)
  target_sources(einloom-runtime-tests PRIVATE file_test.cpp)
  target_link_libraries(einloom-runtime-tests PRIVATE einloom_io)
endif()
