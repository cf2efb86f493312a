// Functions that CUDA 13.0 lacks, and one that no release has.
#include <cuda.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void* data, unsigned /*mode*/) {
  return cuLaunchHostFunc(stream, function, data);
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes* /*attributes*/,
                                     CUstream stream) {
  return cuMemcpyAsync(to, from, bytes, stream);
}

CUresult cuStreamBeginCaptureToCig(CUstream /*stream*/, void* /*list*/) { return CUDA_SUCCESS; }
CUresult cuStreamEndCaptureToCig(CUstream /*stream*/) { return CUDA_SUCCESS; }

// It waits, and tells whether the arguments on the stack and in a real's register arrived.
CUresult cuStreamOfTomorrow(CUstream stream, long a, long b, long c, long d, long e, long f, long g, long h, double i) {
  return a + b + c + d + e + f + g + h == 36 && i == 0.5 ? cuStreamSynchronize(stream) : CUDA_ERROR_INVALID_VALUE;
}
}
// NOLINTEND(readability-identifier-naming)
