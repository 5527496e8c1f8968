// Reads the fields of a line, which blanks separate. A bad one throws an Error
// with the cause, to which the caller adds the file and the line.
#ifndef EINLOOM_RUNTIME_IO_FIELDS_H
#define EINLOOM_RUNTIME_IO_FIELDS_H

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace einloom::runtime::io {

class Fields {
public:
  // `text` is whole lines, each with its line feed, so no loop tests for the
  // end.
  explicit Fields(std::string_view text)
      : at(text.data()), end(text.data() + text.size()) {}

  // Whether the line has no further field.
  bool atEnd() {
    while (isBlank(*at))
      ++at;
    return *at == '\n';
  }

  // Whether a line that has not been read from is blank or a comment.
  bool isIgnored() { return atEnd() || *at == '%' || *at == '#'; }

  // Goes to the next line, and returns whether there is one.
  bool nextLine() {
    while (*at++ != '\n') {
    }
    return at != end;
  }

  // Each takes the next field. `what` names it in errors.
  std::string_view word(const char *what);
  double real(const char *what);
  int64_t natural(const char *what) {
    atEnd();
    uint64_t value = 0;
    const char *next = at;
    if (end - at >= kWordBytes)
      next += readDigits(at, value);
    // This many digits cannot overflow.
    constexpr int64_t kSafeDigits = 18;
    for (; *next >= '0' && *next <= '9'; ++next)
      value = value * 10 + (*next - '0');
    if (next == at || next - at > kSafeDigits || !endsField(*next))
      return unusualNatural(what);
    at = next;
    return static_cast<int64_t>(value);
  }

  // Refuses a further field.
  void finish() {
    if (!atEnd())
      refuseExtra();
  }

  // How many fields the line has left.
  int64_t count() const;

private:
  static bool isBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  static bool endsField(char c) { return c == '\n' || isBlank(c); }

  static constexpr int kWordBytes = 8;

  // Reads the digits at the start of a little-endian word, and returns how many
  // there are. No branch depends on that, which changes from line to line.
  static int readDigits(const char *text, uint64_t &value) {
    constexpr uint64_t kEachByte = 0x0101010101010101;
    uint64_t word = 0;
    std::memcpy(&word, text, kWordBytes);
    word ^= '0' * kEachByte;
    uint64_t others =
        (word | (word + (0x80 - 10) * kEachByte)) & 0x80 * kEachByte;
    int count = std::countr_zero(others) / 8;
    if (count == 0)
      return 0;
    word <<= 8 * (kWordBytes - count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    value = (word * 10'000 + (word >> 32)) & 0xffffffff;
    return count;
  }

  int64_t unusualNatural(const char *what);
  [[noreturn]] void refuseExtra();

  const char *at, *end;
};

// Any decimal spelling, with Fortran's D for E, and "inf", "nan" or "nan(0x1)",
// where the number is the fraction of a double. Too large a number is infinite.
double parseReal(std::string_view word, const char *what);

// In quotes, shortened, and with unprintable bytes escaped.
std::string quote(std::string_view word);

std::string lowerCase(std::string_view word);

} // namespace einloom::runtime::io

#endif
