# What C and C++ applications install: the libraries, their headers, and the
# files for find_package and pkg-config.

include(CMakePackageConfigHelpers)
set(libraries ${CMAKE_INSTALL_LIBDIR})
set(headers ${CMAKE_INSTALL_INCLUDEDIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)

# The archive holds one object, in which only the C API is still global. So
# nothing else in it can meet a name of the application's.
set(archive ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libeinloom_runtime.a)
set(objects $<TARGET_OBJECTS:einloom_runtime_objects>)
add_custom_command(OUTPUT ${archive}
  COMMAND ${CMAKE_LINKER} --relocatable --force-group-allocation
    --script=${CMAKE_CURRENT_SOURCE_DIR}/merge_sections.ld ${objects} -o einloom_runtime.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=einloom_*
    --strip-unneeded --remove-section=.llvm_addrsig --remove-section=.llvm.lto
    einloom_runtime.o
  COMMAND ${CMAKE_AR} rcs ${archive} einloom_runtime.o
  DEPENDS einloom_runtime_objects ${objects} merge_sections.ld
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(einloom_runtime_archive ALL DEPENDS ${archive})
install(FILES ${archive} DESTINATION ${libraries})

set(shared einloom_runtime_shared)
if(TARGET einloom_io_shared)
  list(APPEND shared einloom_io_shared)
endif()
if(EINLOOM_COMPILER)
  list(APPEND shared einloom_jit_shared)
  if(NOT SKBUILD) # A wheel has it already.
    install(TARGETS einloom-compile DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT compiler)
  endif()
endif()
install(TARGETS ${shared} DESTINATION ${libraries})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/include/einloom DESTINATION ${headers})
install(FILES ${DLPack_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION ${headers}/dlpack)

file(RELATIVE_PATH libraries_to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(SKBUILD)
  set(private_tbb libeinloom_tbb.so)
  set(tbb_flag -l:${private_tbb})
elseif(EINLOOM_TBB)
  set(tbb_flag -ltbb)
endif()
configure_file(einloomConfig.cmake.in einloomConfig.cmake @ONLY)
configure_file(einloom.pc.in einloom.pc @ONLY)
write_basic_package_version_file(einloomConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set(here ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${here}/einloomConfig.cmake ${here}/einloomConfigVersion.cmake
  DESTINATION ${libraries}/cmake/einloom)
install(FILES ${here}/einloom.pc DESTINATION ${libraries}/pkgconfig)

# The Python package in the build folder holds all this, as that of a wheel does.
if(EINLOOM_PYTHON AND NOT SKBUILD)
  set(package ${PROJECT_BINARY_DIR}/python/einloom)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
  configure_file(einloom.py.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/einloom
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
      GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE @ONLY)
  add_custom_target(einloom-package ALL
    COMMAND ${CMAKE_COMMAND} -DCMAKE_INSTALL_PREFIX=${package}
      -DCOMPONENT=libraries -P cmake_install.cmake
    DEPENDS ${shared} einloom_runtime_archive VERBATIM)
endif()
