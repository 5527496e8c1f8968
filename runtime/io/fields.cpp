#include "runtime/io/fields.h"

#include "runtime/support/error.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>

namespace einloom::runtime::io {
namespace {

// Whether all of `text` is a number of this type.
template <typename T, typename... Base>
std::errc parseAll(std::string_view text, T &value, Base... base) {
  const char *begin = text.data(), *end = begin + text.size();
  auto [next, error] = std::from_chars(begin, end, value, base...);
  return next == end ? error : std::errc::invalid_argument;
}

// `text` is a NaN's spelling, in lower case.
double withPayload(double nan, std::string_view text) {
  constexpr uint64_t kFraction = (uint64_t{1} << 52) - 1;
  size_t open = text.find("(0x");
  uint64_t fraction = 0;
  if (open != std::string_view::npos &&
      parseAll(text.substr(open + 3, text.size() - open - 4), fraction, 16) ==
          std::errc() &&
      fraction != 0 && fraction <= kFraction)
    nan = std::bit_cast<double>((std::bit_cast<uint64_t>(nan) & ~kFraction) |
                                fraction);
  return std::copysign(nan, text.starts_with('-') ? -1 : 1);
}

} // namespace

std::string_view Fields::word(const char *what) {
  if (atEnd())
    fail(EINLOOM_ERROR_VALUE, "expected ", what, ", but the line ends");
  const char *begin = at;
  while (!endsField(*at))
    ++at;
  return {begin, at};
}

double Fields::real(const char *what) {
  atEnd();
  // Signs come at random, and the library would branch on them.
  uint64_t isNegative = *at == '-';
  const char *digits = at + isNegative;
  double value = 0;
  auto [next, error] = std::from_chars(digits, end, value);
  if (error != std::errc() || *digits == '-' || !endsField(*next) ||
      std::isnan(value))
    return parseReal(word(what), what);
  at = next;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) | isNegative
                                                                    << 63);
}

int64_t Fields::unusualNatural(const char *what) {
  std::string_view text = word(what);
  int64_t value = 0;
  std::errc error = parseAll(text.substr(text.starts_with('+')), value);
  if (error == std::errc::result_out_of_range)
    fail(EINLOOM_ERROR_VALUE, "expected ", what, ", but ", quote(text),
         " overflows 64 bits");
  if (error != std::errc() || value < 0)
    fail(EINLOOM_ERROR_VALUE, "expected ", what, ", but ", quote(text),
         value < 0 ? " is negative" : " is not an integer");
  return value;
}

void Fields::refuseExtra() {
  fail(EINLOOM_ERROR_VALUE,
       "expected the end of the line, but found the extra field ",
       quote(word("")));
}

int64_t Fields::count() const {
  int64_t fields = 0;
  for (Fields rest = *this; !rest.atEnd(); ++fields)
    rest.word("");
  return fields;
}

double parseReal(std::string_view word, const char *what) {
  bool hasPlus = word.starts_with('+') && !word.starts_with("+-");
  std::string text = lowerCase(word.substr(hasPlus));
  if (text.find('(') == std::string::npos)
    std::ranges::replace(text, 'd', 'e');
  double value = 0;
  std::errc error = parseAll(text, value);
  if (error == std::errc::result_out_of_range) {
    // Only the C library says whether it is too large or too small.
    static const locale_t kC = newlocale(LC_ALL_MASK, "C", nullptr);
    return strtod_l(text.c_str(), nullptr, kC);
  }
  if (error != std::errc())
    fail(EINLOOM_ERROR_VALUE, "expected ", what, ", but ", quote(word),
         " is not a number");
  return std::isnan(value) ? withPayload(value, text) : value;
}

std::string quote(std::string_view word) {
  constexpr size_t kLongest = 40;
  std::string text = "\"";
  for (unsigned char c : word.substr(0, kLongest))
    text += c >= ' ' && c <= '~' ? std::string(1, c)
                                 : concat("\\x", std::hex, c / 16, c % 16);
  return text + (word.size() > kLongest ? "...\"" : "\"");
}

std::string lowerCase(std::string_view word) {
  std::string text(word);
  for (char &c : text)
    c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return text;
}

} // namespace einloom::runtime::io
