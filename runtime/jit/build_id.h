// Tells builds of the compiler apart, wherever and whenever they were
// installed.
#ifndef EINLOOM_RUNTIME_JIT_BUILD_ID_H
#define EINLOOM_RUNTIME_JIT_BUILD_ID_H

#include <string>

namespace einloom::jit {

// A digest of the program's ELF build id, or of all of it if it has none.
std::string buildId(const std::string &path);

} // namespace einloom::jit

#endif
