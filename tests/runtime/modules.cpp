#include "tests/runtime/modules.h"

#include "runtime/abi/module_file.h"
#include "runtime/support/file.h"
#include "runtime/support/hash.h"

#include <cstring>
#include <fstream>

namespace einloom::test {
namespace {

abi::Section append(std::string &file, const std::string &bytes) {
  abi::Section section{file.size(), bytes.size(), runtime::checksum(bytes)};
  file += bytes;
  return section;
}

void check(EinloomStatus status) {
  if (status != EINLOOM_OK)
    runtime::fail(status, einloom_last_error());
}

} // namespace

std::string readFile(const std::filesystem::path &path) {
  return std::string(runtime::Mapping::map(runtime::File::open(path)).bytes());
}

void writeFile(const std::filesystem::path &path, std::string_view content) {
  std::ofstream(path, std::ios::binary) << content;
}

std::string moduleFile(const std::vector<Code> &variants,
                       const std::string &constants) {
  std::vector<abi::Variant> table;
  size_t tableBytes = variants.size() * sizeof(abi::Variant);
  std::string file(sizeof(abi::FileHeader) + tableBytes, '\0');
  for (const Code &code : variants) {
    std::string object = readFile(
        runtime::concat(FIXTURE_FOLDER "/libfixture", code.edition, ".so"));
    abi::Section section = append(file, object);
    table.push_back({code.cpu.machine, code.cpu.features, section, {}});
  }
  abi::FileHeader header{};
  header.magic = abi::kMagic;
  header.formatVersion = abi::kFormatVersion;
  header.variantCount = table.size();
  size_t padding = -file.size() % abi::kConstantsAlignment;
  header.description =
      append(file, std::string(constants.empty() ? 0 : padding, ' '));
  if (!constants.empty())
    header.constants = append(file, constants);
  header.fileSize = file.size();

  std::memcpy(file.data(), &header, sizeof(header));
  std::memcpy(file.data() + sizeof(header), table.data(), tableBytes);
  constexpr size_t kChecked = offsetof(abi::FileHeader, fileSize);
  header.checksum = runtime::checksum(
      file.substr(kChecked, sizeof(header) - kChecked + tableBytes));
  std::memcpy(file.data(), &header, sizeof(header));
  return file;
}

jit::ModulePtr load(std::string_view file) {
  EinloomModule *module = nullptr;
  check(einloom_module_load_memory(file.data(), file.size(), &module));
  return jit::ModulePtr(module);
}

int32_t valueOf(const jit::ModulePtr &module, const char *function) {
  const EinloomFunction *found = nullptr;
  check(einloom_module_find(module.get(), function, &found));
  int32_t value = -1;
  DLTensor tensor{&value, {kDLCPU, 0}, 0, {kDLInt, 32, 1}, nullptr, nullptr, 0};
  EinloomResult result{&tensor, 0, nullptr};
  check(einloom_call(found, nullptr, 0, &result, 1));
  return value;
}

int64_t countFiles(const std::filesystem::path &folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

InFolder::InFolder() {
  std::string pattern = testing::TempDir() + "einloom test $(x) XXXXXX";
  folder = mkdtemp(pattern.data());
}

InFolder::~InFolder() { std::filesystem::remove_all(folder); }

} // namespace einloom::test
