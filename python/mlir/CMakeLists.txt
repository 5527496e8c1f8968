set(package ${PROJECT_BINARY_DIR}/python/einloom)

Python_add_library(_mlir MODULE WITH_SOABI
  Attributes.cpp Builders.cpp Extension.cpp Handles.cpp Operations.cpp)
target_link_libraries(_mlir PRIVATE
  einloom_builders einloom_loom pybind11::headers)
target_compile_options(_mlir PRIVATE -O1 -ffunction-sections)
# Other frameworks in the process carry their own LLVM.
target_link_options(_mlir PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(_mlir PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
install(TARGETS _mlir DESTINATION einloom COMPONENT python)

# The build folder holds a working package, made of links to the sources.
set(sources ${PROJECT_SOURCE_DIR}/python/einloom)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${sources}
  ${sources}/ir/*.py ${sources}/dialects/*.py)
file(MAKE_DIRECTORY ${package}/ir ${package}/dialects)
foreach(module ${modules})
  file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC)
  cmake_path(GET module PARENT_PATH folder)
  install(FILES ${sources}/${module} DESTINATION einloom/${folder} COMPONENT python)
endforeach()

foreach(folder LLVM_BINDIR LLVM_INCLUDEDIR)
  get_directory_property(${folder}
    DIRECTORY ${PROJECT_SOURCE_DIR}/dialects DEFINITION ${folder})
endforeach()

# Generates the op classes and the enums of `einloom.dialects.<name>`.
function(einloom_python_dialect name definitions)
  set(stem ../einloom/dialects/_${name})
  einloom_tablegen(${stem}_ops.py ${definitions}
    -gen-python-op-bindings -bind-dialect=${name})
  einloom_tablegen(${stem}_enums.py ${definitions} -gen-python-enum-bindings)
  set(generated ${package}/dialects/_${name}_ops.py
    ${package}/dialects/_${name}_enums.py)
  target_sources(_mlir PRIVATE ${generated})
  install(FILES ${generated} DESTINATION einloom/dialects COMPONENT python)
endfunction()

set(upstream ${LLVM_INCLUDEDIR}/mlir/Dialect)
einloom_python_dialect(arith ${upstream}/Arith/IR/ArithOps.td)
einloom_python_dialect(complex ${upstream}/Complex/IR/ComplexOps.td)
einloom_python_dialect(func ${upstream}/Func/IR/FuncOps.td)
einloom_python_dialect(linalg Linalg.td)
einloom_python_dialect(loom ${PROJECT_SOURCE_DIR}/dialects/Loom/LoomOps.td)
einloom_python_dialect(math ${upstream}/Math/IR/MathOps.td)
einloom_python_dialect(scf ${upstream}/SCF/IR/SCFOps.td)
einloom_python_dialect(sparse_tensor ${upstream}/SparseTensor/IR/SparseTensorOps.td)
einloom_python_dialect(tensor ${upstream}/Tensor/IR/TensorOps.td)
