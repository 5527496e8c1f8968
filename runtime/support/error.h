// Failures travel as exceptions inside the runtime, and as a status outside.
#ifndef EINLOOM_RUNTIME_SUPPORT_ERROR_H
#define EINLOOM_RUNTIME_SUPPORT_ERROR_H

#include "einloom/einloom.h"

#include <sstream>
#include <stdexcept>
#include <string>

namespace einloom::runtime {

class Error : public std::runtime_error {
public:
  Error(EinloomStatus status, const std::string &message, int osError = 0)
      : std::runtime_error(message), status(status), osError(osError) {}

  EinloomStatus status;
  int osError; // errno, for EINLOOM_ERROR_OS
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(EinloomStatus status,
                                                 const Parts &...parts) {
  throw Error(status, concat(parts...));
}

// Throws "cannot <action>: <what `code` means>".
[[noreturn]] void failOs(int code, const std::string &action);

// Inside a handler: sets the thread's last error and errno from the exception.
EinloomStatus reportCurrentException() noexcept;

} // namespace einloom::runtime

#endif
