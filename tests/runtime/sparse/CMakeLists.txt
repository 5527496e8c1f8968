target_sources(einloom-runtime-tests PRIVATE
  create_test.cpp derive_test.cpp join_test.cpp oracle.cpp)
