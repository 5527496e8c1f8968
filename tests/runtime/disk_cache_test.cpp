#include "runtime/jit/build_id.h"
#include "tests/runtime/fake_compiler.h"

#include <thread>

namespace einloom::test {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public WithFakeCompiler {
protected:
  // Whether the module came from the disk. It has to work either way.
  bool hits() {
    jit::Counters before = jit::counters();
    EXPECT_EQ(valueOf(compile(), "constant"), 21);
    jit::Counters after = jit::counters();
    EXPECT_EQ(after.compiles + after.diskHits,
              before.compiles + before.diskHits + 1);
    return after.diskHits > before.diskHits;
  }

  bool hits(std::string_view source) {
    request.source = source;
    return hits();
  }

  fs::path onlyEntry() {
    EXPECT_EQ(countFiles(cache), 1);
    return *fs::directory_iterator(cache);
  }
};

TEST_F(DiskCacheTest, TheKeyCoversSourceOptionsAndCompiler) {
  const std::vector<std::function<void()>> changes{
      [] {},
      [&] { request.source = "other"; },
      [&] { request.function = "f"; },
      [&] { request.layouts = {{0, {1}}}; },
      [&] { request.layouts = {{0, {2}}}; },
      [&] { request.options = {"--einsum"}; },
      [&] { request.targets = {"x86-64", "x86-64-v4"}; },
      [&] { settings.reference = true; },
      [&] { settings.tiles = "aarch64"; },
      [&] { setScript("cat ./module"); },
  };
  for (const auto &change : changes) {
    change();
    EXPECT_FALSE(hits());
    EXPECT_TRUE(hits());
  }
}

TEST_F(DiskCacheTest, AProgramIsKnownByItsBuildId) {
  std::string program = FIXTURE_FOLDER "/libfixture1.so";
  writeFile(folder / "moved", readFile(program) + "as if stripped or signed");
  EXPECT_EQ(jit::buildId(folder / "moved"), jit::buildId(program));
  EXPECT_NE(jit::buildId(FIXTURE_FOLDER "/libfixture2.so"),
            jit::buildId(program));
}

TEST_F(DiskCacheTest, ADamagedOrForeignEntryIsCompiledAnew) {
  compile();
  std::string sound = readFile(onlyEntry()), badCode = sound,
              badConstant = sound;
  badCode[1000] ^= 1;
  badConstant.back() ^= 1;
  std::string otherCpu = moduleFile({{1, {runtime::Cpu::host().machine, ~0U}}});
  for (const std::string &content :
       {std::string(), sound.substr(0, 500), badCode, badConstant, otherCpu}) {
    writeFile(onlyEntry(), content);
    EXPECT_FALSE(hits());
    EXPECT_TRUE(hits());
  }
}

TEST_F(DiskCacheTest, ALoadedModuleSurvivesDamageToItsEntry) {
  compile();
  jit::ModulePtr module = compile();
  fs::resize_file(onlyEntry(), 0);
  EXPECT_EQ(valueOf(module, "constant"), 21);
}

TEST_F(DiskCacheTest, KeepsWhatWasEmittedWithOptions) {
  setScript("echo >> runs; cat");
  auto runs = [&] {
    EXPECT_EQ(jit::emit(settings, request, "bytecode"), "source");
    return fs::file_size(folder / "runs");
  };
  EXPECT_EQ(runs(), 1U);
  EXPECT_FALSE(exists(cache));
  request.options = {"--transform=x"};
  EXPECT_EQ(runs(), 2U);
  EXPECT_EQ(runs(), 2U);
  writeFile(onlyEntry(), "S" + readFile(onlyEntry()).substr(1));
  EXPECT_EQ(runs(), 3U);
}

TEST_F(DiskCacheTest, ALargeModuleIsMappedFromTheFileThatTheCompilerWrote) {
  writeFile(folder / "module",
            moduleFile({{}}, std::string(jit::kMaxCopiedBytes, '\x15')));
  setScript("cat module; stat -L -c %i /proc/$$/fd/1 | cat > inode");
  jit::SourceFile source(runtime::File::inMemory("source"));
  request.sourceFile = &source;
  EXPECT_FALSE(hits());
  EXPECT_TRUE(hits());
  EXPECT_EQ(std::stoull(readFile(folder / "inode")),
            runtime::File::open(onlyEntry()).status().st_ino);
}

TEST_F(DiskCacheTest, AFullDiskSendsALargeModuleThroughMemory) {
  setScript(
      "test -e tried && exec cat module; touch tried; echo half; exit 74");
  jit::SourceFile source(runtime::File::inMemory("source"));
  request.sourceFile = &source;
  EXPECT_FALSE(hits());
}

TEST_F(DiskCacheTest, IsPrivateAndTrustsNothingThatOthersCanWrite) {
  compile();
  EXPECT_EQ(fs::status(cache).permissions(), fs::perms::owner_all);
  fs::permissions(onlyEntry(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(hits());
  EXPECT_TRUE(hits());
  fs::permissions(cache, fs::perms::group_write, fs::perm_options::add);
  EXPECT_FALSE(hits());
  EXPECT_FALSE(hits("other"));
  EXPECT_EQ(countFiles(cache), 1);
}

TEST_F(DiskCacheTest, WorksWithADeletedUnwritableOrAbsentFolder) {
  compile();
  fs::remove_all(cache.parent_path());
  EXPECT_FALSE(hits());
  EXPECT_TRUE(hits());
  for (const fs::path &path : {folder / "module" / "cache", fs::path()}) {
    settings.cacheDirectory = path;
    EXPECT_FALSE(hits());
    EXPECT_FALSE(hits());
  }
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedAndOnlyItsOwnFiles) {
  settings.cacheBytes = 2 * fs::file_size(folder / "module");
  auto use = [&](std::string_view source) {
    std::this_thread::sleep_for(
        std::chrono::milliseconds(20)); // a tick of file times
    return hits(source);
  };
  use("a");
  writeFile(cache / "model.loom", "the user's");
  use("b");
  EXPECT_TRUE(use("a"));
  use("c");
  EXPECT_EQ(countFiles(cache), 3);
  EXPECT_TRUE(use("a"));
  EXPECT_TRUE(use("c"));
  EXPECT_FALSE(use("b"));
  EXPECT_EQ(readFile(cache / "model.loom"), "the user's");
}

TEST_F(DiskCacheTest, RacingWritersLeaveOneSoundEntry) {
  {
    std::vector<std::jthread> writers(8);
    for (std::jthread &writer : writers)
      writer =
          std::jthread([&] { EXPECT_EQ(valueOf(compile(), "constant"), 21); });
  }
  EXPECT_EQ(valueOf(load(readFile(onlyEntry())), "constant"), 21);
}

// Exits after printing what the settings are with only `variables` set.
void printSettings(
    std::initializer_list<std::pair<const char *, const char *>> variables) {
  clearenv();
  for (auto [name, value] : variables)
    setenv(name, value, 1);
  jit::Settings settings = jit::Settings::fromEnvironment("");
  std::fprintf(stderr, "[%s] %d", settings.cacheDirectory.c_str(),
               settings.reference);
  _exit(0);
}

TEST(SettingsDeathTest, ComeFromTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::ExitedWithCode ends(0);
  EXPECT_EXIT(
      printSettings({{"EINLOOM_CACHE_DIR", "c"}, {"XDG_CACHE_HOME", "/x"}}),
      ends, R"(\[c\] 0)");
  EXPECT_EXIT(
      printSettings({{"XDG_CACHE_HOME", "/x"}, {"EINLOOM_REFERENCE", "0"}}),
      ends, R"(\[/x/einloom\] 0)");
  EXPECT_EXIT(printSettings({{"XDG_CACHE_HOME", "x"}, {"HOME", "/h"}}), ends,
              R"(\[/h/.cache/einloom\])");
  EXPECT_EXIT(printSettings({{"EINLOOM_REFERENCE", "1"}}), ends, R"(\[\] 1)");
}

} // namespace
} // namespace einloom::test
