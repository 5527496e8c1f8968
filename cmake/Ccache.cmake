# Uses ccache if it is installed, and lets builds in different places share its
# entries: the files that include MLIR are most of the time of any build.

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1 ${CCACHE})
  # ccache makes the path after -include relative, but not CMake's usual form.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include <PCH_HEADER>)
endif()

# A precompiled header holds the paths of its build. With this file beside it,
# ccache ignores its bytes, and still compares the headers that it was made of.
function(einloom_cache_precompiled_header target)
  get_target_property(folder ${target} BINARY_DIR)
  file(CONFIGURE CONTENT ${target}
    OUTPUT ${folder}/CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum)
endfunction()

# Reaches the headers of an imported target through a link in the build folder.
# pip installs them under a new random path for every build.
function(einloom_link_headers target folder)
  string(MAKE_C_IDENTIFIER ${target} name)
  set(link ${PROJECT_BINARY_DIR}/${name})
  file(CREATE_LINK ${folder} ${link} SYMBOLIC)
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${link})
endfunction()
