// A program that is too large to keep in memory. It is hashed once, and the
// compiler maps the very file, so its constants are never copied on the way.
#ifndef EINLOOM_RUNTIME_JIT_SOURCE_FILE_H
#define EINLOOM_RUNTIME_JIT_SOURCE_FILE_H

#include "runtime/support/file.h"

#include <cstdint>

namespace einloom::jit {

struct SourceFile {
  // Nothing may write to `content` any more.
  explicit SourceFile(const runtime::File &content);

  runtime::File file;
  uint64_t size;
  std::string digest;
};

} // namespace einloom::jit

#endif
