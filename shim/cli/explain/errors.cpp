#include "cli/explain/errors.h"

#include <algorithm>
#include <vector>

#include "gpu/newer_errors.h"

namespace cudaguard::explain {
namespace {

std::vector<CudaError> known_errors() {
  std::vector<CudaError> errors{
#include "error_messages.inc"
  };
  for (const auto& [code, in_driver, in_runtime, message] : kNewerErrors) {
    if (std::ranges::count(errors, code, &CudaError::code) == 0)
      errors.push_back({code, in_runtime.empty() ? in_driver : in_runtime, message});
  }
  return errors;
}

// Old number, today's number. Those that are not here kept theirs, if it is under 100.
constexpr std::initializer_list<std::pair<int, int>> kRenumbered{
    {1, 52},   {4, 719},  {5, 53},   {6, 702},  {7, 701},  {8, 98},   {10, 101}, {11, 1},   {14, 205}, {15, 206},
    {29, 4},   {30, 999}, {33, 400}, {34, 600}, {36, 708}, {38, 100}, {39, 214}, {40, 302}, {41, 303}, {42, 215},
    {47, 200}, {48, 209}, {50, 704}, {51, 705}, {54, 216}, {55, 5},   {56, 6},   {57, 7},   {58, 8},   {59, 710},
    {60, 711}, {61, 712}, {62, 713}, {63, 304}, {64, 217}, {70, 800}, {71, 801}, {72, 714}, {73, 715}, {74, 716},
    {75, 717}, {76, 718}, {77, 700}, {78, 218}, {79, 219}, {80, 220}, {81, 221}, {82, 720}, {83, 802}, {84, 401}};
constexpr int kLastOldNumber = 84;

// clang-format off
const std::initializer_list<Advice> kAdvice{
    {"cudaSuccess", "lost/* arch/no-code", "A program that prints this as an error read cudaGetLastError twice: the first read cleared the real error. That is often a launch of code that was not built for this GPU."},
    {"cudaErrorInvalidValue", "launch/*-limit launch/zero-extent launch/threads-per-block launch/shared-* launch/tensor-map memory/overrun memory/bad-pointer memory/*-free lost/stale", "CUDA uses this for any bad argument, and from CUDA 13 on for a bad launch shape too. It may also be left over from an earlier launch that was not checked."},
    {"cudaErrorMemoryAllocation", "memory/out-of-memory memory/wrapped-size", "The request does not fit beside what this process and others hold, or its size overflowed.", "cuda out of memory"},
    {"cudaErrorInitializationError", "device/forked device/driver-failed", "Most often the process was forked after its parent had started CUDA, as data loaders are.", "cannot re-initialize cuda in forked subprocess"},
    {"cudaErrorCudartUnloading", "", "A CUDA call came from a destructor after the runtime had shut down. It does no harm; free GPU objects before main returns to be rid of it."},
    {"cudaErrorInvalidConfiguration", "launch/*-limit launch/zero-extent launch/threads-per-block launch/launch-bounds", "The grid or the block is empty or too large for this GPU, which often happens only with an empty or a very large input."},
    {"cudaErrorInvalidPitchValue", "memory/pitch", "A pitch is smaller than the rows' width; both count bytes."},
    {"cudaErrorInvalidSymbol", "arch/no-code call/failed", "The call needs the __device__ or __constant__ variable itself, from a file that was built for this GPU."},
    {"cudaErrorInvalidDevicePointer", "memory/*-free", "Old runtimes say this when cudaFree is given memory twice, or memory that cudaMalloc did not return."},
    {"cudaErrorInvalidMemcpyDirection", "memory/bad-pointer", "The direction does not match the pointers; cudaMemcpyDefault works it out."},
    {"cudaErrorStubLibrary", "device/stub-driver", "The toolkit's link-time stub was loaded in place of the driver."},
    {"cudaErrorInsufficientDriver", "device/no-driver device/old-driver", "The driver is older than the runtime, or there is no driver library at all: CUDA says the same for both."},
    {"cudaErrorDevicesUnavailable", "call/failed", "The GPU is in exclusive mode and another process has it, or it is recovering from a fault."},
    {"cudaErrorInvalidDeviceFunction", "arch/*", "Old runtimes say this when the program has no code for the GPU. Otherwise the pointer is not a __global__ function."},
    {"cudaErrorNoDevice", "device/all-hidden device/visible-malformed device/no-gpu", "CUDA_VISIBLE_DEVICES hides every GPU, or the driver sees none, as in a container that was given none.", "no cuda gpus are available"},
    {"cudaErrorInvalidDevice", "device/ordinal device/rank-as-ordinal device/visible-too-late", "The program named a GPU that this process does not have. CUDA numbers the visible GPUs from 0, whatever CUDA_VISIBLE_DEVICES calls them."},
    {"cudaErrorDeviceUninitialized", "call/failed stream/*", "The thread has no current context, or its context was destroyed."},
    {"cudaErrorNoKernelImageForDevice", "arch/no-code arch/toolkit", "The program or one of its libraries was not built for this GPU; cudaguard inspect shows which.", "no kernel image is available"},
    {"cudaErrorECCUncorrectable", "fault/hardware", "The GPU's memory failed. The program is not to blame."},
    {"cudaErrorNvlinkUncorrectable", "fault/hardware", "A link between GPUs failed. The program is not to blame."},
    {"cudaErrorInvalidPtx", "arch/ptx-version call/failed", "The driver could not compile the PTX. Old drivers say this for PTX that is newer than they are."},
    {"cudaErrorUnsupportedPtxVersion", "arch/ptx-version", "The PTX comes from a toolkit that is newer than the driver."},
    {"cudaErrorInvalidResourceHandle", "stream/*", "A stream, event or kernel was destroyed, never created, or belongs to another device."},
    {"cudaErrorNotReady", "", "This is an answer, not a failure: the work has not finished yet."},
    {"cudaErrorIllegalAddress", "fault/illegal-address deep/out-of-bounds", "An earlier kernel used a bad address. The call that reports it only noticed, and every later call fails too.", "illegal memory access|illegal address"},
    {"cudaErrorLaunchOutOfResources", "launch/registers launch/launch-bounds", "The block needs more registers than the GPU has for one.", "too many resources requested"},
    {"cudaErrorLaunchTimeout", "fault/timeout", "A kernel ran for seconds on a GPU that drives a display."},
    {"cudaErrorAssert", "fault/assert", "An assert failed in an earlier kernel. In PyTorch that is usually an index or a class label out of range.", "device-side assert"},
    {"cudaErrorHardwareStackError", "fault/stack-overflow", "An earlier kernel overflowed or corrupted its stack."},
    {"cudaErrorIllegalInstruction", "fault/illegal-instruction", "An earlier kernel ran an instruction that it may not.", "illegal instruction was"},
    {"cudaErrorMisalignedAddress", "fault/misaligned-address", "An earlier kernel loaded or stored a wide type at an address that is not a multiple of its size."},
    {"cudaErrorInvalidAddressSpace", "fault/illegal-address", "An earlier kernel used an operation on the wrong kind of memory."},
    {"cudaErrorInvalidPc", "fault/illegal-instruction", "An earlier kernel jumped through a bad function pointer."},
    {"cudaErrorLaunchFailure", "fault/trap fault/illegal-address fault/hardware", "An earlier kernel failed. Old GPUs say this for an illegal address too."},
    {"cudaErrorCooperativeLaunchTooLarge", "launch/cooperative", "All blocks of a cooperative grid must be on the GPU at once."},
    {"cudaErrorSystemNotReady", "device/driver-failed", "On a machine with NVSwitch, the fabric manager is not running."},
    {"cudaErrorSystemDriverMismatch", "device/driver-failed", "The driver's library and its kernel module differ in version, as they do between an update and the reboot.", "driver/library version mismatch"},
    {"cudaErrorCompatNotSupportedOnDevice", "device/driver-failed", "A forward-compatibility library was loaded, and those work on data-centre GPUs only."},
    {"cudaErrorStreamCaptureUnsupported", "capture/broken", "The call waits or allocates, which is not allowed while a graph is being captured."},
    {"cudaErrorStreamCaptureInvalidated", "capture/*broken", "An earlier call broke the capture."},
    {"cudaErrorStreamCaptureImplicit", "capture/broken", "The default stream was used while another one was capturing."},
    {"cudaErrorStreamCaptureUnjoined", "capture/broken", "A stream that joined the capture was not joined back."},
    {"cudaErrorInvalidClusterSize", "launch/cluster-*", "The cluster does not divide the grid, or is too large."},
    {"cudaErrorVersionTranslation", "call/failed", "A graph's node holds something that this runtime is too old to describe; use the driver's call, or a newer runtime."},
    {"CUDA_ERROR_MULTICAST_RESOURCE_FULL", "call/failed", "The NVSwitch has no multicast slot left; with NCCL, use fewer communicators or set NCCL_NVLS_ENABLE=0."},
    {"cudaErrorInsufficientLoaderVersion", "call/failed", "The GPU code was packed by a toolkit that is newer than the driver."},
    {"cudaErrorStreamDetached", "call/failed", "The stream outlived its green context; destroy the streams first."},
    {"cudaErrorGraphRecaptureFailure", "call/failed", "A recapture must make the same nodes in the same order as the first capture. The graph is spoilt, so destroy it."},
    {"cudaErrorFabricNotReady", "device/driver-failed", "The fabric manager is still starting; try again, or raise CUDA_FABRIC_INIT_TIMEOUT_MS."},
    {"cudaErrorUnknown",  "device/driver-failed", "At start-up this usually means that the nvidia_uvm module is missing or stuck, as after a suspend; cudaguard doctor checks it."},
};
// clang-format on

}  // namespace

std::span<const CudaError> cuda_errors() {
  static const std::vector<CudaError> errors = known_errors();
  return errors;
}

const CudaError* error_numbered(int64_t code) {
  const auto found = std::ranges::find(cuda_errors(), code, &CudaError::code);
  return found != cuda_errors().end() ? &*found : nullptr;
}

const CudaError* error_once_numbered(int64_t old_code) {
  const auto* moved = std::ranges::find(kRenumbered, old_code, &std::pair<int, int>::first);
  if (moved != kRenumbered.end()) return error_numbered(moved->second);
  const bool came_later = std::ranges::count(kRenumbered, old_code, &std::pair<int, int>::second) != 0;
  return old_code <= kLastOldNumber && !came_later ? error_numbered(old_code) : nullptr;
}

int old_number_of(const CudaError& error) {
  for (int old_code = 0; old_code <= kLastOldNumber; old_code++) {
    if (error_once_numbered(old_code) == &error) return old_code;
  }
  return -1;
}

std::span<const Advice> all_advice() { return kAdvice; }

const Advice* advice_on(std::string_view name) {
  const auto* found = std::ranges::find(kAdvice, name, &Advice::name);
  return found != kAdvice.end() ? found : nullptr;
}

}  // namespace cudaguard::explain
