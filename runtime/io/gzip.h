// Files whose bytes go through zlib, which passes plain ones through unchanged.
#ifndef EINLOOM_RUNTIME_IO_GZIP_H
#define EINLOOM_RUNTIME_IO_GZIP_H

#include "runtime/support/file.h"

#include <memory>
#include <span>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib's name.

namespace einloom::runtime::io {

struct CloseStream {
  void operator()(gzFile_s *stream) const;
};
using Stream = std::unique_ptr<gzFile_s, CloseStream>;

class InputFile {
public:
  explicit InputFile(const std::string &path);

  // Returns how many bytes it read, which is fewer only at the end.
  size_t read(std::span<char> room);

  // The size of the file over what has been read of it.
  double growth() const;

  const std::string path;

private:
  File file;
  Stream stream;
};

// Writes a draft beside the file, which `commit` puts in its place.
class OutputFile {
public:
  OutputFile(const std::string &path, bool compressed);

  void write(std::string_view bytes);
  void commit();

private:
  // Removes its file, unless the path is cleared.
  struct Draft {
    ~Draft();
    std::string path;
  };

  [[noreturn]] void failToWrite() const;

  const std::string path;
  std::string target; // where symbolic links lead
  Draft draft;
  File file;
  Stream stream;
};

} // namespace einloom::runtime::io

#endif
