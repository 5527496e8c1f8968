// One line on a terminal that says what a long compilation is doing.
#ifndef EINLOOM_RUNTIME_JIT_PROGRESS_H
#define EINLOOM_RUNTIME_JIT_PROGRESS_H

#include <chrono>
#include <string>

namespace einloom::jit {

class Progress {
public:
  Progress();
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  // Erases the line.
  ~Progress();

  // Whether standard error is a terminal. If not, nothing is shown.
  bool isWanted() const { return wanted; }

  // Takes what `einloom-compile --progress` has added out of its diagnostics.
  void update(std::string &diagnostics);

private:
  bool wanted;
  std::chrono::steady_clock::time_point start;
  std::string stage = "starting";
  std::string shown;
};

} // namespace einloom::jit

#endif
