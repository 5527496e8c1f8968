# The einloom package. ${PROJECT_BINARY_DIR}/python holds it ready to import,
# with links to the sources, so that editing those needs no build.
set(package ${PROJECT_BINARY_DIR}/python/einloom)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS einloom/*.py einloom/*.pyi einloom/py.typed)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
install(FILES ${sources} DESTINATION einloom COMPONENT python)

file(GLOB private_packages CONFIGURE_DEPENDS einloom/_*/__init__.py)
foreach(init IN LISTS private_packages)
  cmake_path(GET init PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT EXISTS ${package}/${name})
    file(CREATE_LINK ${folder} ${package}/${name} SYMBOLIC)
  endif()
  install(DIRECTORY ${folder} DESTINATION einloom COMPONENT python
    PATTERN __pycache__ EXCLUDE)
endforeach()

# A wheel's metadata holds the entry points. The build folder needs its own.
set(metadata ${PROJECT_BINARY_DIR}/python/einloom-${PROJECT_VERSION}.dist-info)
file(WRITE ${metadata}/METADATA
  "Metadata-Version: 2.1\nName: einloom\nVersion: ${PROJECT_VERSION}\n")
execute_process(
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/entry_points.py
    ${PROJECT_SOURCE_DIR}/pyproject.toml
  OUTPUT_FILE ${metadata}/entry_points.txt COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY
  CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pyproject.toml)

file(GLOB core CONFIGURE_DEPENDS core/*.cpp)
Python_add_library(_core MODULE WITH_SOABI ${core})
target_link_libraries(_core PRIVATE
  einloom_io einloom_jit pybind11::headers Python::NumPy)
# The application may have linked another version of the runtime.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
include(LinkTimeOptimisation)
einloom_optimise_together(_core einloom_runtime_objects)
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN)
install(TARGETS _core DESTINATION einloom COMPONENT python)

if(EINLOOM_COMPILER)
  add_subdirectory(mlir)
endif()
if(TARGET einloom-compile)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/einloom-compile
    ${package}/einloom-compile SYMBOLIC)
  install(TARGETS einloom-compile DESTINATION einloom COMPONENT python)
endif()
