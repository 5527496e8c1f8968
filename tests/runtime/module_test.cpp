#include "runtime/abi/module_file.h"
#include "runtime/module/reader.h"
#include "runtime/support/hash.h"
#include "tests/runtime/modules.h"

#include <fstream>

namespace einloom::test {
namespace {

using runtime::Cpu;
using ModuleTest = InFolder;

jit::ModulePtr loadPath(const std::filesystem::path &path) {
  EinloomModule *module = nullptr;
  EXPECT_EQ(einloom_module_load(path.c_str(), &module), EINLOOM_OK)
      << einloom_last_error();
  return jit::ModulePtr(module);
}

int countLinesWith(const char *path, const char *text) {
  std::ifstream file(path);
  int count = 0;
  for (std::string line; std::getline(file, line);)
    count += line.find(text) != std::string::npos;
  return count;
}

TEST_F(ModuleTest, ListsFunctionsAndSignatures) {
  jit::ModulePtr module = load(moduleFile());
  ASSERT_EQ(einloom_module_function_count(module.get()), 2U);
  EXPECT_EQ(einloom_module_function(module.get(), 2), nullptr);
  const EinloomSignature *signature =
      einloom_function_signature(einloom_module_function(module.get(), 0));
  EXPECT_STREQ(signature->name, "edition");
  EXPECT_EQ(signature->cost, 7);
  EXPECT_EQ(signature->argument_count, 0U);
  ASSERT_EQ(signature->result_count, 1U);
  EXPECT_EQ(signature->results[0].dtype.bits, 32);

  const EinloomFunction *function = nullptr;
  EXPECT_THAT(einloom_module_find(module.get(), "main", &function),
              failsWith(EINLOOM_ERROR_VALUE,
                        "no function \"main\"; it has edition, constant"));
}

TEST_F(ModuleTest, PassesConstants) {
  std::string file = moduleFile({{}}, "\x15");
  writeFile(folder / "m.loom", file);
  for (const jit::ModulePtr &module :
       {load(file), loadPath(folder / "m.loom")}) {
    std::filesystem::remove(folder / "m.loom");
    file.assign(file.size(), 'x');
    EXPECT_EQ(valueOf(module, "constant"), 21);
  }
}

TEST_F(ModuleTest, APathThatIsLoadedAgainGivesItsNewCode) {
  std::vector<jit::ModulePtr> modules;
  for (int i = 0; i < 20; ++i) {
    writeFile(folder / "m.loom", moduleFile({{1 + i % 2}}));
    modules.push_back(loadPath(folder / "m.loom"));
  }
  for (int i = 0; i < 20; ++i)
    EXPECT_EQ(valueOf(modules[i], "edition"), 1 + i % 2);
}

TEST_F(ModuleTest, HoldsNoDescriptorAndUnloadsWhenFreed) {
  auto mappings = [] {
    return countLinesWith("/proc/self/maps", "memfd:einloom");
  };
  int64_t descriptors = countFiles("/proc/self/fd");
  int before = mappings();
  jit::ModulePtr module = load(moduleFile());
  EXPECT_GT(mappings(), before);
  EXPECT_EQ(countFiles("/proc/self/fd"), descriptors);

  EinloomResult result{};
  ASSERT_EQ(einloom_call(einloom_module_function(module.get(), 0), nullptr, 0,
                         &result, 1),
            EINLOOM_OK);
  module.reset();
  EXPECT_EQ(mappings(), before);
  EXPECT_EQ(*static_cast<int32_t *>(result.allocated->dl_tensor.data), 1);
  result.allocated->deleter(result.allocated);
}

TEST_F(ModuleTest, ChoosesTheBestVariantThatTheCpuRuns) {
  Cpu base{abi::kX86, 0}, v3{abi::kX86, abi::kX86V3},
      v4{abi::kX86, abi::kX86V3 | abi::kX86V4};
  std::string file = moduleFile({{2, v3}, {3, v4}, {1, base}});
  auto chosen = [&](Cpu cpu) {
    return runtime::ModuleFile(file, "m", runtime::Verify::Code)
        .variantFor(cpu)
        .code;
  };
  EXPECT_TRUE(chosen(base) == readFile(FIXTURE_FOLDER "/libfixture1.so"));
  EXPECT_TRUE(chosen({abi::kX86, abi::kX86V3 | abi::kAvxVnni}) ==
              readFile(FIXTURE_FOLDER "/libfixture2.so"));
  EXPECT_TRUE(chosen(v4) == readFile(FIXTURE_FOLDER "/libfixture3.so"));

  file = moduleFile({{1, v4}, {1, {abi::kAArch64, 0}}});
  EXPECT_THAT(
      [&] { chosen(v3); },
      throwsError(
          EINLOOM_ERROR_VALUE,
          "m has code for x86-64-v4, aarch64, but this CPU is x86-64-v3"));
}

TEST_F(ModuleTest, AnUnknownMachineIsNotTakenForThisOne) {
  Cpu unknown{Cpu::host().machine + 256, 0};
  EXPECT_THAT([&] { load(moduleFile({{1, unknown}})); },
              throwsError(EINLOOM_ERROR_VALUE, "code for an unknown target"));
}

TEST_F(ModuleTest, RefusesVariantsThatOverlap) {
  std::string file = moduleFile({{1}, {2}});
  constexpr size_t kFirst = sizeof(abi::FileHeader),
                   kSize = sizeof(abi::Variant);
  constexpr size_t kChecked = offsetof(abi::FileHeader, fileSize);
  file.replace(kFirst + kSize, kSize, file.substr(kFirst, kSize));
  uint64_t sum =
      runtime::checksum(file.substr(kChecked, kFirst + 2 * kSize - kChecked));
  file.replace(offsetof(abi::FileHeader, checksum), sizeof(sum),
               reinterpret_cast<const char *>(&sum), sizeof(sum));
  EXPECT_THAT([&] { load(file); },
              throwsError(EINLOOM_ERROR_VALUE, "overlaps"));
}

TEST_F(ModuleTest, SeesTheFeaturesThatTheSystemReports) {
  auto reported = [](const char *flag) {
    return countLinesWith("/proc/cpuinfo", flag) > 0;
  };
  auto detected = [](uint32_t feature) {
    return (Cpu::host().features & feature) != 0;
  };
  EXPECT_EQ(detected(abi::kX86V3), reported(" avx2"));
  EXPECT_EQ(detected(abi::kX86V4), reported(" avx512vl"));
  EXPECT_EQ(detected(abi::kAvxVnni), reported(" avx_vnni"));
  EXPECT_EQ(detected(abi::kAvx512Vnni), reported(" avx512_vnni"));
  EXPECT_EQ(detected(abi::kAvx512Bf16), reported(" avx512_bf16"));
  EXPECT_EQ(detected(abi::kSse4a), reported(" sse4a"));
  EXPECT_EQ(detected(abi::kDotProd), reported(" asimddp"));
}

TEST_F(ModuleTest, RefusesAFileWithAnyByteChangedOrMissing) {
  const std::string file = moduleFile({{1}, {2, {abi::kAArch64, ~0U}}}, "abc");
  constexpr size_t kHeaders =
      sizeof(abi::FileHeader) + 2 * sizeof(abi::Variant);
  for (size_t at = 0; at < file.size(); at += at < kHeaders ? 1 : 97) {
    std::string damaged = file;
    damaged[at] ^= 0x40;
    EXPECT_THAT([&] { load(damaged); },
                throwsError(EINLOOM_ERROR_VALUE, "the data "))
        << at;
    EXPECT_THAT([&] { load(file.substr(0, at)); },
                throwsError(EINLOOM_ERROR_VALUE, "the data "))
        << at;
  }
}

TEST_F(ModuleTest, SaysWhyAFileDoesNotLoad) {
  auto refusal = [](const char *text) {
    return throwsError(EINLOOM_ERROR_VALUE, text);
  };
  EXPECT_THAT([] { load("func.func @main() { return }"); },
              refusal("is not an Einloom module"));
  EXPECT_THAT([] { load(moduleFile({{3}})); },
              refusal("has ABI version 2, expected 1"));
  std::string file = moduleFile({{}}, "abc");
  file.back() = 'x';
  EXPECT_THAT([&] { load(file); },
              refusal("the checksum of its constants is wrong"));
  file[offsetof(abi::FileHeader, formatVersion)] = 9;
  EXPECT_THAT([&] { load(file); },
              refusal("has format version 9, but the newest that this release "
                      "of Einloom reads is 2"));

  EinloomModule *module = nullptr;
  EinloomStatus status =
      einloom_module_load((folder / "absent").c_str(), &module);
  EXPECT_EQ(errno, ENOENT);
  EXPECT_THAT(status, failsWith(EINLOOM_ERROR_OS, "absent: No such file"));
  EXPECT_THAT(einloom_module_load(folder.c_str(), &module),
              failsWith(EINLOOM_ERROR_OS, "Is a directory"));
  EXPECT_THAT(einloom_module_load(nullptr, &module),
              failsWith(EINLOOM_ERROR_VALUE, "`path` is null"));
  EXPECT_EQ(module, nullptr);
}

} // namespace
} // namespace einloom::test
