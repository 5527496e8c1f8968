# What a wheel holds beside the package: its own oneTBB, and the licences of
# everything that is built into it.

# Under a name of its own, oneTBB can neither replace another copy in the user's
# process nor be replaced by it.
find_package(TBB CONFIG REQUIRED)
find_program(PATCHELF patchelf REQUIRED NO_CACHE)
get_target_property(tbb_library TBB::tbb LOCATION)
file(REAL_PATH ${tbb_library} tbb_library)
execute_process(COMMAND ${PATCHELF} --print-soname ${tbb_library}
  OUTPUT_VARIABLE tbb_soname OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
set(private_soname libeinloom_tbb.so)

install(PROGRAMS ${tbb_library} RENAME ${private_soname}
  DESTINATION einloom/lib COMPONENT libraries)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/lib)

function(einloom_patch component file)
  list(JOIN ARGN " " options)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PATCHELF}\" ${options}
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/einloom/${file}\")" COMPONENT ${component})
endfunction()

set(use_private --replace-needed ${tbb_soname} ${private_soname})
einloom_patch(libraries lib/${private_soname} --set-soname ${private_soname})
einloom_patch(libraries lib/libeinloom_runtime.so ${use_private})
einloom_patch(python $<TARGET_FILE_NAME:_core> ${use_private})

# Installs the first file that matches one of the remaining arguments.
function(einloom_install_notice name)
  file(GLOB found ${ARGN})
  if(NOT found)
    message(WARNING "The wheel lacks the licence of ${name}: do not distribute it.")
    return()
  endif()
  list(GET found 0 notice)
  file(REAL_PATH ${notice} notice)
  install(FILES ${notice} RENAME ${name}.txt
    DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third_party COMPONENT python)
endfunction()

set(doc /usr/share/doc)
einloom_install_notice(llvm ${doc}/llvm-22-dev/copyright)
einloom_install_notice(onetbb ${doc}/libtbb12/copyright)
einloom_install_notice(xxhash ${doc}/libxxhash-dev/copyright)
einloom_install_notice(zlib ${doc}/zlib1g-dev/copyright)
einloom_install_notice(zstd ${doc}/libzstd-dev/copyright)
# Debian's notices refer to this text instead of holding it.
einloom_install_notice(apache-2.0 /usr/share/common-licenses/Apache-2.0)

# Python packages keep theirs beside themselves.
cmake_path(SET site NORMALIZE ${pybind11_INCLUDE_DIR}/../..)
einloom_install_notice(pybind11 ${site}/pybind11-*.dist-info/licenses/LICENSE)
einloom_install_notice(numpy ${site}/numpy-*.dist-info/licenses/LICENSE.txt)
einloom_install_notice(dlpack ${site}/apache_tvm_ffi-*.dist-info/licenses/LICENSE)
einloom_install_notice(xla ${site}/jaxlib-*.dist-info/licenses/LICENSE.txt)
