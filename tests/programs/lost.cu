#include "scenario.h"

static void print(cudaError_t error) { std::printf("error: %s\n", cudaGetErrorString(error)); }

SCENARIO(read_twice) {
  HERE(idle<<<1, 4096>>>());
  if (HERE(pick(cudaGetLastError, cudaPeekAtLastError)()) != cudaSuccess) {
    HERE(print(cudaGetLastError()));
  }
}

SCENARIO(read_again_after_clean_up) {
  float* data = device_floats(1);
  HERE(idle<<<1, 4096>>>());
  const cudaError_t kept = HERE(cudaGetLastError());
  cudaFree(data);
  const cudaError_t again = HERE(cudaGetLastError());
  print(pick(again, kept));
}

SCENARIO(stale_launch_error) {
  HERE(idle<<<0, 32>>>());
  if (!near_miss) idle<<<1, 32>>>();
  cudaDeviceSynchronize();
  HERE(print(cudaGetLastError()));
}

SCENARIO(stale_handled_error) {
  void* block = nullptr;
  if (HERE(cudaMalloc(&block, size_t{1} << 40)) != cudaSuccess && near_miss) cudaGetLastError();
  idle<<<1, 32>>>();
  HERE(print(cudaGetLastError()));
}

// As Thrust does: the error is in hand, and then cleared twice.
SCENARIO(cleared_twice_on_purpose) {
  idle<<<0, 32>>>();
  const cudaError_t kept = cudaPeekAtLastError();
  cudaGetLastError();
  cudaGetLastError();
  print(kept);
}
