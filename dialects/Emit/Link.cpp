// Links with LLD's library, so that users need no toolchain. Its inputs and
// output are files in memory: a compiler that is killed leaves nothing behind.

#include "dialects/Emit/Emit.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>
#include <list>
#include <sys/mman.h>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

namespace mlir::loom {
namespace {

class MemoryFile {
public:
  explicit MemoryFile(StringRef content = "")
      : descriptor(memfd_create("einloom", MFD_CLOEXEC)) {
    llvm::raw_fd_ostream(descriptor, /*shouldClose=*/false) << content;
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  std::string path() const {
    return "/proc/self/fd/" + std::to_string(descriptor);
  }

  const int descriptor;
};

llvm::Expected<std::string> link(ArrayRef<std::string> inputs) {
  SmallVector<const char *> arguments{
      "ld.lld", "-shared", "--threads=1", "--eh-frame-hdr",
      "-z",     "now",     "-o",          "-"};
  for (const std::string &input : inputs)
    arguments.push_back(input.c_str());

  // LLD replaces a named output by renaming, so it writes to standard output.
  MemoryFile output;
  int standardOutput = dup(STDOUT_FILENO);
  dup2(output.descriptor, STDOUT_FILENO);
  std::string errors;
  llvm::raw_string_ostream log(errors);
  lld::Result result =
      lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}});
  llvm::outs().flush();
  dup2(standardOutput, STDOUT_FILENO);
  close(standardOutput);
  if (result.retCode != 0)
    return llvm::createStringError(errors);
  auto linked = llvm::MemoryBuffer::getFile(output.path());
  if (!linked)
    return llvm::errorCodeToError(linked.getError());
  return (*linked)->getBuffer().str();
}

} // namespace

llvm::Expected<std::string> linkSharedObject(ArrayRef<std::string> objects) {
  std::list<MemoryFile> files;
  SmallVector<std::string> inputs;
  for (const std::string &object : objects)
    inputs.push_back(files.emplace_back(object).path());

  // The result must name libm, which a host need not have loaded, and LLD takes
  // that name from a library. One that exports nothing will do, for any target.
  MemoryFile exportNothing("{ local: *; };");
  SmallVector<std::string> stubInputs = inputs;
  stubInputs.append({"-soname=libm.so.6", "--gc-sections",
                     "--version-script=" + exportNothing.path()});
  llvm::Expected<std::string> stub = link(stubInputs);
  if (!stub)
    return stub;
  inputs.push_back(files.emplace_back(*stub).path());
  return link(inputs);
}

llvm::Expected<void *> loadSymbol(StringRef sharedObject, const char *symbol) {
  // dlopen knows a library by its path, so no descriptor may be used twice.
  static std::list<MemoryFile> loaded;
  void *library =
      dlopen(loaded.emplace_back(sharedObject).path().c_str(), RTLD_NOW);
  void *address = library ? dlsym(library, symbol) : nullptr;
  if (!address)
    return llvm::createStringError(Twine(dlerror()));
  return address;
}

} // namespace mlir::loom
