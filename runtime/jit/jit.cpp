#include "runtime/jit/jit.h"

#include "runtime/abi/compiler.h"
#include "runtime/executor/cpus.h"
#include "runtime/jit/build_id.h"
#include "runtime/jit/disk_cache.h"
#include "runtime/jit/process.h"
#include "runtime/jit/progress.h"
#include "runtime/module/reader.h"
#include "runtime/support/hash.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <sys/wait.h>

namespace einloom::jit {
namespace {

using runtime::concat;
using runtime::fail;
using runtime::File;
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
  for (const std::string &target : request.targets)
    options.push_back("--target=" + target);
  auto add = [&](const char *option, std::string_view value) {
    if (!value.empty())
      options.push_back(concat("--", option, '=', value));
  };
  if (request.targets.empty())
    add("target", runtime::Cpu::host().bestTarget().name);
  add("tiles", settings.tiles);
  add("function", request.function);
  add("source-name", request.sourceName);
  if (settings.reference)
    options.emplace_back("--reference");
  for (const Layout &layout : request.layouts)
    options.push_back(stridesOption(layout));
  options.insert(options.end(), request.options.begin(), request.options.end());
  for (const std::string &option : options)
    if (option.find('\0') != std::string::npos)
      fail(EINLOOM_ERROR_VALUE, "the compiler's ",
           option.substr(0, option.find('=')), " holds a null character");
  return options;
}

// One request to the compiler, and its place in the cache.
class Job {
public:
  Job(const Settings &settings, const Request &request,
      std::string_view stage = {})
      : cache(settings.cacheDirectory, settings.cacheBytes), settings(settings),
        request(request), options(optionsFor(settings, request)),
        isModule(stage.empty()) {
    uint64_t size =
        request.sourceFile ? request.sourceFile->size : request.source.size();
    if (size > kMaxSourceBytes)
      fail(EINLOOM_ERROR_COMPILE, "the source has ", size,
           " bytes, but the limit is ", kMaxSourceBytes);
    if (!isModule)
      options.push_back(concat("--emit=", stage));
  }

  std::string entryName() const {
    std::string parts = buildId(settings.compiler) +
                        (request.sourceFile ? request.sourceFile->digest
                                            : runtime::digest(request.source));
    for (const std::string &option : options)
      parts.append(option).push_back('\0');
    return runtime::digest(parts) + kEntrySuffix + (isModule ? "" : ".emitted");
  }

  // Returns the compiler's output, or throws what it had to say.
  File run() const {
    // A large module is written where it will stay, if the disk has room.
    if (request.sourceFile)
      if (File output = cache.unnamedFile(); output && writeTo(output))
        return output;
    File output = File::inMemory();
    if (!writeTo(output))
      fail(EINLOOM_ERROR_MEMORY, "the compiler's output does not fit memory");
    return output;
  }

  const DiskCache cache;

private:
  Outcome spawn(const File &output) const {
    Progress progress;
    Options arguments = options;
    arguments.insert(arguments.begin(), settings.compiler);
    if (isModule && progress.isWanted())
      arguments.emplace_back("--progress");
    Options environment = settings.environment;
    environment.push_back(
        concat(abi::kHostedVariable, '=', runtime::usableCpus()));
    File copy = request.sourceFile ? File() : File::inMemory(request.source);
    Outcome outcome =
        runProcess({std::move(arguments), std::move(environment),
                    request.sourceFile ? request.sourceFile->file : copy,
                    output, settings.timeout, [&](std::string &diagnostics) {
                      progress.update(diagnostics);
                      if (request.poll)
                        request.poll();
                    }});
    progress.update(outcome.diagnostics);
    return outcome;
  }

  // False if `output` had no room.
  bool writeTo(const File &output) const {
    Outcome outcome = spawn(output);
    if (outcome.timedOut)
      fail(EINLOOM_ERROR_COMPILE, "the compiler was stopped after ",
           std::chrono::duration<double>(settings.timeout).count(), " seconds");

    // Where the status is lost, output means success: it is written last.
    constexpr int kUserError = W_EXITCODE(abi::kBadProgram, 0);
    int status =
        outcome.status.value_or(output.status().st_size == 0 ? kUserError : 0);
    if (status == 0 || status == W_EXITCODE(abi::kCannotWrite, 0))
      return status == 0;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ)
      runtime::failOs(EFBIG, "write the compiler's output");

    std::string &said = outcome.diagnostics;
    said.erase(said.find_last_not_of('\n') + 1);
    if (status == W_EXITCODE(abi::kOutOfMemory, 0))
      fail(EINLOOM_ERROR_MEMORY, "the compiler ran out of memory",
           said.empty() ? "" : ":\n", said);
    if (status == kUserError)
      fail(EINLOOM_ERROR_COMPILE,
           said.empty() ? "the compiler crashed without a message" : said);
    fail(EINLOOM_ERROR_COMPILE, "the compiler crashed (",
         WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : concat("exit status ", WEXITSTATUS(status)),
         said.empty() ? ")" : "):\n", said);
  }

  const Settings &settings;
  const Request &request;
  Options options;
  bool isModule;
};

constexpr const char *kName = "the compiler's output";

// A copy is safe from whatever happens to the cache, and a mapping is shared.
bool staysMapped(const File &module) {
  return std::cmp_greater(module.status().st_size, kMaxCopiedBytes);
}

void check(const File &module, const Request &request, runtime::Verify verify) {
  Mapping image = Mapping::map(module);
  try {
    runtime::ModuleFile parts(image.bytes(), kName, verify);
    if (request.targets.empty())
      parts.variantFor(runtime::Cpu::host());
  } catch (const runtime::Error &error) {
    fail(EINLOOM_ERROR_COMPILE, error.what());
  }
}

bool isSoundModule(const File &entry, const Request &request) try {
  check(entry, request, runtime::Verify::CodeAndConstants);
  return true;
} catch (const runtime::Error &) {
  return false;
}

File moduleFor(const Settings &settings, const Request &request) {
  Job job(settings, request);
  std::string name = job.entryName();
  if (File entry = job.cache.find(name);
      entry && isSoundModule(entry, request)) {
    ++diskHits;
    return entry;
  }
  File output = job.run();
  check(output, request, runtime::Verify::Code);
  ++compiles;
  File entry = job.cache.store(name, output);
  return entry && staysMapped(entry) ? std::move(entry) : std::move(output);
}

std::string contentOf(const File &file) {
  return std::string(Mapping::map(file).bytes());
}

// Emitted output has no checksum of its own, so its entry ends with a digest.
std::optional<std::string> soundOutput(const File &entry) try {
  if (!entry || std::cmp_less(entry.status().st_size, runtime::kDigestLength))
    return std::nullopt;
  std::string output = contentOf(entry);
  std::string expected = output.substr(output.size() - runtime::kDigestLength);
  output.resize(output.size() - expected.size());
  if (runtime::digest(output) != expected)
    return std::nullopt;
  return output;
} catch (const runtime::Error &) {
  return std::nullopt;
}

} // namespace

Mapping build(const Settings &settings, const Request &request) {
  File module = moduleFor(settings, request);
  return staysMapped(module) ? Mapping::map(module) : Mapping::read(module);
}

// It goes through the C API, because the runtime may be another library.
ModulePtr compile(const Settings &settings, const Request &request) {
  File module = moduleFor(settings, request);
  Mapping image = Mapping::map(module);
  EinloomModule *loaded = nullptr;
  EinloomStatus status =
      staysMapped(module)
          ? einloom_module_load(concat("/proc/self/fd/", module.get()).c_str(),
                                &loaded)
          : einloom_module_load_memory(image.bytes().data(),
                                       image.bytes().size(), &loaded);
  if (int code = errno; status != EINLOOM_OK)
    throw runtime::Error(status, einloom_last_error(), code);
  return ModulePtr(loaded);
}

std::string emit(const Settings &settings, const Request &request,
                 std::string_view stage) {
  Job job(settings, request, stage);
  if (request.options.empty())
    return contentOf(job.run());
  std::string name = job.entryName();
  if (std::optional output = soundOutput(job.cache.find(name)))
    return std::move(*output);
  std::string output = contentOf(job.run());
  job.cache.store(name, File::inMemory(output + runtime::digest(output)));
  return output;
}

Counters counters() { return {compiles, diskHits}; }

} // namespace einloom::jit
