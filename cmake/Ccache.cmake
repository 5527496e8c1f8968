# Uses ccache if it is installed, and lets builds in different places share its
# entries: the files that include MLIR are most of the time of any build.

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Reaches the headers of an imported target through a link in the build folder.
# pip installs them under a new random path for every build.
function(einloom_link_headers target folder)
  string(MAKE_C_IDENTIFIER ${target} name)
  set(link ${PROJECT_BINARY_DIR}/${name})
  file(CREATE_LINK ${folder} ${link} SYMBOLIC)
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${link})
endfunction()
