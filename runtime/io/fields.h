// Reads the fields of a line, which blanks separate. A bad one throws an Error
// with the cause, to which the caller adds the file and the line.
#ifndef EINLOOM_RUNTIME_IO_FIELDS_H
#define EINLOOM_RUNTIME_IO_FIELDS_H

#include <cstdint>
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
    // This many digits cannot overflow.
    constexpr int64_t kSafeDigits = 18;
    uint64_t value = 0;
    const char *next = at;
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
