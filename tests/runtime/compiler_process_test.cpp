#include "tests/runtime/fake_compiler.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace einloom::test {
namespace {

class CompilerProcessTest : public WithFakeCompiler {
protected:
  void expectError(const std::string &script, const std::string &message) {
    setScript(script);
    EXPECT_THAT([&] { compile(); },
                throwsError(EINLOOM_ERROR_COMPILE, message));
  }

  void TearDown() override {
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left behind";
    EXPECT_EQ(countFiles("/proc/self/fd"), descriptors);
  }

  int64_t descriptors = countFiles("/proc/self/fd");
};

TEST_F(CompilerProcessTest, PassesOptionsAsTheyAre) {
  setScript(R"(printf '%s\n' "$@")");
  settings.reference = true;
  settings.tiles = "aarch64";
  request.function = "a b";
  request.sourceName = "$(echo x); '";
  request.layouts = {{1, {EINLOOM_DYNAMIC, -1, 0}}};
  EXPECT_EQ(jit::emit(settings, request, "asm"),
            runtime::concat(
                "--target=", runtime::Cpu::host().bestTarget().name,
                "\n--tiles=aarch64\n--function=a b\n--source-name=$(echo x); '"
                "\n--reference\n--strides=1:?,-1,0\n--emit=asm\n"));
  request.function.push_back('\0');
  EXPECT_THAT([&] { compile(); },
              throwsError(EINLOOM_ERROR_VALUE, "null character"));
}

TEST_F(CompilerProcessTest, MovesMoreThanAPipeHoldsInEveryDirection) {
  std::string source(5'000'000, 'x');
  request.source = source;
  setScript("head -c 1000000 /dev/zero >&2; cat");
  EXPECT_TRUE(jit::emit(settings, request, "linalg") == source);
}

TEST_F(CompilerProcessTest, ReportsErrorsAndCrashes) {
  expectError("echo 'm:1:2: error: no' >&2; exit 1", "m:1:2: error: no");
  expectError("ulimit -c 0; echo trace >&2; kill -SEGV $$",
              "the compiler crashed (Segmentation fault):\ntrace");
  expectError("cat module; exit 3", "the compiler crashed (exit status 3)");
  expectError("head -c 100 module", "the compiler's output is damaged");
  EXPECT_FALSE(exists(cache));
}

TEST_F(CompilerProcessTest, ReportsACompilerThatCannotRun) {
  permissions(std::filesystem::path(settings.compiler),
              std::filesystem::perms::owner_read);
  EXPECT_THAT([&] { compile(); },
              throwsError(EINLOOM_ERROR_OS, "Permission denied"));
  settings.compiler = folder / "absent";
  EXPECT_THAT([&] { compile(); },
              throwsError(EINLOOM_ERROR_OS, "absent: No such file"));
}

TEST_F(CompilerProcessTest, StopsACompilerThatHangs) {
  settings.timeout = std::chrono::milliseconds(100);
  expectError("sleep 1000", "stopped after 0.1 seconds");
  expectError("exec 2>&-; sleep 1000", "stopped after 0.1 seconds");
}

TEST_F(CompilerProcessTest, AnExceptionFromThePollEndsTheCompiler) {
  setScript("sleep 1000");
  request.poll = [] { throw std::range_error("interrupted"); };
  EXPECT_THROW(compile(), std::range_error);
}

TEST_F(CompilerProcessTest, WorksWhenTheHostIgnoresItsChildren) {
  auto *handler = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(valueOf(compile(), "constant"), 21);
  expectError("echo wrong >&2; exit 1", "wrong");
  expectError("kill -KILL $$", "the compiler crashed");
  std::signal(SIGCHLD, handler);
}

TEST_F(CompilerProcessTest, WorksWhenTheHostHasClosedItsStreams) {
  setScript("cat");
  pid_t child = fork();
  if (child == 0) {
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    _exit(jit::emit(settings, request, "linalg") != "source");
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(CompilerProcessTest, RefusesASourcePastTheLimitWithoutReadingIt) {
  size_t size = jit::kMaxSourceBytes + 1;
  void *unreadable =
      mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  request.source = {static_cast<char *>(unreadable), size};
  expectError("cat module", "the limit is 17179869184");
  munmap(unreadable, size);
}

} // namespace
} // namespace einloom::test
