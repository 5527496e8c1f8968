// The settings that come from the environment.
#include "runtime/jit/jit.h"

#include <cstdlib>
#include <unistd.h>

namespace einloom::jit {
namespace {

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

std::string findCacheDirectory() {
  if (std::string chosen = variable("EINLOOM_CACHE_DIR"); !chosen.empty())
    return chosen;
  // The XDG specification says to ignore a relative path.
  if (std::string base = variable("XDG_CACHE_HOME"); base.starts_with('/'))
    return base + "/einloom";
  if (std::string home = variable("HOME"); home.starts_with('/'))
    return home + "/.cache/einloom";
  return {};
}

} // namespace

Settings Settings::fromEnvironment(std::string compiler) {
  Settings settings;
  settings.compiler = std::move(compiler);
  settings.cacheDirectory = findCacheDirectory();
  std::string reference = variable("EINLOOM_REFERENCE");
  settings.reference = !reference.empty() && reference != "0";
  settings.tiles = variable("_EINLOOM_TILES");
  if (std::string limit = variable("_EINLOOM_TIMEOUT_MS"); !limit.empty())
    settings.timeout = std::chrono::milliseconds(std::stoll(limit));
  for (char **entry = environ; entry && *entry; ++entry)
    settings.environment.emplace_back(*entry);
  return settings;
}

} // namespace einloom::jit
