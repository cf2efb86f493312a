// A scenario is a small CUDA program that goes wrong. Run with "near", it stays just inside the rules instead.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>

// The harness checks that the report names each line that this is on.
#define HERE(...) (std::printf("here %s:%d\n", std::strrchr(__FILE__, '/') + 1, __LINE__), __VA_ARGS__)

#define SCENARIO(name)                                           \
  static void name();                                            \
  static const bool name##_is_known = add_scenario(#name, name); \
  static void name()

#define DRIVER(name) reinterpret_cast<decltype(&name)>(driver_function(#name))

bool add_scenario(const char* name, void (*run)());

extern bool near_miss;

template <class T>
T pick(T wrong, T near) {
  return near_miss ? near : wrong;
}

// On standard output, so that the guarded run is compared with the bare one.
inline void show(int result) { std::printf("result %d\n", result); }

// By dlsym, as JAX does, so that the program need not link to the driver.
void* driver_function(const char* symbol);

float* device_floats(size_t count);
cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking);
cudaStream_t new_green_stream();
CUarray new_array(size_t floats);

__global__ void idle();
__global__ void store_at(float* data, long index);
__global__ void spin_for(int milliseconds);

#define COPY_ASYNC(to, from, bytes, stream) \
  DRIVER(cuMemcpyAsync)(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes, stream)
