#include "runtime/tensor/describe.h"

#include "runtime/abi/abi.h"
#include "runtime/abi/element_types.h"
#include "runtime/support/error.h"

namespace einloom::runtime {
namespace {

const char *nameOf(DLDeviceType type) {
  switch (type) {
  case kDLCUDA:
    return "CUDA";
  case kDLCUDAManaged:
    return "CUDA managed";
  case kDLOpenCL:
    return "OpenCL";
  case kDLVulkan:
    return "Vulkan";
  case kDLMetal:
    return "Metal";
  case kDLVPI:
    return "VPI";
  case kDLROCM:
    return "ROCm";
  case kDLOneAPI:
    return "oneAPI";
  case kDLWebGPU:
    return "WebGPU";
  case kDLHexagon:
    return "Hexagon";
  case kDLMAIA:
    return "MAIA";
  case kDLTrn:
    return "Trainium";
  default:
    return nullptr;
  }
}

} // namespace

std::ostream &operator<<(std::ostream &stream, const Label &label) {
  stream << label.function << ": " << label.role;
  return label.index < 0 ? stream : stream << ' ' << label.index;
}

std::string describe(DLDataType type) {
  const abi::ElementType *known = abi::findElementType(type.code, type.bits);
  std::string name =
      known ? std::string(known->name)
            : concat("DLPack code ", +type.code, " of ", +type.bits, " bits");
  return type.lanes == 1 ? name : concat(name, " in ", type.lanes, " lanes");
}

std::string describe(DLDevice device) {
  if (const char *name = nameOf(device.device_type))
    return concat(name, " device ", device.device_id);
  return concat("device ", device.device_id, " of DLPack type ",
                static_cast<int>(device.device_type));
}

std::string describe(std::span<const int64_t> sizes) {
  std::string text;
  for (int64_t size : sizes)
    text.append(text.empty() ? "" : ", ")
        .append(size == LOOM_DYNAMIC ? "?" : std::to_string(size));
  return concat('(', text, sizes.size() == 1 ? ",)" : ")");
}

} // namespace einloom::runtime
