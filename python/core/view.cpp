#include "python/core/view.h"

#include <algorithm>

namespace einloom::python {
namespace {

std::string deviceName(int64_t type) {
  switch (type) {
  case kDLCUDA:
    return "cuda";
  case kDLCUDAManaged:
    return "cuda_managed";
  case kDLOpenCL:
    return "opencl";
  case kDLVulkan:
    return "vulkan";
  case kDLMetal:
    return "metal";
  case kDLROCM:
    return "rocm";
  case kDLOneAPI:
    return "oneapi";
  case kDLWebGPU:
    return "webgpu";
  case kDLHexagon:
    return "hexagon";
  default:
    return concat("DLDeviceType ", type);
  }
}

} // namespace

void checkDevice(int64_t type, int64_t id, const Role &role) {
  // Pinned memory belongs to the host.
  if (type != kDLCPU && type != kDLCUDAHost && type != kDLROCMHost)
    fail(EINLOOM_ERROR_BUFFER, role.str(), " is on the device ",
         deviceName(type), ":", id, ", but it must be on the CPU");
}

void failUnsupportedType(std::string_view name, const Role &role) {
  std::string known;
  for (const ElementType &type : abi::kElementTypes)
    known += concat(known.empty() ? "" : ", ", type.name);
  fail(EINLOOM_ERROR_TYPE, role.str(), " has the unsupported element type ",
       name, "; expected one of ", known);
}

void View::assign(const DLTensor &tensor, uint64_t flags, const Role &role) {
  checkDevice(tensor.device.device_type, tensor.device.device_id, role);
  auto [code, bits, lanes] = tensor.dtype;
  type = abi::findElementType(code, bits);
  if (!type || lanes != 1)
    failUnsupportedType(concat("(DLPack code ", int{code}, ", bits ", int{bits},
                               ", lanes ", lanes, ")"),
                        role);
  setRank(tensor.ndim, role);
  if (rank > 0 && !tensor.shape)
    fail(EINLOOM_ERROR_BUFFER, role.str(), " has ", rank,
         " dimensions but no shape");
  for (int32_t d = 0; d < rank; ++d) {
    shape[d] = tensor.shape[d];
    if (shape[d] < 0)
      fail(EINLOOM_ERROR_VALUE, role.str(), " has the negative size ", shape[d],
           " in dimension ", d);
  }
  if (tensor.strides)
    std::copy_n(tensor.strides, rank, strides.begin());
  else
    setRowMajor();
  if (!tensor.data && !isEmpty())
    fail(EINLOOM_ERROR_BUFFER, role.str(), " has elements but no memory");
  data = tensor.data ? static_cast<char *>(tensor.data) + tensor.byte_offset
                     : nullptr;
  this->flags = flags;
}

void View::setRank(int64_t rank, const Role &role) {
  if (rank < 0 || rank > abi::kMaxRank)
    fail(EINLOOM_ERROR_VALUE, role.str(), " has ", rank,
         " dimensions, but the limit is ", abi::kMaxRank);
  this->rank = static_cast<int32_t>(rank);
}

// Here and below, products wrap: the runtime refuses sizes that overflow.
void View::setRowMajor() {
  uint64_t stride = 1;
  for (int32_t d = rank - 1; d >= 0; --d) {
    strides[d] = static_cast<int64_t>(stride);
    stride *= shape[d];
  }
}

bool View::isRowMajor() const {
  uint64_t stride = 1;
  for (int32_t d = rank - 1; d >= 0; --d) {
    if (shape[d] != 1 && strides[d] != static_cast<int64_t>(stride))
      return isEmpty();
    stride *= shape[d];
  }
  return true;
}

bool View::isEmpty() const {
  return std::ranges::count(sizes(), int64_t{0}) > 0;
}

} // namespace einloom::python
