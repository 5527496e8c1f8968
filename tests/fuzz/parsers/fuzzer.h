// What the fuzz targets share. Each defines `fuzz`, which aborts if the code
// under test breaks a promise.
#ifndef EINLOOM_TESTS_FUZZ_PARSERS_FUZZER_H
#define EINLOOM_TESTS_FUZZ_PARSERS_FUZZER_H

#include "einloom/einloom.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#define REQUIRE(condition)                                                     \
  ::einloom::fuzzing::require(condition, #condition, __FILE__, __LINE__)

namespace einloom::fuzzing {

void fuzz(std::string_view input);

inline void require(bool holds, const char *text, const char *file, int line) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%d: failed: %s\nThe last error was: %s\n", file,
               line, text, einloom_last_error());
  std::abort();
}

// A message must reach Python and a terminal intact, whatever it quotes.
inline bool isPrintable(std::string_view message) {
  return !message.empty() && std::ranges::all_of(message, [](char c) {
    return c >= ' ' && c <= '~';
  });
}

// Reads each byte as a number: mostly a small one, else one at which something
// may overflow. Zeros follow the last.
class Numbers {
public:
  explicit Numbers(std::string_view bytes) : bytes(bytes) {}

  // For choices, which should not be extreme.
  uint8_t byte() {
    if (bytes.empty())
      return 0;
    uint8_t first = bytes.front();
    bytes.remove_prefix(1);
    return first;
  }

  int64_t next() {
    constexpr int kSmall = 12;
    constexpr auto kExtremes = std::to_array<int64_t>(
        {-1, INT32_MIN, INT64_MIN, INT32_MAX, int64_t{1} << 31,
         int64_t{1} << 32, int64_t{1} << 62, INT64_MAX});
    size_t value = byte(), fromTop = UINT8_MAX - value;
    return fromTop < kExtremes.size() ? kExtremes[fromTop]
                                      : static_cast<int64_t>(value % kSmall);
  }

private:
  std::string_view bytes;
};

} // namespace einloom::fuzzing

#endif
