// Fails as Knet.jl does: it has no code for the GPU, and never checks its launches.
#include <cuda_runtime.h>

#include <cstdio>

__global__ void double_all(float* sum, const float* value) { *sum = *value + *value; }

int main() {
  float host[] = {-7.25F, 21};
  float* data = nullptr;
  cudaMalloc(&data, sizeof host);
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  double_all<<<1, 1>>>(data, data + 1);
  cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
  std::printf("%g + %g = %g\n", host[1], host[1], host[0]);
}
