#include "runtime/module/shared_object.h"

#include "runtime/support/error.h"
#include "runtime/support/file.h"
#include "runtime/support/hash.h"

#include <array>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <shared_mutex>
#include <unistd.h>

namespace einloom::runtime {
namespace {

// A fork waits for loads and unloads, or its child would find the system's
// loader half way through one.
std::shared_mutex loading;
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { loading.lock(); }, [] { loading.unlock(); },
                   [] { std::construct_at(&loading); });

void *loadLibrary(const std::string &path) {
  std::shared_lock lock(loading);
  return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

int unloadLibrary(void *handle) {
  std::shared_lock lock(loading);
  return dlclose(handle);
}

// dlopen answers a path that it has seen with the old code, and descriptors are
// reused. So the path spells the file's inode number in binary, with steps that
// lead nowhere. That is unique even among several copies of this runtime, and
// needs no descriptor to stay open. A debugger reads the path too, and for it
// /proc/self would be another process.
std::string uniquePath(const File &file) {
  std::array<char, 32> process{};
  if (readlink("/proc/self", process.data(), process.size() - 1) < 0)
    failOs(errno, "read /proc/self");
  std::string path = concat("/proc/", process.data(), "/fd/");
  for (ino_t bits = file.status().st_ino; bits != 0; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(file.get());
}

// A profiler looks for symbols after the process has ended, so it needs a
// lasting file. perf names its own store of binaries to what it starts.
const char *folderForProfiler() {
  for (const char *variable : {"EINLOOM_CODE_DIR", "PERF_BUILDID_DIR"})
    if (const char *folder = secure_getenv(variable); folder && *folder)
      return folder;
  return nullptr;
}

// Null if the folder will not do: a profile is not worth a failure.
void *openFrom(const char *folder, std::string_view code) try {
  mkdir(folder, S_IRWXU);
  std::string path = concat(folder, "/einloom-", digest(code), ".so");
  if (access(path.c_str(), F_OK) != 0) {
    File file(open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, S_IRUSR));
    file.write(code);
    linkat(AT_FDCWD, uniquePath(file).c_str(), AT_FDCWD, path.c_str(),
           AT_SYMLINK_FOLLOW);
  }
  File file = File::open(path);
  if (file.status().st_uid != geteuid() || Mapping::map(file).bytes() != code)
    return nullptr;
  return loadLibrary(path);
} catch (const Error &) {
  return nullptr;
}

} // namespace

SharedObject::SharedObject(std::string_view code, std::string_view name)
    : handle(nullptr, unloadLibrary) {
  if (const char *folder = folderForProfiler())
    handle.reset(openFrom(folder, code));
  if (!handle)
    handle.reset(loadLibrary(uniquePath(File::inMemory(code))));
  if (!handle)
    throw Error(EINLOOM_ERROR_OS,
                concat("cannot load the code of ", name, ": ", dlerror()),
                ENOEXEC);
}

void *SharedObject::find(const char *symbol) const {
  return dlsym(handle.get(), symbol);
}

} // namespace einloom::runtime
