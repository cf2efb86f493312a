// Fails as Caffe does on a faulty card: a kernel faults, and a later copy gets the blame. On a healthy card, an index
// that is out of range stands in for the bad memory.
#include "check.h"

__global__ void conv_forward(float* data) { data[threadIdx.x] = 0; }
__global__ void pool_backward(float* data, long index) { data[index] = 1; }

int main(int count, char** arguments) {
  float* data = nullptr;
  check(cudaMalloc(&data, 1 << 20));
  conv_forward<<<1, 32>>>(data);
  pool_backward<<<4, 32>>>(data, count > 1 ? std::atol(arguments[1]) : 0);
  conv_forward<<<1, 32>>>(data);
  float loss = 0;
  check(cudaMemcpy(&loss, data, sizeof loss, cudaMemcpyDeviceToHost));
}
