// Module files for the tests, and a folder to keep them in.
#ifndef EINLOOM_TESTS_RUNTIME_MODULES_H
#define EINLOOM_TESTS_RUNTIME_MODULES_H

#include "runtime/jit/jit.h"
#include "runtime/module/cpu.h"

#include <filesystem>
#include <gmock/gmock.h>

namespace einloom::test {

using testing::HasSubstr;

std::string readFile(const std::filesystem::path &path);
void writeFile(const std::filesystem::path &path, std::string_view content);

// One variant of a module file, with the code of fixture.c.
struct Code {
  int edition = 1;
  runtime::Cpu cpu = {runtime::Cpu::host().machine, 0};
};
std::string moduleFile(const std::vector<Code> &variants = {{}},
                       const std::string &constants = "");

// Throws if the file does not load.
jit::ModulePtr load(std::string_view file);

// Calls one of the fixture's functions.
int32_t valueOf(const jit::ModulePtr &module, const char *function);

// How many entries a folder has.
int64_t countFiles(const std::filesystem::path &folder);

class InFolder : public testing::Test {
protected:
  InFolder();
  ~InFolder() override;

  std::filesystem::path folder;
};

// Matches a status, and the message that came with it.
MATCHER_P2(failsWith, status, text, "") {
  *result_listener << "with the message: " << einloom_last_error();
  return arg == status && std::string_view(einloom_last_error()).find(text) !=
                              std::string_view::npos;
}

// Matches a function that throws a runtime::Error.
inline auto throwsError(EinloomStatus status, const std::string &text) {
  using runtime::Error;
  return testing::Throws<Error>(
      testing::AllOf(testing::Field(&Error::status, status),
                     testing::Property(&Error::what, HasSubstr(text))));
}

} // namespace einloom::test

#endif
