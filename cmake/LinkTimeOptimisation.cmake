# A call from Python passes through many small functions of the extension and
# of the runtime. Optimising them together saves a tenth of a short call.
#
# The objects keep their native code, which every other target links as usual.

include(CheckLinkerFlag)
set(lto_flags -flto=thin -ffat-lto-objects)
check_linker_flag(CXX "${lto_flags};-fuse-ld=lld" EINLOOM_HAS_LTO)

# Optimises `module` together with the object libraries that follow it.
function(einloom_optimise_together module)
  if(EINLOOM_HAS_LTO)
    foreach(target IN ITEMS ${module} ${ARGN})
      target_compile_options(${target} PRIVATE ${lto_flags} -fno-plt)
    endforeach()
    target_link_options(${module} PRIVATE ${lto_flags} -fuse-ld=lld)
  endif()
endfunction()
