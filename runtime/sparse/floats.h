// Floats of any width up to a double's, converted by their bits. That rounds
// once, keeps the payload of a NaN, and needs nothing of the CPU.
#ifndef EINLOOM_RUNTIME_SPARSE_FLOATS_H
#define EINLOOM_RUNTIME_SPARSE_FLOATS_H

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <dlpack/dlpack.h>

namespace einloom::runtime {

class NarrowFloat {
public:
  // Any real floating-point type but float64.
  explicit NarrowFloat(DLDataType type)
      : bits(type.bits), fractionBits(fractionBitsOf(type)),
        bias((1 << (bits - fractionBits - 2)) - 1),
        hasInfinity(type.code != kDLFloat8_e4m3fn) {}

  double decode(uint32_t code) const {
    uint64_t sign = uint64_t{code >> (bits - 1)} << 63;
    uint64_t magnitude = code & allOnes(), fraction = code & fractionMask();
    uint64_t widened = fraction << (kDoubleFraction - fractionBits);
    auto exponent = static_cast<int>(magnitude >> fractionBits);
    if (magnitude >= overflow())
      return std::bit_cast<double>(sign | kDoubleInfinity |
                                   (hasInfinity ? widened : kDoubleQuiet));
    if (exponent == 0)
      return std::ldexp(sign ? -static_cast<double>(fraction) : fraction,
                        1 - bias - fractionBits);
    uint64_t rebiased = exponent - bias + kDoubleBias;
    return std::bit_cast<double>(sign | rebiased << kDoubleFraction | widened);
  }

  // Rounds to nearest, with ties to even.
  uint32_t encode(double value) const {
    auto word = std::bit_cast<uint64_t>(value);
    uint64_t sign = word >> 63 << (bits - 1);
    uint64_t fraction = word & ((uint64_t{1} << kDoubleFraction) - 1);
    int dropped = kDoubleFraction - fractionBits;
    if (std::isnan(value)) {
      uint64_t payload = fraction >> dropped;
      return sign | overflow() | (payload ? payload : kDoubleQuiet >> dropped);
    }
    int exponent = static_cast<int>(word << 1 >> (kDoubleFraction + 1)) -
                   kDoubleBias + bias;
    // A subnormal keeps fewer bits. A carry runs on into the exponent.
    dropped = std::min(dropped + std::max(1 - exponent, 0), 63);
    fraction |= uint64_t{1} << kDoubleFraction;
    fraction += (uint64_t{1} << (dropped - 1)) - 1 + (fraction >> dropped & 1);
    uint64_t high = std::max(exponent - 1, 0);
    return sign |
           std::min((high << fractionBits) + (fraction >> dropped), overflow());
  }

private:
  static constexpr int kDoubleFraction = 52, kDoubleBias = 1023;
  static constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << 52;
  static constexpr uint64_t kDoubleQuiet = uint64_t{1} << 51;

  static int fractionBitsOf(DLDataType type) {
    if (type.bits == 8)
      return type.code == kDLFloat8_e4m3fn ? 3 : 2;
    return type.bits == 32 ? 23 : type.code == kDLBfloat ? 7 : 10;
  }

  uint64_t allOnes() const { return (uint64_t{1} << (bits - 1)) - 1; }
  uint64_t fractionMask() const { return (uint64_t{1} << fractionBits) - 1; }
  // The code after the largest number: infinity, or else the one NaN.
  uint64_t overflow() const {
    return hasInfinity ? allOnes() & ~fractionMask() : allOnes();
  }

  int bits, fractionBits, bias;
  bool hasInfinity;
};

} // namespace einloom::runtime

#endif
