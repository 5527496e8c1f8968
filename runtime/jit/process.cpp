// Input and output are files, so neither side can block the other or
// raise SIGPIPE. Only diagnostics use a pipe, whose end wakes the parent.
#include "runtime/jit/process.h"

#include "runtime/support/error.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace einloom::jit {
namespace {

using runtime::failOs;
using runtime::File;

// Soon enough that Ctrl-C feels immediate.
constexpr int kPollMilliseconds = 50;

// A diagnostic can quote a line that holds a whole constant.
constexpr size_t kMaxDiagnosticBytes = size_t{16} << 10;

std::vector<char *> pointersTo(const std::vector<std::string> &strings) {
  std::vector<char *> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i)
    pointers[i] = const_cast<char *>(strings[i].c_str());
  return pointers;
}

class Child {
public:
  Child(const Command &command, const std::array<File, 3> &streams) {
    std::vector<char *> arguments = pointersTo(command.arguments);
    std::vector<char *> environment = pointersTo(command.environment);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, streams[stream].get(), stream);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    // In a group of its own, the child leaves Ctrl-C for the host to interpret.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                              POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    int code = posix_spawn(&pid, arguments[0], &actions, &attributes,
                           arguments.data(), environment.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
      failOs(code, "run " + command.arguments[0]);
  }
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;

  ~Child() {
    if (hasEnded())
      return;
    kill(-pid, SIGKILL);
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  bool hasEnded() {
    if (!ended) {
      int collected = 0;
      pid_t found = waitpid(pid, &collected, WNOHANG);
      ended = found != 0;
      if (found == pid)
        status = collected;
    }
    return ended;
  }

  std::optional<int> status;

private:
  pid_t pid = 0;
  bool ended = false;
};

// Waits a little for text and appends it. Closes `pipe` at its end.
bool readSome(File &pipe, int milliseconds, std::string &text) {
  pollfd wanted{pipe.get(), POLLIN, 0};
  if (poll(&wanted, 1, milliseconds) <= 0)
    return false;
  std::array<char, 4096> buffer;
  ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
  if (size == 0)
    pipe = File();
  if (size <= 0)
    return false;
  text.append(buffer.data(),
              std::min<size_t>(size, kMaxDiagnosticBytes - text.size()));
  return true;
}

} // namespace

File aboveStandardStreams(const File &file) {
  File moved(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (int code = errno; !moved)
    failOs(code, "duplicate a descriptor");
  return moved;
}

Outcome runProcess(const Command &command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    failOs(errno, "create a pipe");
  File pipe(ends[0]);
  std::array<File, 3> streams;
  streams[STDERR_FILENO] = aboveStandardStreams(File(ends[1]));
  streams[STDIN_FILENO] = aboveStandardStreams(command.input);
  streams[STDOUT_FILENO] = aboveStandardStreams(command.output);

  Child child(command, streams);
  streams = {};

  using Clock = std::chrono::steady_clock;
  Outcome outcome;
  Clock::time_point start = Clock::now(), polled = start;
  while (!child.hasEnded()) {
    // Once the pipe has closed, the end is a moment away.
    readSome(pipe, pipe ? kPollMilliseconds : 1, outcome.diagnostics);
    Clock::time_point now = Clock::now();
    if (now - polled >= std::chrono::milliseconds(kPollMilliseconds)) {
      polled = now;
      command.poll(outcome.diagnostics);
    }
    if (now - start > command.timeout && !child.hasEnded()) {
      outcome.timedOut = true;
      return outcome;
    }
  }
  while (outcome.diagnostics.size() < kMaxDiagnosticBytes &&
         readSome(pipe, 0, outcome.diagnostics)) {
  }
  outcome.status = child.status;
  return outcome;
}

} // namespace einloom::jit
