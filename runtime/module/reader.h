// Checks a .loom file and picks the part for a CPU, before any of it runs.
#ifndef EINLOOM_RUNTIME_MODULE_READER_H
#define EINLOOM_RUNTIME_MODULE_READER_H

#include "runtime/abi/module_file.h"
#include "runtime/module/cpu.h"

#include <string_view>
#include <vector>

namespace einloom::runtime {

// Checking constants reads them all, which mapping a large model should not.
enum class Verify : uint8_t { Code, CodeAndConstants };

// The parts of a sound file, as views of it.
class ModuleFile {
public:
  struct Variant {
    Cpu needs;
    std::string_view code;

    std::string_view target() const;
  };

  // Errors call the file `name`.
  ModuleFile(std::string_view file, std::string_view name, Verify verify);

  // The fastest that `cpu` runs, or null.
  const Variant *findVariant(Cpu cpu) const;
  // The same, but it throws if there is none.
  const Variant &variantFor(Cpu cpu) const;

  uint32_t version = 0;
  std::vector<Variant> variants;
  std::string_view description;
  std::string_view constants;

private:
  abi::FileHeader readHeader() const;
  std::string_view section(abi::Section where, const char *what,
                           bool verify = true) const;
  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const;

  std::string_view file;
  std::string_view name;
};

} // namespace einloom::runtime

#endif
