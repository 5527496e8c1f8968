// Owners of file descriptors and of mapped memory.
#ifndef EINLOOM_RUNTIME_SUPPORT_FILE_H
#define EINLOOM_RUNTIME_SUPPORT_FILE_H

#include <cstddef>
#include <string>
#include <string_view>
#include <sys/stat.h>
#include <utility>

namespace einloom::runtime {

class File {
public:
  File() = default;
  explicit File(int descriptor) : descriptor(descriptor) {}
  File(File &&other) noexcept
      : descriptor(std::exchange(other.descriptor, -1)) {}
  File &operator=(File other) noexcept {
    std::swap(descriptor, other.descriptor);
    return *this;
  }
  ~File();

  // Opens a regular file for reading.
  static File open(const std::string &path);
  // A file that exists only in memory, positioned at its start.
  static File inMemory(std::string_view content = {});

  explicit operator bool() const { return descriptor >= 0; }
  int get() const { return descriptor; }
  struct stat status() const;
  // Writes from the start of the file, without moving its position.
  void write(std::string_view content) const;

private:
  int descriptor = -1;
};

// Bytes that start on a page.
class Mapping {
public:
  Mapping() = default;
  Mapping(Mapping &&other) noexcept
      : data(std::exchange(other.data, nullptr)),
        size(std::exchange(other.size, 0)) {}
  Mapping &operator=(Mapping other) noexcept {
    std::swap(data, other.data);
    std::swap(size, other.size);
    return *this;
  }
  ~Mapping();

  // Shares the file's pages, so it sees later writes to the file.
  static Mapping map(const File &file);
  // These take a private copy.
  static Mapping read(const File &file);
  static Mapping copy(std::string_view content);

  std::string_view bytes() const { return {data, size}; }

private:
  Mapping(size_t size, int protection, int flags, int descriptor);
  static Mapping anonymous(size_t size);

  char *data = nullptr;
  size_t size = 0;
};

} // namespace einloom::runtime

#endif
