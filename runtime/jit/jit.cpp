#include "runtime/jit/jit.h"

#include "runtime/jit/build_id.h"
#include "runtime/jit/disk_cache.h"
#include "runtime/jit/process.h"
#include "runtime/module/module.h"
#include "runtime/support/hash.h"

#include <atomic>
#include <cstring>
#include <sys/wait.h>

namespace einloom::jit {
namespace {

using runtime::concat;
using runtime::fail;
using runtime::Mapping;
using Options = std::vector<std::string>;

std::atomic<uint64_t> compiles = 0;
std::atomic<uint64_t> diskHits = 0;

std::string stridesOption(const Layout &layout) {
  std::string list;
  for (int64_t stride : layout.strides)
    list.append(list.empty() ? "" : ",")
        .append(stride == EINLOOM_DYNAMIC ? "?" : std::to_string(stride));
  return concat("--strides=", layout.argument, ':', list);
}

// Everything but the source that decides what the compiler writes.
Options optionsFor(const Settings &settings, const Request &request) {
  Options options;
  auto add = [&](const char *option, std::string_view value) {
    if (value.find('\0') != std::string_view::npos)
      fail(EINLOOM_ERROR_VALUE, "the compiler's ", option,
           " holds a null character");
    if (!value.empty())
      options.push_back(concat("--", option, '=', value));
  };
  add("target", runtime::Cpu::host().bestTarget().name);
  add("tiles", settings.tiles);
  add("function", request.function);
  add("source-name", request.sourceName);
  if (settings.reference)
    options.emplace_back("--reference");
  for (const Layout &layout : request.layouts)
    options.push_back(stridesOption(layout));
  return options;
}

void checkSize(const Request &request) {
  if (request.source.size() > kMaxSourceBytes)
    fail(EINLOOM_ERROR_COMPILE, "the source has ", request.source.size(),
         " bytes, but the limit is ", kMaxSourceBytes);
}

std::string cacheKey(const Settings &settings, const Request &request,
                     const Options &options) {
  std::string parts =
      buildId(settings.compiler) + runtime::digest(request.source);
  for (const std::string &option : options)
    parts.append(option).push_back('\0');
  return runtime::digest(parts);
}

// Returns the compiler's output, or throws what it had to say.
Mapping runCompiler(const Settings &settings, const Request &request,
                    Options options) {
  options.insert(options.begin(), settings.compiler);
  Outcome outcome =
      runProcess({std::move(options), settings.environment, request.source,
                  settings.timeout, request.poll});
  if (outcome.timedOut)
    fail(EINLOOM_ERROR_COMPILE, "the compiler was stopped after ",
         std::chrono::duration<double>(settings.timeout).count(), " seconds");

  // Where the status is lost, output means success: it is written last.
  constexpr int kUserError = W_EXITCODE(1, 0);
  int status =
      outcome.status.value_or(outcome.output.bytes().empty() ? kUserError : 0);
  if (status == 0)
    return std::move(outcome.output);

  std::string &said = outcome.diagnostics;
  said.erase(said.find_last_not_of('\n') + 1);
  if (status == kUserError)
    fail(EINLOOM_ERROR_COMPILE,
         said.empty() ? "the compiler crashed without a message" : said);
  fail(EINLOOM_ERROR_COMPILE, "the compiler crashed (",
       WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                           : concat("exit status ", WEXITSTATUS(status)),
       said.empty() ? ")" : "):\n", said);
}

constexpr const char *kName = "the compiler's output";

// Null for an entry that is missing or, for whatever reason, does not load.
ModulePtr loadCached(const DiskCache &cache, const std::string &key) try {
  std::optional<Mapping> entry = cache.find(key);
  if (!entry)
    return nullptr;
  return ModulePtr(new EinloomModule(std::move(*entry), kName,
                                     runtime::Verify::CodeAndConstants));
} catch (const runtime::Error &) {
  return nullptr;
}

void checkOutput(const Mapping &output) try {
  readModule(output.bytes(), kName, runtime::Cpu::host(),
             runtime::Verify::Code);
} catch (const runtime::Error &error) {
  fail(EINLOOM_ERROR_COMPILE, error.what());
}

} // namespace

ModulePtr compile(const Settings &settings, const Request &request) {
  checkSize(request);
  Options options = optionsFor(settings, request);
  DiskCache cache(settings.cacheDirectory, settings.cacheBytes);
  std::string key = cacheKey(settings, request, options);
  if (ModulePtr module = loadCached(cache, key)) {
    ++diskHits;
    return module;
  }

  Mapping output = runCompiler(settings, request, std::move(options));
  checkOutput(output);
  ++compiles;
  cache.store(key, output.bytes());
  // The copy gives the constants huge pages, which a file in memory lacks.
  return ModulePtr(new EinloomModule(Mapping::copy(output.bytes()), kName,
                                     runtime::Verify::Code));
}

std::string emit(const Settings &settings, const Request &request,
                 std::string_view stage) {
  checkSize(request);
  Options options = optionsFor(settings, request);
  options.push_back(concat("--emit=", stage));
  return std::string(
      runCompiler(settings, request, std::move(options)).bytes());
}

Counters counters() { return {compiles, diskHits}; }

} // namespace einloom::jit
