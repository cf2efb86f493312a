// Start-up, look-ups, the log, devices and contexts.
#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "simulator/driver/state.h"
#include "support/processor.h"

namespace simulator {

State& state() {
  static auto* const instance = new State;
  return *instance;
}

void log(const std::string& line) {
  std::string message = line + "\n";
  const bool forked = state().started_in != 0 && state().started_in != getpid();
  if (state().log_callback != nullptr && !forked)
    state().log_callback(nullptr, CU_LOG_LEVEL_ERROR, message.data(), message.size());
}

CUresult api(const char* name, Needs needs, const std::function<CUresult()>& body) {
  const std::lock_guard lock(state().mutex);
  CUresult result = CUDA_SUCCESS;
  if (needs != Needs::nothing && state().started_in != getpid()) {
    result = CUDA_ERROR_NOT_INITIALIZED;
  } else if (needs == Needs::context && current == nullptr) {
    result = refuse(CUDA_ERROR_INVALID_CONTEXT, "No CUDA context is current to the calling thread");
  } else if (needs == Needs::context && state().sticky != CUDA_SUCCESS) {
    result = refuse(state().sticky, "Sticky error detected");
  } else {
    result = body();
  }
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) {
    log("Returning " + std::to_string(result) + " (CUDA_ERROR) from " + name);
  }
  return result;
}

namespace {

thread_local auto& pushed_over = *new std::vector<CUcontext>;  // exit handlers use it

CUresult with_device(const char* name, CUdevice device, const std::function<void(const Model&)>& body) {
  return api(name, Needs::start, [&] {
    if (device < 0 || device >= std::ssize(state().visible)) return CUDA_ERROR_INVALID_DEVICE;
    body(*state().visible[device].second);
    return CUDA_SUCCESS;
  });
}

CUresult find_visible_devices() {
  const std::vector<const Model*> installed = installed_models();
  state().visible.clear();
  for (const std::string& entry : comma_separated(setting("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7"))) {
    char* end = nullptr;
    const size_t index = std::strtoul(entry.c_str(), &end, 10);
    if (end == entry.c_str() || index >= installed.size()) break;
    for (const auto& seen : state().visible) {
      if (seen.first == index) return CUDA_ERROR_INVALID_DEVICE;
    }
    state().visible.emplace_back(index, installed[index]);
  }
  return state().visible.empty() ? refuse(CUDA_ERROR_NO_DEVICE, "Unable to enumerate any CUDA-capable devices")
                                 : CUDA_SUCCESS;
}

void inject() {
  const std::string path = setting("CUDA_INJECTION64_PATH", "");
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_NOW);
  if (library != nullptr) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
}

int attribute_of(const Model& model, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return model.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return model.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return model.max_grid_x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: return model.registers_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 49152;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return model.shared_with_opt_in;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return model.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MPS_ENABLED: return number_setting("SIM_MPS", 0);
    default: return 0;
  }
}

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* /*status*/) {
  static void* const self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  static const auto unhooked_dlsym =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_DEFAULT, "dlsym", cudaguard::kFirstGlibcVersion));
  const bool first_signature = std::strcmp(name, "cuCtxSynchronize") == 0 && version < 13000;
  *function = nullptr;
  if (std::strcmp(name, "cuStreamOfTomorrow") == 0 && version < 99000) return CUDA_SUCCESS;
  for (const std::string_view suffix : {"_v2_ptsz", "_ptsz", "_v2", ""}) {
    if (suffix.ends_with("ptsz") && flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) continue;
    if (*function == nullptr && !(first_signature && suffix == "_v2"))
      *function = unhooked_dlsym(self, (name + std::string(suffix)).c_str());
  }
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  return cuGetProcAddress_v2(name, function, version, flags, nullptr);
}

CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuDriverGetVersion(int* version) {
  *version = state().version;
  return CUDA_SUCCESS;
}

CUresult cuLogsRegisterCallback(CUlogsCallback callback, void* /*data*/, CUlogsCallbackHandle* /*handle*/) {
  if (state().version < 12090) return CUDA_ERROR_NOT_SUPPORTED;
  state().log_callback = callback;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned /*flags*/) {
  return api(__func__, Needs::nothing, [] {
    if (state().started_in != 0) return state().started_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    inject();
    if (const int error = number_setting("SIM_INIT_ERROR", 0); error != 0) return static_cast<CUresult>(error);
    const CUresult result = find_visible_devices();
    if (result == CUDA_SUCCESS) state().started_in = getpid();
    return result;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return api(__func__, Needs::start, [&] {
    *count = static_cast<int>(state().visible.size());
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return with_device(__func__, ordinal, [&](const Model&) { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return with_device(__func__, device, [&](const Model& model) { std::strncpy(name, model.name, size); });
}

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return with_device(__func__, device, [&](const Model&) {
    *uuid = {};
    uuid->bytes[15] = static_cast<char>(state().visible[device].first);
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return with_device(__func__, device, [&](const Model& model) { *bytes = model.mebibytes << 20; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute >= CU_DEVICE_ATTRIBUTE_MAX) return api(__func__, Needs::start, [] { return CUDA_ERROR_INVALID_VALUE; });
  return with_device(__func__, device, [&](const Model& model) { *value = attribute_of(model, attribute); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return with_device(__func__, device, [&](const Model&) {
    *context = &state().primaries.at(device);
    **context = {device, true};
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* active) {
  return with_device(__func__, device, [&](const Model&) { *active = state().primaries.at(device).active ? 1 : 0; });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return with_device(__func__, device, [&](const Model&) {
    state().primaries.at(device).active = false;
    std::erase_if(state().blocks, [&](const auto& entry) { return entry.second.device == device; });
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/, CUdevice device) {
  return with_device(__func__, device, [&](const Model&) { current = *context = new CUctx_st{device, true}; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return api(__func__, Needs::start, [&] {
    *context = current;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return api(__func__, Needs::start, [&] {
    current = context;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  pushed_over.push_back(std::exchange(current, context));
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = std::exchange(current, pushed_over.back());
  pushed_over.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return api(__func__, Needs::start, [&] {
    if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *device = current->device;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return api(__func__, Needs::context, [&] {
    return state().peers.emplace(current->device, peer->device).second ? CUDA_SUCCESS
                                                                       : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

// No hook covers this one, so only the log shows its failure.
CUresult cuCtxSetLimit(CUlimit /*limit*/, size_t value) {
  return api(__func__, Needs::context, [&] {
    return value < (1 << 19) ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_VALUE, "Requested stack size exceeds limit");
  });
}

// What the real runtime and CUPTI reach through private tables.
void simulatorLog(const char* line) { log(line); }
void (*simulatorSubscriber)(void*, int, uint32_t, const void*) = nullptr;
int simulatorFaultedGpu() { return state().faulted_gpu; }
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
