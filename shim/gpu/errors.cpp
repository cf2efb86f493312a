#include "gpu/errors.h"

#include <cuda.h>
#include <driver_types.h>

#include <algorithm>

#include "gpu/newer_errors.h"
#include "support/text.h"

namespace cudaguard {
namespace {

struct ErrorName {
  int code;
  const char* name;
};

// Both lists are taken from the toolkit's headers when the build is configured.
constexpr std::initializer_list<ErrorName> kDriverNames{
#include "driver_errors.inc"
};
constexpr std::initializer_list<ErrorName> kRuntimeNames{
#include "runtime_errors.inc"
};

}  // namespace

std::string_view error_name(int code, Api api) {
  const auto& names = api == Api::driver ? kDriverNames : kRuntimeNames;
  const auto* found = std::ranges::find(names, code, &ErrorName::code);
  if (found != names.end()) return found->name;
  const auto* newer = std::ranges::find(kNewerErrors, code, &NewerError::code);
  if (newer == kNewerErrors.end()) return "";
  return api == Api::driver ? newer->in_driver : newer->in_runtime;
}

std::string error_text(int code, Api api) {
  const std::string_view name = error_name(code, api);
  return name.empty() ? text("error {}", code) : text("{} ({})", name, code);
}

bool is_sticky(int code) {
  switch (code) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK: return true;
    default: return false;
  }
}

bool is_capture_error(int code) {
  return code >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && code <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

bool is_startup_error(int code) {
  return code == cudaErrorInitializationError || code == cudaErrorStubLibrary || code == cudaErrorInsufficientDriver ||
         code == cudaErrorNoDevice || (code >= cudaErrorSystemNotReady && code <= cudaErrorMpsMaxConnectionsReached);
}

bool is_code_mismatch(int code) {
  return code == CUDA_ERROR_NO_BINARY_FOR_GPU || code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

std::string version_text(int cuda_version) { return text("{}.{}", cuda_version / 1000, cuda_version % 1000 / 10); }

}  // namespace cudaguard
