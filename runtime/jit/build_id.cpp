#include "runtime/jit/build_id.h"

#include "runtime/memory/block.h"
#include "runtime/support/file.h"
#include "runtime/support/hash.h"

#include <algorithm>
#include <elf.h>

namespace einloom::jit {
namespace {

std::string_view skip(std::string_view bytes, size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

// What lies past the end reads as zero.
template <typename Record>
Record readRecord(std::string_view bytes) {
  Record record{};
  bytes.copy(reinterpret_cast<char *>(&record), sizeof(record));
  return record;
}

std::string_view findInNotes(std::string_view notes) {
  constexpr size_t kPadding = 4;
  while (!notes.empty()) {
    auto note = readRecord<Elf64_Nhdr>(notes);
    std::string_view owner = skip(notes, sizeof(note));
    std::string_view content =
        skip(owner, runtime::roundUp(note.n_namesz, kPadding));
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with(ELF_NOTE_GNU))
      return content.substr(0, note.n_descsz);
    notes = skip(content, runtime::roundUp(note.n_descsz, kPadding));
  }
  return {};
}

std::string_view identifyingBytes(std::string_view program) {
  if (!program.starts_with(ELFMAG))
    return program;
  auto header = readRecord<Elf64_Ehdr>(program);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    auto segment = readRecord<Elf64_Phdr>(
        skip(program, header.e_phoff + i * header.e_phentsize));
    if (segment.p_type != PT_NOTE)
      continue;
    std::string_view id = findInNotes(
        skip(program, segment.p_offset).substr(0, segment.p_filesz));
    if (!id.empty())
      return id;
  }
  return program;
}

} // namespace

std::string buildId(const std::string &path) {
  auto program = runtime::Mapping::map(runtime::File::open(path));
  return runtime::digest(identifyingBytes(program.bytes()));
}

} // namespace einloom::jit
