#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "scenario.h"

static void* allocated = nullptr;

SCENARIO(set_device) { HERE(show(cudaSetDevice(pick(3, 0)))); }
SCENARIO(set_device_one) { HERE(show(cudaSetDevice(pick(1, 0)))); }
SCENARIO(first_call) { HERE(show(cudaMalloc(&allocated, 16))); }
SCENARIO(unhooked_call) { HERE(show(cudaDeviceSetLimit(cudaLimitStackSize, pick(1 << 30, 2048)))); }

SCENARIO(attribute_of_device) {
  int value = 0;
  HERE(show(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, pick(17, 0))));
}

SCENARIO(prefetch_to_device) {
  CUdeviceptr managed = 0;
  cudaFree(nullptr);
  DRIVER(cuMemAllocManaged)(&managed, 16, CU_MEM_ATTACH_GLOBAL);
  HERE(show(DRIVER(cuMemPrefetchAsync_v2)(managed, 16, {CU_MEM_LOCATION_TYPE_DEVICE, pick(3, 0)}, 0, nullptr)));
}

SCENARIO(peer_of_device) {
  int can = 0;
  HERE(show(cudaDeviceCanAccessPeer(&can, 0, pick(17, 0))));
}

SCENARIO(count_devices) {
  int count = 0;
  HERE(show(cudaGetDeviceCount(&count)));
  std::exit(pick(1, 0));
}

SCENARIO(many_calls) {
  for (int step = 0; step < 3; step++) show(cudaMalloc(&allocated, 16));
  idle<<<1, 1>>>();
  show(cudaGetLastError());
}

SCENARIO(visible_devices_late) {
  int count = 0;
  if (!near_miss) HERE(cudaGetDeviceCount(&count));
  setenv("CUDA_VISIBLE_DEVICES", pick("5", "0"), 1);
  show(cudaMalloc(&allocated, 16));
}

SCENARIO(visible_devices_for_children) {
  int count = 0;
  show(cudaGetDeviceCount(&count));
  setenv("CUDA_VISIBLE_DEVICES", "5", 1);
}

SCENARIO(forked_child) {
  if (!near_miss) HERE(cudaFree(nullptr));
  if (HERE(fork()) == 0) {
    for (int step = 0; step < 2; step++) HERE(show(cudaMalloc(&allocated, 16)));
    _exit(0);
  }
  wait(nullptr);
}

SCENARIO(forked_child_without_cuda) {
  cudaFree(nullptr);
  if (fork() == 0) _exit(0);
  wait(nullptr);
  show(cudaMalloc(&allocated, 16));
}
