# The packages einloom.torch and einloom.jax. Like the rest of the package, they
# are linked into the build folder, so that editing them needs no build. A
# plugin's extension module therefore goes beside its folder, in ${package}.
#
# mypy finds them under their installed names through the links of the same
# names in python/einloom.
set(package ${PROJECT_BINARY_DIR}/python/einloom)

foreach(plugin torch jax)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${plugin})
  if(NOT EXISTS ${package}/${plugin})
    file(CREATE_LINK ${folder} ${package}/${plugin} SYMBOLIC)
  endif()
  install(DIRECTORY ${folder} DESTINATION einloom COMPONENT python
    FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
  file(GLOB native CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(native)
    add_subdirectory(${plugin})
  endif()
endforeach()
