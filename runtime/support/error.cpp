#include "runtime/support/error.h"

#include <cerrno>
#include <system_error>

namespace einloom::runtime {

void failOs(int code, const std::string &action) {
  throw Error(
      code == ENOMEM ? EINLOOM_ERROR_MEMORY : EINLOOM_ERROR_OS,
      concat("cannot ", action, ": ", std::generic_category().message(code)),
      code);
}

EinloomStatus reportCurrentException() noexcept {
  try {
    throw;
  } catch (const Error &error) {
    einloom_set_last_error(error.what());
    errno = error.osError;
    return error.status;
  } catch (const std::bad_alloc &) {
    einloom_set_last_error("out of memory");
    return EINLOOM_ERROR_MEMORY;
  } catch (const std::exception &error) {
    einloom_set_last_error(error.what());
  } catch (...) {
    einloom_set_last_error("an exception of an unknown type");
  }
  return EINLOOM_ERROR_INTERNAL;
}

} // namespace einloom::runtime
