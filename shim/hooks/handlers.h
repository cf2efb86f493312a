// What the rows of entry_points.def call. Each group is defined in its own *_calls.cpp.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "hooks/call.h"
#include "hooks/last_error_calls.h"
#include "rules/memory.h"
#include "state/handles.h"
#include "state/work.h"
#include "support/peek.h"

namespace cudaguard {

// The handle that a successful call wrote; its type differs from call to call.
inline const void* written_handle(const void* result) { return *static_cast<const void* const*>(result); }

// startup_calls.cpp
void on_get_proc_address(Call& call, const char* name, void** function, int version, uint64_t flags);
void on_driver_version(Call& call, const int* version);
void on_init(Call& call);

// device_calls.cpp
void on_ordinals(Call& call, std::initializer_list<int> ordinals);
void on_location(Call& call, CUmemLocation location);
void on_context_create(Call& call, CUcontext* context, CUdevice device, bool primary);
void on_context_destroy(Call& call, CUcontext context);
void on_primary_context_end(Call& call, CUdevice device);
void on_enable_peer_access(Call& call, CUcontext peer);

// module_calls.cpp
void on_load_image(Call& call, const void* result, const void* image);
void on_load_file(Call& call, const void* result, const char* path);
void on_unload(Call& call, const void* module);
void on_get_kernel(Call& call, const void* result, const void* module, const char* symbol, bool from_library);
void on_get_module(Call& call, const CUmodule* module, CUlibrary library);
void on_get_variable(Call& call, const size_t* size, const void* module, const char* symbol);
void on_kernel_function(Call& call, CUfunction* function, CUkernel kernel);
void on_kernel_use(Call& call, const void* host_function);
void on_symbol_copy(Call& call, size_t bytes, size_t offset);

// launch_calls.cpp
struct Launch {
  CUfunction function = nullptr;
  LaunchShape shape;
  CUstream stream = nullptr;
  void** each_argument = nullptr;
  void** extra = nullptr;
};

struct TensorMapCall {
  const CUtensorMap* descriptor;
  CUtensorMapDataType type;
  uint32_t rank;
  const void* address;
  const uint64_t* extents;
  const uint64_t* strides;
  const uint32_t* box;
  const uint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill fill;
};

inline Dimensions extents(dim3 size) { return {size.x, size.y, size.z}; }

void on_launch(Call& call, const Launch& launch);
void on_launch_ex(Call& call, const CUlaunchConfig* config, CUfunction function, void** each_argument, void** extra);
void on_launch_prelude(Call& call);
void note_prelude_reported();
void on_runtime_launch(Call& call, const void* host_function, const LaunchShape& shape);
void on_runtime_launch_ex(Call& call, const cudaLaunchConfig_t* config, const void* host_function);
void on_set_attribute(Call& call, CUfunction function, CUfunction_attribute attribute, int value);
void on_tensor_map(Call& call, const TensorMapCall& map);
void explain_launch(Call& call, const Launch& launch, bool is_graph_node);

// graph_calls.cpp. A null graph means that a node is changed, not added.
void on_kernel_node(Call& call, CUgraph graph, const CUDA_KERNEL_NODE_PARAMS_v1* node);
void on_kernel_node(Call& call, CUgraph graph, const CUDA_KERNEL_NODE_PARAMS_v2* node);
void on_any_node(Call& call, CUgraph graph, const CUgraphNodeParams* node);
void on_instantiate(Call& call, CUgraphExec* instance, CUgraph graph);
void on_replay(Call& call, CUgraphExec instance, CUstream stream);
void on_begin_capture(Call& call, CUstream stream, CUstreamCaptureMode mode);
void on_end_capture(Call& call, CUstream stream, CUgraph* graph);

// memory_calls.cpp. An argument that is taken by reference is one that deep mode may change.
void on_allocate(Call& call, MemoryKind kind, const void* result, size_t bytes);
void on_allocate_device(Call& call, CUdeviceptr* result, size_t& bytes);
void on_allocate_pitch(Call& call, CUdeviceptr* result, const size_t* pitch, size_t width, size_t& rows);
void on_allocate_async(Call& call, CUdeviceptr* result, size_t& bytes, CUstream stream);
void on_create_pool(Call& call, const CUmemPoolProps* properties);
void on_create_physical(Call& call, const CUmemGenericAllocationHandle* handle, size_t bytes,
                        const CUmemAllocationProp* place);
void on_map(Call& call, CUdeviceptr address, size_t bytes, CUmemGenericAllocationHandle handle);

void on_free(Call& call, FreeCall kind, uintptr_t address, size_t bytes = 1);
void on_free_device(Call& call, FreeCall kind, CUdeviceptr& address);
void on_free_async(Call& call, CUdeviceptr& address, CUstream stream);
void on_memory_info(Call& call, size_t* free);

// pointer_calls.cpp
void on_address_range(Call& call, CUdeviceptr* base, size_t* size, CUdeviceptr& address);
void on_pointer_attributes(Call& call, size_t count, const CUpointer_attribute* attributes, void* const* values,
                           CUdeviceptr& address);
void on_export(Call& call, CUipcMemHandle* handle, CUdeviceptr address);
void on_import(Call& call, CUdeviceptr* result, CUipcMemHandle& handle);

// copy_calls.cpp
inline Operand gpu(CUdeviceptr address, size_t pitch = 0) { return {address, true, pitch}; }
inline Operand host(const void* pointer, size_t pitch = 0) { return {address_of(pointer), false, pitch}; }

void on_transfer(Call& call, const Transfer& transfer, CUstream stream = nullptr);
void on_copy_to_host(Call& call, const Transfer& transfer);
void on_shaped_copy(Call& call, const CUDA_MEMCPY2D* copy);
void on_shaped_copy(Call& call, const CUDA_MEMCPY3D* copy);
void on_runtime_copy_2d(Call& call, const Transfer& transfer);

// stream_calls.cpp
void on_handle_create(Call& call, HandleKind kind, const void* result);
void on_handle_destroy(Call& call, const void* handle);
void on_stream_destroy(Call& call, CUstream stream);
void on_event_record(Call& call, CUevent event, CUstream stream);
void on_event_synchronize(Call& call, CUevent event);
void on_stream_synchronize(Call& call, CUstream stream);
void on_context_synchronize(Call& call, CUcontext context);

// Reports a destroyed handle before the call is forwarded, since the driver may crash on it. False if it did.
bool on_handle_use(Call& call, std::initializer_list<const void*> handles);

// Null means the legacy stream or the thread's own, by the variant that was called.
inline CUstream named_stream(const Call& call, CUstream stream) {
  if (stream != nullptr) return stream;
  return call.per_thread() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

}  // namespace cudaguard
