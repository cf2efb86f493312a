// What the scenarios of races share.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "walk.h"

constexpr int kCount = 1024;
constexpr size_t kBytes = kCount * sizeof(float);

inline float* settled_zeros() {
  float* data = device_floats(kCount);
  cudaMemset(data, 0, kBytes);
  cudaDeviceSynchronize();
  return data;
}

inline float* pinned(size_t bytes) {
  void* data = nullptr;
  cudaHostAlloc(&data, bytes, 0);
  return static_cast<float*>(data);
}

inline void make_wait(cudaStream_t waiter, cudaStream_t other) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, other);
  cudaStreamWaitEvent(waiter, event, 0);
  cudaEventDestroy(event);
}

// Runs ROUNDS of them, and prints the resident bytes after each tenth.
template <class Round>
void in_rounds(const Round& run) {
  const long rounds = std::atol(std::getenv("ROUNDS"));
  for (long round = 1; round <= rounds; round++) {
    run(round);
    if (round % (rounds / 10) != 0) continue;
    long size = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> size >> resident;
    std::printf("%ld\n", resident * getpagesize());
  }
}
