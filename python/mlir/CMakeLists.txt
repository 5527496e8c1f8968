set(package ${PROJECT_BINARY_DIR}/python/einloom)

Python_add_library(_mlir MODULE WITH_SOABI Extension.cpp)
target_link_libraries(_mlir PRIVATE einloom_builders pybind11::headers)
target_compile_options(_mlir PRIVATE -O1 -ffunction-sections)
# Other frameworks in the process carry their own LLVM.
target_link_options(_mlir PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_mlir PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS _mlir DESTINATION einloom COMPONENT python)
