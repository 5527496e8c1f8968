// How the builders refuse a user's mistake. The error code tells a front end
// which of its exceptions to raise.
#ifndef EINLOOM_DIALECTS_BUILDERS_ERRORS_H
#define EINLOOM_DIALECTS_BUILDERS_ERRORS_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/Error.h"

namespace einloom {

inline constexpr std::errc kTypeError = std::errc::not_supported;
inline constexpr std::errc kValueError = std::errc::invalid_argument;
inline constexpr std::errc kMemoryError = std::errc::not_enough_memory;

inline llvm::Error typeError(const llvm::Twine &message) {
  return llvm::createStringError(std::make_error_code(kTypeError), message);
}

inline llvm::Error valueError(const llvm::Twine &message) {
  return llvm::createStringError(std::make_error_code(kValueError), message);
}

inline llvm::Error memoryError(const llvm::Twine &message) {
  return llvm::createStringError(std::make_error_code(kMemoryError), message);
}

} // namespace einloom

#endif
