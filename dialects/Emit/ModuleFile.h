// Writes the file that runtime/abi/module_file.h lays out.
#ifndef EINLOOM_DIALECTS_EMIT_MODULEFILE_H
#define EINLOOM_DIALECTS_EMIT_MODULEFILE_H

#include "dialects/Emit/Constants.h"
#include "dialects/Target/Target.h"

namespace mlir::loom {

struct Variant {
  const Target *target;
  std::string sharedObject;
};

void writeModuleFile(ArrayRef<Variant> variants, std::string description,
                     const ConstantPool &constants, raw_ostream &out);

} // namespace mlir::loom

#endif
