// Runs a program to its end, whatever the host has done to its signals and
// descriptors, and leaves no process or file behind.
#ifndef EINLOOM_RUNTIME_JIT_PROCESS_H
#define EINLOOM_RUNTIME_JIT_PROCESS_H

#include "runtime/support/file.h"

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

namespace einloom::jit {

struct Command {
  std::vector<std::string> arguments; // the first is the program's path
  std::vector<std::string> environment;
  const runtime::File &input;
  const runtime::File &output;
  std::chrono::milliseconds timeout;
  // Gets the diagnostics so far, which it may change. It may throw.
  std::function<void(std::string &)> poll;
};

struct Outcome {
  bool timedOut = false;
  // As from waitpid. A host that ignores SIGCHLD, or reaps every child itself,
  // leaves none to collect.
  std::optional<int> status;
  std::string diagnostics;
};

Outcome runProcess(const Command &command);

// If the host has closed a standard stream, a new file takes its number. It
// would get what is printed there, and be lost when the stream is set up again.
runtime::File aboveStandardStreams(const runtime::File &file);

} // namespace einloom::jit

#endif
