// Green contexts, as far as their streams: each is a context that was never created by the usual calls.
#include "simulator/driver/state.h"

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDeviceGetDevResource(CUdevice /*device*/, CUdevResource* resource, CUdevResourceType type) {
  resource->type = type;
  return CUDA_SUCCESS;
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources, unsigned /*count*/) {
  *description = reinterpret_cast<CUdevResourceDesc>(resources);
  return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc /*description*/, CUdevice device, unsigned /*flags*/) {
  *green = reinterpret_cast<CUgreenCtx>(new CUctx_st{device, true, true});
  return CUDA_SUCCESS;
}

CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  *context = reinterpret_cast<CUcontext>(green);
  return CUDA_SUCCESS;
}

CUresult cuGreenCtxStreamCreate(CUstream* stream, CUgreenCtx green, unsigned /*flags*/, int /*priority*/) {
  return api(__func__, Needs::start, [&] {
    *stream = *state().streams.insert(new CUstream_st{reinterpret_cast<CUcontext>(green), false}).first;
    return CUDA_SUCCESS;
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
