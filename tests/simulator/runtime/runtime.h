// What the parts of the stand-in runtime share. It reaches the driver as the real one does: dlopen, dlsym of
// cuGetProcAddress, and then a look-up of each function. SIM_RUNTIME selects which version's habits it has.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstring>
#include <functional>
#include <string>

namespace simulator {

int runtime_version();
void* look_up(const char* name, int version, bool per_thread = false);
void* private_function(const char* name);

// The name is quoted before cuda.h's macros can add a suffix to it.
#define DRIVER(name, version) reinterpret_cast<decltype(&::name)>(simulator::look_up(#name, version))

enum class Needs { nothing, driver, context };

// Starts CUDA if need be, tells CUPTI, and keeps a failure as the last error.
cudaError_t run_call(const char* name, Needs needs, const std::string& packed, const std::function<int()>& body);

// The arguments are packed into a struct for CUPTI.
template <class... Arguments>
cudaError_t call(const char* name, Needs needs, const std::function<int()>& body, Arguments... arguments) {
  std::string packed;
  ((packed.resize((packed.size() + alignof(Arguments) - 1) / alignof(Arguments) * alignof(Arguments)),
    packed.append(reinterpret_cast<const char*>(&arguments), sizeof(std::tuple<Arguments>))),
   ...);
  return run_call(name, needs, packed, body);
}

int enter_context();
int current_device();

}  // namespace simulator
