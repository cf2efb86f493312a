// Fails as Caffe does on a large net: one thread for each element, and more blocks than the GPU allows.
#include "check.h"

template <class Number>
__global__ void relu_forward(long count, Number* data) {
  const long index = static_cast<long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (data != nullptr && index < count && data[index] < 0) data[index] = 0;
}

void relu_layer_forward(long count) {
  constexpr int kThreads = 1024;
  relu_forward<float><<<(count + kThreads - 1) / kThreads, kThreads>>>(count, nullptr);
  check(cudaPeekAtLastError());
}

int main(int count, char** arguments) { relu_layer_forward(count > 1 ? std::atol(arguments[1]) : 1024); }
