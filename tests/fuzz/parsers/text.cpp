// The readers of .mtx and .tns files. SUFFIX says which. The input is a file,
// perhaps gzipped, and its length picks an element type and a format.
#include "einloom/sparse.hpp"
#include "runtime/abi/element_types.h"
#include "tests/fuzz/parsers/fuzzer.h"

#include <filesystem>
#include <fstream>
#include <unistd.h>
#include <zlib.h>

// The writer would otherwise wait for the disk at every input.
extern "C" int fsync(int) { return 0; }

namespace einloom::fuzzing {
namespace {

struct Folder {
  Folder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  ~Folder() { std::filesystem::remove_all(path); }

  // A file system may flush a file that is replaced, but not a new one.
  std::string freshPath(const std::string &name) const {
    std::string file = path + "/" + name;
    unlink(file.c_str());
    return file;
  }

  std::string path = std::filesystem::temp_directory_path() / "einloom-XXXXXX";
};
const Folder kFolder;

std::string_view bytesOf(const Tensor &tensor) {
  const DLTensor &view = tensor.view();
  return {static_cast<const char *>(view.data),
          static_cast<size_t>(tensor.size() * ((view.dtype.bits + 7) / 8))};
}

bool areSame(const SparseTensor &a, const SparseTensor &b) {
  return a.shape() == b.shape() && bytesOf(a) == bytesOf(b) &&
         bytesOf(a.coordinates()) == bytesOf(b.coordinates());
}

// As another editor or tool would have saved the same text.
std::string withOtherBlanks(std::string_view text) {
  std::string other = text.starts_with("\xef\xbb\xbf") ? "" : "\xef\xbb\xbf";
  for (char c : text)
    other += c == '\n' ? "\t\r\n\n" : c == ' ' ? " \t" : std::string(1, c);
  return other;
}

// The same entries may fit the tiny buffer in one spelling and not in another.
struct LongLine {};

class Reading {
public:
  Reading(const char *suffix, const char *format,
          std::optional<DLDataType> type)
      : name(std::string("a") + suffix), format(format), type(type) {}

  void check(std::string_view text) const try {
    std::optional<SparseTensor> tensor = fromText(text);
    auto agrees = [&](const std::optional<SparseTensor> &other) {
      return tensor ? other && areSame(*tensor, *other) : !other;
    };
    if (!text.starts_with("\x1f\x8b"))
      REQUIRE(agrees(text.size() % 16 ? fromText(withOtherBlanks(text))
                                      : fromGzipped(text)));
    if (!tensor)
      return;
    std::string path = kFolder.freshPath(name);
    tensor->write(path);
    REQUIRE(agrees(fromFile(path, tensor->view().dtype)));
  } catch (const LongLine &) {
    return;
  }

private:
  std::optional<SparseTensor> fromFile(const std::string &path,
                                       std::optional<DLDataType> dtype) const
      try {
    return SparseTensor::read(path, format, dtype);
  } catch (const Error &error) {
    std::string_view message = error.what();
    REQUIRE(error.status() == EINLOOM_ERROR_VALUE ||
            error.status() == EINLOOM_ERROR_TYPE ||
            error.status() == EINLOOM_ERROR_MEMORY);
    REQUIRE(message.starts_with(path) &&
            isPrintable(message.substr(path.size())));
    if (message.find("the line is longer") != message.npos)
      throw LongLine();
    return std::nullopt;
  }

  std::optional<SparseTensor> fromText(std::string_view text) const {
    std::string path = kFolder.freshPath(name);
    std::ofstream(path, std::ios::binary) << text;
    return fromFile(path, type);
  }

  std::optional<SparseTensor> fromGzipped(std::string_view text) const {
    std::string path = kFolder.freshPath(name + ".gz");
    gzFile file = gzopen(path.c_str(), "wb1");
    gzfwrite(text.data(), 1, text.size(), file);
    REQUIRE(gzclose(file) == Z_OK);
    return fromFile(path, type);
  }

  std::string name;
  const char *format;
  std::optional<DLDataType> type;
};

} // namespace

void fuzz(std::string_view input) {
  // The two counts have no common factor, so every pair comes up.
  constexpr std::array kFormats = {"coo", "csr", "csf", "coo", "csc"};
  size_t choice = input.size() % (abi::kElementTypes.size() + 10);
  std::optional<DLDataType> type;
  if (choice < abi::kElementTypes.size())
    type = {abi::kElementTypes[choice].code, abi::kElementTypes[choice].bits,
            1};
  Reading(SUFFIX, kFormats[input.size() % kFormats.size()], type).check(input);
}

} // namespace einloom::fuzzing
