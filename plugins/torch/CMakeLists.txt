# It reaches the runtime through the extension's copy, so it links to none.
Python_add_library(_torch_pool MODULE WITH_SOABI pool.cpp)
target_include_directories(_torch_pool PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(_torch_pool PRIVATE DLPack::DLPack ${CMAKE_DL_LIBS})
set_target_properties(_torch_pool PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS _torch_pool DESTINATION einloom COMPONENT python)
