// scripts/check-releases compiles this against a release of the Sanitizer API's headers.
#include "instrument/sanitizer_abi.h"

#include <sanitizer.h>

#include <cstddef>

using namespace cudaguard::sanitizer;

#define SAME(ours, theirs) static_assert(static_cast<uint32_t>(ours) == (theirs), #theirs)
#define SAME_PLACE(Ours, ours, Theirs, theirs) static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs), #theirs)

SAME(Domain::runtime_calls, SANITIZER_CB_DOMAIN_RUNTIME_API);
SAME(Domain::resource, SANITIZER_CB_DOMAIN_RESOURCE);
SAME(Domain::launch, SANITIZER_CB_DOMAIN_LAUNCH);
SAME(Domain::graphs, SANITIZER_CB_DOMAIN_GRAPHS);
SAME(kLaunchBegins, SANITIZER_CBID_LAUNCH_BEGIN);
SAME(kNodeBegins, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
SAME(kContextEnds, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
SAME(kModuleLoaded, SANITIZER_CBID_RESOURCE_MODULE_LOADED);
SAME(kModuleUnloads, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
SAME(kMemoryAllocated, SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC);
SAME(kMemoryFreed, SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE);

SAME(Instruction::global_access, SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS);
SAME(Instruction::heap_allocation, SANITIZER_INSTRUCTION_DEVICE_SIDE_MALLOC);
SAME(Instruction::async_copy, SANITIZER_INSTRUCTION_MEMCPY_ASYNC);
SAME(Instruction::aligned_heap_allocation, SANITIZER_INSTRUCTION_DEVICE_ALIGNED_MALLOC);
SAME(Instruction::shared_access, SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS);
SAME(Instruction::barrier, SANITIZER_INSTRUCTION_BARRIER);
SAME(Instruction::warp_barrier, SANITIZER_INSTRUCTION_SYNCWARP);
SAME(Instruction::shuffle, SANITIZER_INSTRUCTION_SHFL);
SAME(Instruction::mbarrier, SANITIZER_INSTRUCTION_CUDA_BARRIER);
SAME(Instruction::commit_copies, SANITIZER_INSTRUCTION_PIPELINE_COMMIT);
SAME(Instruction::await_copies, SANITIZER_INSTRUCTION_PIPELINE_WAIT);
SAME(Instruction::remote_shared_access, SANITIZER_INSTRUCTION_REMOTE_SHARED_MEMORY_ACCESS);
SAME(Instruction::matrix_access, SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS);
SAME(Instruction::cluster_arrival, SANITIZER_INSTRUCTION_CLUSTER_BARRIER_ARRIVE);
SAME(Instruction::warpgroup_wait, SANITIZER_INSTRUCTION_WARPGROUP_WAIT_GROUP);
SAME(Instruction::async_store, SANITIZER_INSTRUCTION_ASYNC_STORE);
SAME(Instruction::async_reduction, SANITIZER_INSTRUCTION_ASYNC_REDUCTION);
SAME(Instruction::tensor_core_barrier, SANITIZER_INSTRUCTION_TENSOR_CORE_BARRIER);
SAME(Instruction::shared_fill, SANITIZER_INSTRUCTION_MEMSET_SHARED);
SAME(Instruction::copies_mbarrier, SANITIZER_INSTRUCTION_MEMCPY_ASYNC_BARRIER);
SAME(Instruction::bulk_load, SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED);
SAME(Instruction::bulk_store, SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL);
SAME(Instruction::bulk_reduction, SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL);
SAME(Instruction::tensor_load, SANITIZER_INSTRUCTION_TMA_LOAD);

SAME_PLACE(ModuleData, cubin, Sanitizer_ResourceModuleData, pCubin);
SAME_PLACE(MemoryData, flags, Sanitizer_ResourceMemoryData, flags);
SAME_PLACE(LaunchData, function, Sanitizer_LaunchData, function);
SAME_PLACE(LaunchData, launch_handle, Sanitizer_LaunchData, hLaunch);
SAME_PLACE(NodeData, launch, Sanitizer_GraphNodeLaunchData, launchData);

// A runtime call's details are read as CUPTI's.
SAME(0, SANITIZER_API_ENTER);
SAME(8, offsetof(Sanitizer_CallbackData, functionName));
SAME(16, offsetof(Sanitizer_CallbackData, functionParams));
SAME(24, offsetof(Sanitizer_CallbackData, functionReturnValue));
