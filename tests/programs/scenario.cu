#include <dlfcn.h>

#include <map>
#include <string>

#include "scenario.h"

bool near_miss = false;

static std::map<std::string, void (*)()>& scenarios() {
  static std::map<std::string, void (*)()> known;
  return known;
}

bool add_scenario(const char* name, void (*run)()) { return scenarios().emplace(name, run).second; }

void* driver_function(const char* symbol) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol); }

float* device_floats(size_t count) {
  float* data = nullptr;
  cudaMalloc(&data, count * sizeof(float));
  return data;
}

CUarray new_array(size_t floats) {
  const CUDA_ARRAY_DESCRIPTOR shape{floats, 0, CU_AD_FORMAT_FLOAT, 1};
  CUarray array = nullptr;
  DRIVER(cuArrayCreate_v2)(&array, &shape);
  return array;
}

cudaStream_t new_green_stream() {
  cudaFree(nullptr);
  CUdevResource multiprocessors{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  DRIVER(cuDeviceGetDevResource)(0, &multiprocessors, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevResourceGenerateDesc)(&description, &multiprocessors, 1);
  DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  show(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  return stream;
}

cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

__global__ void idle() {}

__global__ void store_at(float* data, long index) { data[index] = 1; }

__global__ void spin_for(int milliseconds) {
  for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  near_miss = count > 2;
  scenarios().at(arguments[1])();
}
