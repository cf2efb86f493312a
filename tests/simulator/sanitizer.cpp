// Stands in for libsanitizer-public.so. SIM_SANITIZER_TAKEN=1 plays another tool that has it.
#include <cstdio>
#include <utility>

#include "simulator/driver/patches.h"

using namespace simulator;

namespace {

constexpr int kLimitReached = 10;

// The real calls wait for all work, which never ends if a kernel waits for the host. This goes to standard output,
// where a test compares the guarded run with the bare one.
void complain_if_busy() {
  const std::lock_guard lock(state().mutex);
  for (CUstream stream : state().streams) {
    if (stream->busy_until > std::chrono::steady_clock::now() || (stream->gate != nullptr && stream->gate[0] == 0))
      std::puts("simulator: a patch waited for a kernel");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int sanitizerSubscribe(void** /*subscriber*/, cudaguard::sanitizer::Callback callback, void* /*data*/) {
  if (number_setting("SIM_SANITIZER_TAKEN", 0) != 0) return kLimitReached;
  patches().subscriber = callback;
  return 0;
}

extern cudaguard::sanitizer::Callback simulatorSubscriber;  // of the runtime's calls, as for CUPTI

int sanitizerEnableDomain(uint32_t /*on*/, void* /*subscriber*/, cudaguard::sanitizer::Domain domain) {
  if (domain == cudaguard::sanitizer::Domain::runtime_calls) simulatorSubscriber = patches().subscriber;
  return 0;
}

int sanitizerEnableCallback(uint32_t /*on*/, void* /*subscriber*/, uint32_t /*domain*/, uint32_t /*event*/) {
  return 0;
}
int sanitizerAddPatches(const void* /*image*/, CUcontext context) {
  const std::lock_guard lock(state().mutex);
  return context->is_green ? 1 : 0;
}
int sanitizerPatchInstructions(cudaguard::sanitizer::Instruction instruction, CUmodule module, const char* /*patch*/) {
  constexpr int kFirstWithTensorLoads = 13030;
  if (instruction == cudaguard::sanitizer::Instruction::tensor_load &&
      number_setting("SIM_SANITIZER", kFirstWithTensorLoads) < kFirstWithTensorLoads)
    return 1;
  const std::lock_guard lock(state().mutex);
  patches().chosen[module].insert(instruction);
  return 0;
}

int sanitizerPatchModule(CUmodule module) {
  complain_if_busy();
  const std::lock_guard lock(state().mutex);
  patches().patched[module] = std::exchange(patches().chosen[module], {});
  return 0;
}

int sanitizerUnpatchModule(CUmodule module) {
  complain_if_busy();
  const std::lock_guard lock(state().mutex);
  patches().patched.erase(module);
  return 0;
}

int sanitizerSetLaunchCallbackData(void* /*launch*/, CUfunction /*kernel*/, void* /*stream*/, CUdeviceptr job) {
  patches().job = reinterpret_cast<cudaguard::ProbeJob*>(contents_of(job, sizeof(cudaguard::ProbeRequest)));
  return 0;
}

int sanitizerGetFunctionPcAndSize(CUmodule /*module*/, const char* name, uint64_t* pc, uint64_t* bytes) {
  *pc = code_address_of(name);
  *bytes = kCodeBytes;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
