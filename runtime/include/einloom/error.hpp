// What the C++ interface throws in place of a status.
#ifndef EINLOOM_ERROR_HPP
#define EINLOOM_ERROR_HPP

#include "einloom.h"

#include <stdexcept>
#include <string>

namespace einloom {

class Error : public std::runtime_error {
public:
  Error(EinloomStatus status, const std::string &message)
      : std::runtime_error(message), code(status) {}

  EinloomStatus status() const { return code; }

private:
  EinloomStatus code;
};

namespace detail {

inline void check(EinloomStatus status) {
  if (status != EINLOOM_OK)
    throw Error(status, einloom_last_error());
}

// C would silently stop at a null character.
inline const char *cString(const std::string &text) {
  if (text.find('\0') != std::string::npos)
    throw Error(EINLOOM_ERROR_VALUE, "a name or path holds a null character");
  return text.c_str();
}

} // namespace detail
} // namespace einloom

#endif
