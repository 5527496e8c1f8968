// A loaded module and its functions: what the C API's handles point to. Neither
// changes after loading, so calls need no lock.
#ifndef EINLOOM_RUNTIME_MODULE_MODULE_H
#define EINLOOM_RUNTIME_MODULE_MODULE_H

#include "runtime/call/signature.h"
#include "runtime/module/reader.h"
#include "runtime/module/shared_object.h"
#include "runtime/support/file.h"

#include <deque>
#include <optional>
#include <vector>

struct EinloomFunction : einloom::runtime::Signature {
  EinloomFunction(const EinloomModule &module, const LoomFunction &code)
      : Signature(code), module(module) {}

  const EinloomModule &module;
};

struct EinloomModule {
  // `image` holds a .loom file, which errors call `name`.
  EinloomModule(einloom::runtime::Mapping image, std::string_view name,
                einloom::runtime::Verify verify);

  EinloomModule(std::shared_ptr<const einloom::runtime::Mapping> image,
                std::string_view name, einloom::runtime::Verify verify);

  const EinloomFunction &find(std::string_view name) const;

  std::deque<EinloomFunction> functions;
  const uint8_t *constants = nullptr;

private:
  // Kept only for its constants.
  std::shared_ptr<const einloom::runtime::Mapping> file;
  std::optional<einloom::runtime::SharedObject> code;
};

#endif
