#include "runtime/module/shared_object.h"

#include "runtime/support/error.h"
#include "runtime/support/file.h"

#include <dlfcn.h>

namespace einloom::runtime {
namespace {

// dlopen answers a path that it has seen with the old code, and descriptors are
// reused. So the path spells the file's inode number in binary, with steps that
// lead nowhere. That is unique even among several copies of this runtime, and
// needs no descriptor to stay open.
std::string uniquePath(const File &file) {
  std::string path = "/proc/self/fd/";
  for (ino_t bits = file.status().st_ino; bits != 0; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(file.get());
}

} // namespace

SharedObject::SharedObject(std::string_view code, std::string_view name)
    : handle(nullptr, dlclose) {
  File file = File::inMemory(code);
  handle.reset(dlopen(uniquePath(file).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle)
    throw Error(EINLOOM_ERROR_OS,
                concat("cannot load the code of ", name, ": ", dlerror()),
                ENOEXEC);
}

void *SharedObject::find(const char *symbol) const {
  return dlsym(handle.get(), symbol);
}

} // namespace einloom::runtime
