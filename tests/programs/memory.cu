#include <vector>

#include "scenario.h"

constexpr size_t kTebibyte = size_t{1} << 40;
static void* block = nullptr;
static char host[8192];

__device__ int table[4];

static void cache_block() { HERE(cudaMalloc(&block, size_t{256} << 20)); }

SCENARIO(leak_then_too_much) {
  for (int step = 0; step < 6; step++) cache_block();
  HERE(show(cudaMalloc(&block, pick<size_t>(kTebibyte, 16))));
}

SCENARIO(async_too_much) { HERE(show(cudaMallocAsync(&block, pick<size_t>(kTebibyte, 16), nullptr))); }

SCENARIO(pitch_too_much) {
  size_t pitch = 0;
  HERE(show(cudaMallocPitch(&block, &pitch, 1 << 20, pick(1 << 20, 4))));
}

SCENARIO(physical_too_much) {
  cudaFree(nullptr);
  CUmemGenericAllocationHandle handle = 0;
  const CUmemAllocationProp place{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUdeviceptr range = 0;
  DRIVER(cuMemAddressReserve)(&range, 64 << 20, 0, 0, 0);
  DRIVER(cuMemCreate)(&handle, 64 << 20, &place, 0);
  HERE(show(DRIVER(cuMemMap)(range, 64 << 20, 0, handle, 0)));
  HERE(show(DRIVER(cuMemCreate)(&handle, pick<size_t>(kTebibyte, 2 << 20), &place, 0)));
}

SCENARIO(wrapped_size) { HERE(show(cudaMalloc(&block, pick(static_cast<int>(3000000000U), 3000)))); }

SCENARIO(freed_twice) {
  HERE(cudaMalloc(&block, 4096));
  HERE(show(cudaFree(block)));
  HERE(show(cudaFree(pick<void*>(block, nullptr))));
}

SCENARIO(async_freed_twice) {
  HERE(cudaMallocAsync(&block, 4096, nullptr));
  HERE(show(cudaFreeAsync(block, nullptr)));
  if (!near_miss) HERE(show(cudaFreeAsync(block, nullptr)));
}

SCENARIO(freed_after_reset) {
  HERE(cudaMalloc(&block, 4096));
  if (!near_miss) HERE(cudaDeviceReset());
  HERE(show(cudaFree(block)));
}

SCENARIO(interior_free) {
  float* data = HERE(device_floats(100));
  HERE(show(cudaFree(data + pick(4, 0))));
}

SCENARIO(managed_interior_free) {
  HERE(cudaMallocManaged(&block, 4096));
  HERE(show(cudaFree(static_cast<char*>(block) + pick(16, 0))));
}

SCENARIO(host_memory_freed) { HERE(show(cudaFree(pick<void*>(host, nullptr)))); }

SCENARIO(pinned_freed_as_device) {
  HERE(cudaHostAlloc(&block, 100, 0));
  HERE(show(pick(cudaFree, cudaFreeHost)(block)));
}

SCENARIO(copy_over_source) {
  float* data = HERE(device_floats(100));
  HERE(show(cudaMemcpy(host, data + 50, pick(201, 200), cudaMemcpyDeviceToHost)));
}

SCENARIO(copy_over_destination) {
  float* data = HERE(device_floats(100));
  HERE(show(cudaMemcpy(data, host, pick(1600, 400), cudaMemcpyDefault)));
}

SCENARIO(copy_over_pinned) {
  HERE(cudaHostAlloc(&block, 100, 0));
  HERE(show(cudaMemcpy(device_floats(100), block, pick(200, 100), cudaMemcpyHostToDevice)));
}

SCENARIO(memset_over) { HERE(show(cudaMemset(device_floats(100), 0, pick(401, 400)))); }

SCENARIO(rows_over) {
  HERE(show(cudaMemcpy2D(device_floats(250), 100, host, 100, 100, pick(11, 10), cudaMemcpyHostToDevice)));
}

SCENARIO(rows_wider_than_pitch) {
  HERE(show(cudaMemcpy2D(device_floats(250), 100, host, 200, pick(101, 100), 2, cudaMemcpyHostToDevice)));
}

SCENARIO(copy_over_variable) { HERE(show(cudaMemcpyToSymbol(table, host, pick(20, 16)))); }

SCENARIO(copy_wrong_way) {
  HERE(show(cudaMemcpy(host, device_floats(4), 16, pick(cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost))));
}

SCENARIO(copy_from_freed) {
  float* data = HERE(device_floats(16 << 20));
  if (!near_miss) HERE(cudaFree(data));
  HERE(show(cudaMemcpy(host, data, 16, cudaMemcpyDeviceToHost)));
}

SCENARIO(copy_after_failed_allocation) {
  HERE(cudaMalloc(&block, pick<size_t>(kTebibyte, 16)));
  HERE(show(cudaMemcpy(block, host, 16, cudaMemcpyHostToDevice)));
}
