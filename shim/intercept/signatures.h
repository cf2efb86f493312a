// Signatures that the headers of CUDA 13.0 lack: those that programs still use, and those of later releases.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
using PFN_cuDevicePrimaryCtxRelease_v7000 = PFN_cuDevicePrimaryCtxRelease_v11000;
using PFN_cuDevicePrimaryCtxReset_v7000 = PFN_cuDevicePrimaryCtxReset_v11000;
using PFN_cuGraphInstantiate_v10000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t);
using PFN_cuGraphInstantiate_v11000 = PFN_cuGraphInstantiate_v10000;

extern "C" {
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t cudaGetDeviceProperties_v2(void*, int);
}

// A later toolkit's own definitions are hidden by these, since the table is read inside the namespace.
namespace cudaguard {
using PFN_cuLaunchHostFunc_v13010 = CUresult (*)(CUstream, CUhostFn, void*, unsigned);
using PFN_cuStreamBeginCaptureToCig_v13010 = CUresult (*)(CUstream, void*);
using PFN_cuStreamEndCaptureToCig_v13010 = CUresult (*)(CUstream);
using PFN_cuMemcpyWithAttributesAsync_v13020 = CUresult (*)(CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes*,
                                                            CUstream);
using PFN_cuMemcpy3DWithAttributesAsync_v13020 = CUresult (*)(CUDA_MEMCPY3D_BATCH_OP*, unsigned long long, CUstream);
using PFN_cuStreamBeginRecaptureToGraph_v13030 = CUresult (*)(CUstream, CUstreamCaptureMode, CUgraph, void*, void*);
using PFN_cuGraphAddNode_v13040 = PFN_cuGraphAddNode_v12030;
using PFN_cuGraphNodeSetParams_v13040 = PFN_cuGraphNodeSetParams_v12020;
using PFN_cuFabricCpyBatchAsync_v13050 = CUresult (*)(size_t, void*, unsigned long long, CUstream);
}  // namespace cudaguard
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
