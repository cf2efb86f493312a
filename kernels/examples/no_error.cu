// Fails as cudamat does: it has no code for the GPU, and reads the last error twice.
#include <cuda_runtime.h>

#include <cstdio>

__global__ void double_all(float* sum, const float* value) { *sum = *value + *value; }

int main() {
  float* data = nullptr;
  cudaMalloc(&data, sizeof(float));
  double_all<<<1, 1>>>(data, data);
  if (cudaGetLastError() == cudaSuccess) return 0;
  std::printf("CUDA error: %s\n", cudaGetErrorString(cudaGetLastError()));
  return 1;
}
