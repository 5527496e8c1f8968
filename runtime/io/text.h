// The text of a file, in whole lines. Only a few megabytes of it are in memory
// at once.
#ifndef EINLOOM_RUNTIME_IO_TEXT_H
#define EINLOOM_RUNTIME_IO_TEXT_H

#include "runtime/io/fields.h"
#include "runtime/io/gzip.h"
#include "runtime/memory/block.h"
#include "runtime/support/error.h"

#include <exception>
#include <optional>

namespace einloom::runtime::io {

struct Line {
  Fields fields() const { return Fields(text); }

  std::string text; // with its line feed
  int64_t number;
};

class Text {
public:
  explicit Text(const std::string &path);

  // The next lines, which are valid until the next call. Empty at the end.
  std::string_view peek();
  void skip(size_t bytes, int64_t lines);

  // Reads the lines after those, which other threads may parse meanwhile. An
  // error waits until `peek` gets there.
  void readAhead() noexcept;

  // The next line that is not blank, or that is not a comment either.
  std::optional<Line> takeLine(bool skipComments = true);

  // Returns read(fields), and adds the line to its errors.
  template <typename Read>
  auto parse(const Line &line, Read read) const {
    try {
      Fields fields = line.fields();
      return read(fields);
    } catch (const Error &error) {
      refuse(line, error);
    }
  }

  [[noreturn]] void refuse(const Line &line, const Error &error) const;
  // Blames the last line.
  [[noreturn]] void refuseEnd(const std::string &cause) const;

  int64_t linesRead() const { return lineCount; }
  double growth() const { return file.growth(); }

private:
  InputFile file;
  Block buffer, spare;
  // Whole lines, and after them the start of one.
  std::string_view lines, rest;
  // If it has been read: `rest` and what follows it, in `spare`.
  std::optional<std::string_view> ahead;
  std::exception_ptr failure;
  int64_t lineCount = 0;
};

} // namespace einloom::runtime::io

#endif
