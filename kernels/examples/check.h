// Caffe's way with errors: print CUDA's words, and stop.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("Check failed: error == cudaSuccess (%d vs. 0)  %s\n", error, cudaGetErrorString(error));
  std::exit(1);
}
