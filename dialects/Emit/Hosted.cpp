#include "dialects/Emit/Hosted.h"

#include "runtime/abi/compiler.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Parallel.h"

#include <csignal>
#include <fstream>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace mlir::loom {

void deferToHost() {
  unsigned threads = 0;
  if (llvm::StringRef(std::getenv(einloom::abi::kHostedVariable))
          .getAsInteger(10, threads))
    return;
  llvm::parallel::strategy = llvm::hardware_concurrency(threads);

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If the host has gone already, nobody reads the diagnostics.
  if (pollfd pipe{STDERR_FILENO, 0, 0}; poll(&pipe, 1, 0) > 0)
    _exit(einloom::abi::kCannotWrite);

  rlimit nothing{};
  setrlimit(RLIMIT_CORE, &nothing);
  std::ofstream("/proc/self/oom_score_adj") << "1000";

  llvm::install_out_of_memory_new_handler();
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { _exit(einloom::abi::kOutOfMemory); });
}

} // namespace mlir::loom
