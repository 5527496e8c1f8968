// Checks a .loom file and picks the part for a CPU, before any of it runs.
#ifndef EINLOOM_RUNTIME_MODULE_READER_H
#define EINLOOM_RUNTIME_MODULE_READER_H

#include "runtime/module/cpu.h"

#include <string_view>

namespace einloom::runtime {

// Checking constants reads them all, which mapping a large model should not.
enum class Verify : uint8_t { Code, CodeAndConstants };

struct ModuleParts {
  std::string_view code;
  std::string_view constants;
};

// Errors call the file `name`.
ModuleParts readModule(std::string_view file, std::string_view name, Cpu cpu,
                       Verify verify);

} // namespace einloom::runtime

#endif
