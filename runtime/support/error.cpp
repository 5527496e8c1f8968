#include "runtime/support/error.h"

#include <system_error>

namespace einloom::runtime {

void failOs(int code, const std::string &action) {
  throw Error(
      code == ENOMEM ? EINLOOM_ERROR_MEMORY : EINLOOM_ERROR_OS,
      concat("cannot ", action, ": ", std::generic_category().message(code)),
      code);
}

} // namespace einloom::runtime
