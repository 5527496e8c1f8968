// LLD initialises every back end that LLVM was built with, and Polly, in case
// an input is bitcode. Ours never is. Defining those functions here, empty,
// keeps the linker from adding tens of megabytes that would never run.

#include "llvm/Plugins/PassPlugin.h"

#define EINLOOM_UNUSED(name)                                                   \
  extern "C" void LLVMInitialize##name##Target() {}                            \
  extern "C" void LLVMInitialize##name##TargetInfo() {}                        \
  extern "C" void LLVMInitialize##name##TargetMC() {}                          \
  extern "C" void LLVMInitialize##name##AsmPrinter() {}                        \
  extern "C" void LLVMInitialize##name##AsmParser() {}

EINLOOM_UNUSED(AMDGPU)
EINLOOM_UNUSED(ARM)
EINLOOM_UNUSED(AVR)
EINLOOM_UNUSED(BPF)
EINLOOM_UNUSED(Hexagon)
EINLOOM_UNUSED(Lanai)
EINLOOM_UNUSED(LoongArch)
EINLOOM_UNUSED(M68k)
EINLOOM_UNUSED(Mips)
EINLOOM_UNUSED(MSP430)
EINLOOM_UNUSED(NVPTX)
EINLOOM_UNUSED(PowerPC)
EINLOOM_UNUSED(RISCV)
EINLOOM_UNUSED(Sparc)
EINLOOM_UNUSED(SPIRV)
EINLOOM_UNUSED(SystemZ)
EINLOOM_UNUSED(VE)
EINLOOM_UNUSED(WebAssembly)
EINLOOM_UNUSED(XCore)
EINLOOM_UNUSED(Xtensa)

llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {}; }
