#include "runtime/io/numbers.h"

#include "runtime/support/error.h"

#include <charconv>
#include <cstring>

namespace einloom::runtime::io {
namespace {

using abi::Kind;

constexpr const char *kValue = "a value";

// No number takes more: a double needs 24.
constexpr int kLongestPart = 30;

constexpr std::byte kSignBit{0x80};

// Values are little-endian, so the low bytes of a word are a narrower one.
uint64_t loadBytes(const std::byte *value, int count) {
  uint64_t word = 0;
  std::memcpy(&word, value, count);
  return word;
}

void storeInteger(uint64_t word, const abi::ElementType &type,
                  std::byte *value) {
  word &= ~uint64_t{} >> (64 - type.bits);
  std::memcpy(value, &word, type.bytes());
}

bool isWhole(double number) {
  return std::isfinite(number) && number == std::trunc(number);
}

char *writeReal(double number, char *out) {
  out = std::to_chars(out, out + kLongestPart, number).ptr;
  uint64_t fraction = std::bit_cast<uint64_t>(number) << 12 >> 12;
  if (std::isnan(number) && fraction != uint64_t{1} << 51) {
    out = std::copy_n("(0x", 3, out);
    out = std::to_chars(out, out + kLongestPart, fraction, 16).ptr;
    *out++ = ')';
  }
  return out;
}

} // namespace

Numbers::Numbers(const abi::ElementType &type, Notation notation,
                 bool willNegate)
    : type(type), notation(notation), willNegate(willNegate),
      partBytes(type.bytes() / (type.kind == Kind::Complex ? 2 : 1)),
      narrow(type.kind == Kind::Float && partBytes < 4
                 ? DLDataType{type.code, type.bits, 1}
                 : DLDataType{kDLFloat, 32, 1}) {}

void Numbers::read(Fields &fields, std::byte *value) const {
  bool isAbsent = notation == Notation::Absent;
  if (type.isInteger())
    return readInteger(isAbsent ? "1" : fields.word(kValue), value);
  if (type.kind == Kind::Complex && notation == Notation::Mixed)
    return readMixed(fields.word(kValue), value);
  double number = isAbsent ? 1 : fields.real(kValue);
  if (notation == Notation::Integer && !isWhole(number))
    fail(EINLOOM_ERROR_VALUE, "the value ", number, " is not an integer");
  store(number, value);
  if (type.kind == Kind::Complex)
    store(notation == Notation::Pair ? fields.real("an imaginary part") : 0,
          value + partBytes);
}

void Numbers::readInteger(std::string_view word, std::byte *value) const {
  bool isNegative = word.starts_with('-');
  std::string_view digits = word.substr(isNegative || word.starts_with('+'));
  uint64_t magnitude = 0;
  const char *begin = digits.data(), *end = begin + digits.size();
  auto [next, error] = std::from_chars(begin, end, magnitude);
  bool fits = error == std::errc();
  if (next != end || digits.empty()) {
    double number = std::abs(parseReal(word, kValue));
    if (!isWhole(number))
      fail(EINLOOM_ERROR_VALUE, "the value ", quote(word),
           " is not an integer, so it cannot be read as ", type.name);
    fits = number < 0x1p64;
    magnitude = fits ? static_cast<uint64_t>(number) : 0;
  }

  bool isSigned = type.kind == Kind::Signed;
  uint64_t highest = ~uint64_t{} >> (64 - type.bits + isSigned);
  fits &= (isNegative && !willNegate) || magnitude <= highest;
  fits &=
      (!isNegative && !willNegate) || magnitude <= (isSigned ? highest + 1 : 0);
  if (!fits)
    fail(EINLOOM_ERROR_VALUE, "the value ", quote(word),
         willNegate ? " or its negative" : "", " overflows ", type.name);
  storeInteger(isNegative ? -magnitude : magnitude, type, value);
}

void Numbers::readMixed(std::string_view word, std::byte *value) const {
  std::string_view real = word, imaginary = "0";
  if (isImaginary(word)) {
    // The parts meet at the last sign that is not an exponent's.
    size_t cut = word.size() - 1;
    while (cut > 0 && ((word[cut] != '+' && word[cut] != '-') ||
                       word.substr(cut - 1).find_first_of("eEdD") == 0))
      --cut;
    real = cut > 0 ? word.substr(0, cut) : "0";
    imaginary = word.substr(cut, word.size() - 1 - cut);
  }
  store(parseReal(real, kValue), value);
  store(parseReal(imaginary, "an imaginary part"), value + partBytes);
}

void Numbers::store(double number, std::byte *part) const {
  if (type.kind == Kind::Bool) {
    *part = static_cast<std::byte>(number != 0);
  } else if (partBytes == sizeof(double)) {
    std::memcpy(part, &number, sizeof(double));
  } else if (partBytes == sizeof(float) && !std::isnan(number)) {
    auto rounded = static_cast<float>(number);
    std::memcpy(part, &rounded, sizeof(float));
  } else {
    uint32_t code = narrow.encode(number);
    std::memcpy(part, &code, partBytes);
  }
}

double Numbers::load(const std::byte *part) const {
  uint64_t word = loadBytes(part, partBytes);
  return partBytes == sizeof(double) ? std::bit_cast<double>(word)
                                     : narrow.decode(word);
}

char *Numbers::write(const std::byte *value, char *out) const {
  if (type.kind == Kind::Bool || type.isInteger()) {
    int unused = 64 - type.bits;
    uint64_t high = loadBytes(value, partBytes) << unused;
    char *end = out + kLongestPart;
    if (type.kind == Kind::Signed)
      return std::to_chars(out, end, static_cast<int64_t>(high) >> unused).ptr;
    return std::to_chars(out, end,
                         type.isInteger() ? high >> unused : high != 0)
        .ptr;
  }
  out = writeReal(load(value), out);
  if (type.kind != Kind::Complex)
    return out;
  double imaginary = load(value + partBytes);
  if (notation == Notation::Pair || !std::signbit(imaginary))
    *out++ = notation == Notation::Pair ? ' ' : '+';
  out = writeReal(imaginary, out);
  if (notation != Notation::Pair)
    *out++ = 'j';
  return out;
}

void Numbers::negate(std::byte *value) const {
  if (type.isInteger())
    storeInteger(-loadBytes(value, partBytes), type, value);
  else if (type.kind != Kind::Bool)
    value[partBytes - 1] ^= kSignBit;
  conjugate(value);
}

void Numbers::conjugate(std::byte *value) const {
  if (type.kind == Kind::Complex)
    value[2 * partBytes - 1] ^= kSignBit;
}

} // namespace einloom::runtime::io
