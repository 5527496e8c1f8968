// A loaded module and its functions: what the C API's handles point to. Neither
// changes after loading, so calls need no lock.
#ifndef EINLOOM_RUNTIME_MODULE_MODULE_H
#define EINLOOM_RUNTIME_MODULE_MODULE_H

#include "einloom/einloom.h"
#include "runtime/abi/abi.h"
#include "runtime/memory/block.h"
#include "runtime/module/reader.h"
#include "runtime/module/shared_object.h"
#include "runtime/support/file.h"

#include <deque>
#include <optional>
#include <vector>

struct EinloomFunction {
  EinloomFunction(const EinloomModule &module, const LoomFunction &code);
  EinloomFunction(const EinloomFunction &) = delete;
  EinloomFunction &operator=(const EinloomFunction &) = delete;

  const EinloomModule &module;
  const LoomFunction &code;
  std::vector<EinloomType> arguments;
  std::vector<EinloomType> results;
  EinloomSignature signature;
};

struct EinloomModule {
  // `image` holds a .loom file, which errors call `name`.
  EinloomModule(einloom::runtime::Mapping image, std::string_view name,
                einloom::runtime::Verify verify);

  const EinloomFunction &find(std::string_view name) const;

  std::deque<EinloomFunction> functions;
  const uint8_t *constants = nullptr;
  uint8_t *prepared = nullptr;

private:
  einloom::runtime::Mapping file; // kept only for its constants
  einloom::runtime::Block preparedBlock;
  std::optional<einloom::runtime::SharedObject> code;
};

#endif
