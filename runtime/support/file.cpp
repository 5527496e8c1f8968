#include "runtime/support/file.h"

#include "runtime/support/error.h"

#include <cerrno>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace einloom::runtime {
namespace {

// Repeats pread or pwrite until `size` bytes have moved.
template <typename Transfer, typename Byte>
void transferAll(Transfer transfer, int descriptor, Byte *data, size_t size,
                 const char *action) {
  for (size_t done = 0; done < size;) {
    ssize_t moved = transfer(descriptor, data + done, size - done,
                             static_cast<off_t>(done));
    if (moved > 0)
      done += moved;
    else if (moved == 0 || errno != EINTR)
      failOs(moved == 0 ? EIO : errno, action);
  }
}

} // namespace

File::~File() {
  if (descriptor >= 0)
    close(descriptor);
}

File File::open(const std::string &path) {
  // Without O_NONBLOCK, a named pipe would wait for a writer.
  File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (int code = errno; !file)
    failOs(code, "open " + path);
  if (mode_t mode = file.status().st_mode; !S_ISREG(mode))
    failOs(S_ISDIR(mode) ? EISDIR : EINVAL, "read " + path + " as a file");
  return file;
}

File File::inMemory(std::string_view content) {
  File file(memfd_create("einloom", MFD_CLOEXEC));
  if (int code = errno; !file)
    failOs(code, "create a file in memory");
  file.write(content);
  return file;
}

struct stat File::status() const {
  struct stat result{};
  if (fstat(descriptor, &result) != 0)
    failOs(errno, "examine a file");
  return result;
}

void File::write(std::string_view content) const {
  // Past this limit, which covers files in memory too, a signal would end us.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && content.size() > limit.rlim_cur)
    failOs(EFBIG, concat("write a file of ", content.size(), " bytes"));
  transferAll(pwrite, descriptor, content.data(), content.size(),
              "write a file");
}

Mapping::Mapping(size_t size, int protection, int flags, int descriptor)
    : size(size) {
  if (size == 0)
    return;
  void *address = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (int code = errno; address == MAP_FAILED)
    failOs(code, concat("map ", size, " bytes"));
  data = static_cast<char *>(address);
}

Mapping::~Mapping() {
  // Whole pages, or ThreadSanitizer would remember accesses to the last one.
  auto page = static_cast<size_t>(getpagesize());
  if (data)
    munmap(data, (size + page - 1) / page * page);
}

Mapping Mapping::anonymous(size_t size) {
  Mapping mapping(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                  -1);
  madvise(mapping.data, size, MADV_HUGEPAGE);
  return mapping;
}

Mapping Mapping::map(const File &file) {
  return {static_cast<size_t>(file.status().st_size), PROT_READ, MAP_PRIVATE,
          file.get()};
}

Mapping Mapping::read(const File &file) {
  Mapping mapping = anonymous(file.status().st_size);
  transferAll(pread, file.get(), mapping.data, mapping.size, "read a file");
  return mapping;
}

Mapping Mapping::copy(std::string_view content) {
  Mapping mapping = anonymous(content.size());
  content.copy(mapping.data, content.size());
  return mapping;
}

} // namespace einloom::runtime
