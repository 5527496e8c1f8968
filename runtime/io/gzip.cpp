#include "runtime/io/gzip.h"

#include "runtime/support/error.h"
#include "runtime/support/sanitizers.h"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <unistd.h>
#include <zlib.h>

namespace einloom::runtime::io {
namespace {

// zlib's default of 8 KiB makes many small system calls.
constexpr unsigned kBufferBytes = kIsFuzzed ? 64 : 128 << 10;

// zlib closes the descriptor that it is given, so it gets a second one.
Stream openStream(const File &file, const char *mode, const std::string &path) {
  int descriptor = fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  if (int code = errno; descriptor < 0)
    failOs(code, "open " + path);
  Stream stream(gzdopen(descriptor, mode));
  if (!stream) {
    close(descriptor);
    throw std::bad_alloc();
  }
  gzbuffer(stream.get(), kBufferBytes);
  return stream;
}

} // namespace

void CloseStream::operator()(gzFile_s *stream) const { gzclose(stream); }

InputFile::InputFile(const std::string &path)
    : path(path), file(File::open(path)), stream(openStream(file, "rb", path)) {
}

size_t InputFile::read(std::span<char> room) {
  int count = gzread(stream.get(), room.data(), room.size());
  int code = errno, status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_ERRNO || status == Z_MEM_ERROR)
    failOs(status == Z_ERRNO ? code : ENOMEM, "read " + path);
  if (status != Z_OK)
    fail(EINLOOM_ERROR_VALUE, path, ": the gzip data ",
         status == Z_BUF_ERROR ? "is truncated" : "is damaged");
  return count;
}

double InputFile::growth() const {
  return static_cast<double>(file.status().st_size) /
         static_cast<double>(std::max<int64_t>(gzoffset(stream.get()), 1));
}

OutputFile::Draft::~Draft() {
  if (!path.empty())
    unlink(path.c_str());
}

OutputFile::OutputFile(const std::string &path, bool compressed) : path(path) {
  std::error_code error;
  std::filesystem::path resolved =
      std::filesystem::weakly_canonical(path, error);
  if (error)
    failOs(error.value(), "write " + path);
  target = resolved;
  struct stat old{};
  bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    failOs(S_ISDIR(old.st_mode) ? EISDIR : EINVAL,
           "write " + path + " as a file");

  std::random_device random;
  std::string name =
      resolved.replace_filename(concat(".einloom-", random(), "-", random()));
  file =
      File(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file)
    failToWrite();
  draft.path = std::move(name);
  if (exists)
    fchmod(file.get(), old.st_mode & 0777);
  stream = openStream(file, compressed ? "wb" : "wbT", path);
}

void OutputFile::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size())
    failToWrite();
}

void OutputFile::commit() {
  if (gzclose(stream.release()) != Z_OK || fsync(file.get()) != 0 ||
      rename(draft.path.c_str(), target.c_str()) != 0)
    failToWrite();
  draft.path.clear();
}

void OutputFile::failToWrite() const {
  int code = errno;
  failOs(code, "write " + path);
}

} // namespace einloom::runtime::io
