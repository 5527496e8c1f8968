#include "runtime/jit/progress.h"

#include "runtime/abi/compiler.h"
#include "runtime/support/error.h"

#include <cstdio>
#include <unistd.h>

namespace einloom::jit {
namespace {

// Nobody wonders about a shorter wait.
constexpr std::chrono::seconds kPatience(1);

void show(const std::string &line) {
  std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
}

} // namespace

Progress::Progress()
    : wanted(isatty(STDERR_FILENO)), start(std::chrono::steady_clock::now()) {}

Progress::~Progress() {
  if (!shown.empty())
    show("");
}

void Progress::update(std::string &diagnostics) {
  if (!wanted)
    return;
  while (true) {
    size_t mark = diagnostics.find(abi::kProgressMark);
    size_t end = diagnostics.find('\n', mark);
    if (end == std::string::npos)
      break;
    stage = diagnostics.substr(mark + 1, end - mark - 1);
    diagnostics.erase(mark, end + 1 - mark);
  }
  auto waited = std::chrono::floor<std::chrono::seconds>(
      std::chrono::steady_clock::now() - start);
  std::string line =
      runtime::concat("einloom: compiling for ", waited.count(), " s: ", stage);
  if (waited >= kPatience && line != shown)
    show(shown = line);
}

} // namespace einloom::jit
