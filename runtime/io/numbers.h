// The values of entries, between text and any element type.
#ifndef EINLOOM_RUNTIME_IO_NUMBERS_H
#define EINLOOM_RUNTIME_IO_NUMBERS_H

#include "runtime/abi/element_types.h"
#include "runtime/io/fields.h"
#include "runtime/sparse/floats.h"

#include <cstddef>

namespace einloom::runtime::io {

// How a line gives its value.
enum class Notation : uint8_t {
  Absent,  // it is 1
  Integer, // a real number that is whole
  Real,
  Pair,  // a real and an imaginary part, in two fields
  Mixed, // a real number, or a complex one as in 1-2.5j
};

class Numbers {
public:
  // With `willNegate`, it refuses an integer whose negative does not fit.
  Numbers(const abi::ElementType &type, Notation notation,
          bool willNegate = false);

  // Refuses a number that an integer type cannot hold. Floats are rounded.
  void read(Fields &fields, std::byte *value) const;

  // Writes up to kLongest characters, which read back as the same number in any
  // type that holds it, and returns their end.
  char *write(const std::byte *value, char *out) const;
  static constexpr int kLongest = 64;

  void negate(std::byte *value) const;
  void conjugate(std::byte *value) const;

  const abi::ElementType &type;

private:
  void readInteger(std::string_view word, std::byte *value) const;
  void readMixed(std::string_view word, std::byte *value) const;
  // These are of one part of a complex number, or of all of a real one.
  void store(double number, std::byte *part) const;
  double load(const std::byte *part) const;

  const Notation notation;
  const bool willNegate;
  const int partBytes;
  const NarrowFloat narrow;
};

// Whether a word in Notation::Mixed is complex.
constexpr bool isImaginary(std::string_view word) {
  return word.ends_with('j') || word.ends_with('J');
}

} // namespace einloom::runtime::io

#endif
