#include "runtime/io/text.h"

#include "runtime/support/sanitizers.h"

#include <algorithm>

namespace einloom::runtime::io {
namespace {

// Enough to share among threads, and still in a cache when they parse it. This
// is also the longest line.
constexpr size_t kBufferBytes = kIsFuzzed ? 128 : size_t{4} << 20;

// A carriage return ends a line too, unless a line feed follows it. That cannot
// be told yet of the last byte.
void endLinesAtReturns(char *data, size_t size) {
  std::string_view text(data, size);
  for (size_t i = text.find('\r'); i < size && i + 1 < size;
       i = text.find('\r', i + 1))
    if (data[i + 1] != '\n')
      data[i] = '\n';
}

} // namespace

Text::Text(const std::string &path)
    : file(path), buffer(kBufferBytes), spare(kBufferBytes) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (peek().starts_with(kByteOrderMark))
    skip(kByteOrderMark.size(), 0);
}

void Text::readAhead() noexcept {
  if (ahead || failure)
    return;
  char *data = reinterpret_cast<char *>(spare.data());
  size_t size = rest.size();
  std::ranges::copy(rest, data);
  try {
    size += file.read({data + size, kBufferBytes - size});
  } catch (...) {
    failure = std::current_exception();
    return;
  }
  if (size > 0 && size < kBufferBytes && data[size - 1] != '\n')
    data[size++] = '\n';
  endLinesAtReturns(data, size);
  ahead.emplace(data, size);
}

std::string_view Text::peek() {
  if (!lines.empty())
    return lines;
  readAhead();
  if (!ahead)
    std::rethrow_exception(failure);
  std::string_view all = *ahead;
  ahead.reset();
  std::swap(buffer, spare);
  lines = all.substr(0, all.rfind('\n') + 1);
  rest = all.substr(lines.size());
  if (lines.empty() && !all.empty())
    refuse({std::string(all), lineCount + 1},
           Error(EINLOOM_ERROR_VALUE,
                 concat("the line is longer than ", kBufferBytes, " bytes")));
  return lines;
}

void Text::skip(size_t bytes, int64_t count) {
  lines.remove_prefix(bytes);
  lineCount += count;
}

std::optional<Line> Text::takeLine(bool skipComments) {
  while (!peek().empty()) {
    std::string_view line = lines.substr(0, lines.find('\n') + 1);
    skip(line.size(), 1);
    if (skipComments ? !Fields(line).isIgnored() : !Fields(line).atEnd())
      return Line{std::string(line), lineCount};
  }
  return std::nullopt;
}

void Text::refuse(const Line &line, const Error &error) const {
  bool isBinary = line.text.find('\0') != std::string::npos;
  fail(error.status, file.path, ", line ", line.number, ": ", error.what(),
       isBinary ? " (the file is binary or UTF-16: expected ASCII or UTF-8)"
                : "");
}

void Text::refuseEnd(const std::string &cause) const {
  refuse({"", std::max<int64_t>(lineCount, 1)},
         Error(EINLOOM_ERROR_VALUE, cause));
}

} // namespace einloom::runtime::io
