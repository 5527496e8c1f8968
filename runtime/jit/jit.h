// Turns MLIR into a loaded module, through the disk cache or a child process.
//
// Any thread may call these functions. They throw runtime::Error, or
// std::bad_alloc.
#ifndef EINLOOM_RUNTIME_JIT_JIT_H
#define EINLOOM_RUNTIME_JIT_JIT_H

#include "einloom/einloom.h"
#include "runtime/jit/source_file.h"
#include "runtime/support/error.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace einloom::jit {

// Leaves room for 8 GiB of constants as hexadecimal text.
inline constexpr uint64_t kMaxSourceBytes = uint64_t{16} << 30;

// Up to this size, a source stays in memory and a module is a private copy.
// Beyond it, each is a file on the cache's disk, which is mapped.
inline constexpr uint64_t kMaxCopiedBytes = uint64_t{16} << 20;

struct Settings {
  std::string compiler;                 // the path of einloom-compile
  std::string cacheDirectory;           // empty for no disk cache
  bool reference = false;               // use the plain-loops lowering
  std::string tiles;                    // another target's tiling, for tests
  std::vector<std::string> environment; // the compiler's, as NAME=value
  uint64_t cacheBytes = uint64_t{4} << 30;
  // Far above any sound compilation: it only ends one that would never finish.
  std::chrono::milliseconds timeout = std::chrono::minutes(10);

  // Reads EINLOOM_CACHE_DIR (else the XDG cache), EINLOOM_REFERENCE, and for
  // tests _EINLOOM_TILES and _EINLOOM_TIMEOUT_MS. No other thread may be
  // changing the environment.
  static Settings fromEnvironment(std::string compiler);
};

// The strides of one argument in elements, each possibly EINLOOM_DYNAMIC.
struct Layout {
  size_t argument;
  std::vector<int64_t> strides;
};

struct Request {
  std::string_view source;       // MLIR text or bytecode
  std::string sourceName{};      // what diagnostics call it; may be empty
  std::string function{};        // empty for every public function
  std::vector<Layout> layouts{}; // needs `function`; the rest are row-major

  // Called on this thread about every 50 ms while the compiler runs. If it
  // throws, the compiler is killed and reaped and the exception passes on.
  std::function<void()> poll{};

  std::vector<std::string> options{};     // further ones of einloom-compile
  std::vector<std::string> targets{};     // empty for this CPU's
  const SourceFile *sourceFile = nullptr; // replaces `source`
};

struct ModuleDeleter {
  void operator()(EinloomModule *module) const { einloom_module_free(module); }
};
using ModulePtr = std::unique_ptr<EinloomModule, ModuleDeleter>;

// The bytes of a sound module file. A bad program, a crash and a time-out all
// throw EINLOOM_ERROR_COMPILE, with the compiler's diagnostics.
runtime::Mapping build(const Settings &settings, const Request &request);

// Builds and loads.
ModulePtr compile(const Settings &settings, const Request &request);

// The output of `--emit=stage`. It is cached if the request has options, which
// make it a step towards a module and not a question from a user.
std::string emit(const Settings &settings, const Request &request,
                 std::string_view stage);

// What `build` has done in this process.
struct Counters {
  uint64_t compiles;
  uint64_t diskHits;
};
Counters counters();

} // namespace einloom::jit

#endif
