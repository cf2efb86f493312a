#include <signal.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include <algorithm>
#include "scenario.h"

__global__ void poke_byte(char* data, long offset) { data[offset] = 1; }
__global__ void store_indirectly(float** table, long index) { table[0][index] = 1; }
__global__ void takes_pointers(float*, float*, float*, long) {}
__global__ void store_run(float* data, long count) {
  for (long index = 0; index < count; index++) data[index] = 1;
}

static float host[100];

// So that what comes just before the next allocation is mapped in a bare run too.
static void allocate_neighbour() { device_floats(1000); }

static float** table_with(float* data) {
  auto** table = reinterpret_cast<float**>(device_floats(2));
  cudaMemcpy(table, &data, sizeof data, cudaMemcpyHostToDevice);
  return table;
}

SCENARIO(write_past_end) {
  float* data = HERE(device_floats(100));
  idle<<<1, 1>>>();
  HERE(store_at<<<1, 1>>>(data, pick(127, 99)));
  store_at<<<1, 1>>>(data, 0);
  show(cudaDeviceSynchronize());
}

SCENARIO(write_before_start) {
  allocate_neighbour();
  float* data = HERE(device_floats(100));
  HERE(store_at<<<1, 1>>>(data, pick(-1, 0)));
}

SCENARIO(write_past_end_in_graph) {
  float* data = HERE(device_floats(100));
  cudaStream_t stream = new_stream();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  store_at<<<1, 1, 0, stream>>>(data, pick(100, 99));
  cudaGraph_t graph = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t instance = nullptr;
  cudaGraphInstantiateWithFlags(&instance, graph, 0);
  HERE(cudaGraphLaunch(instance, stream));
  show(cudaStreamSynchronize(stream));
}

SCENARIO(table_holds_host_pointer) {
  HERE(store_indirectly<<<1, 1>>>(table_with(pick<float*>(host, device_floats(100))), 0));
  show(cudaDeviceSynchronize());
}

SCENARIO(indirect_write_found_at_free) {
  float* data = HERE(device_floats(100));
  store_indirectly<<<1, 1>>>(table_with(data), pick(100, 99));
  HERE(show(cudaFree(data)));
}

SCENARIO(indirect_write_found_at_exit) {
  store_indirectly<<<1, 1>>>(table_with(HERE(device_floats(100))), pick(100, 99));
}

SCENARIO(indirect_write_found_at_reset) {
  store_indirectly<<<1, 1>>>(table_with(HERE(device_floats(100))), pick(100, 99));
  HERE(cudaDeviceReset());
  store_at<<<1, 1>>>(device_floats(1), 0);
  show(cudaDeviceSynchronize());
}

SCENARIO(write_after_free) {
  allocate_neighbour();
  float* data = HERE(device_floats(64));
  if (!near_miss) HERE(cudaFree(data));
  HERE(store_at<<<1, 1>>>(data, 3));
  show(cudaDeviceSynchronize());
}

SCENARIO(indirect_write_after_async_free) {
  float* data = nullptr;
  HERE(cudaMallocAsync(reinterpret_cast<void**>(&data), 256, nullptr));
  float** table = table_with(data);
  if (!near_miss) HERE(cudaFreeAsync(data, nullptr));
  store_indirectly<<<1, 1>>>(table, 3);
}

SCENARIO(unused_host_pointer) { HERE(takes_pointers<<<1, 1>>>(pick<float*>(host, nullptr), nullptr, nullptr, 0)); }

SCENARIO(legal_pointers) {
  float* pinned = nullptr;
  cudaHostAlloc(&pinned, 400, 0);
  takes_pointers<<<1, 1>>>(device_floats(100) + 100, pinned, pinned + 100, reinterpret_cast<long>(host));
  show(cudaDeviceSynchronize());
}

SCENARIO(copy_of_unwritten) {
  float* data = HERE(device_floats(100));
  if (near_miss) cudaMemset(data, 0, sizeof host);
  HERE(cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost));
}

SCENARIO(copy_of_half_written) {
  float* data = HERE(device_floats(100));
  cudaMemset(data, 0, pick(200, 396));
  HERE(cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost));
}

// The near miss has the same gap in each of two structs.
SCENARIO(copy_with_one_gap) {
  char* data = reinterpret_cast<char*>(HERE(device_floats(8)));
  cudaMemset(data, 0, 8);
  cudaMemset(data + 16, 0, pick(16, 8));
  HERE(cudaMemcpy(host, data, 32, cudaMemcpyDeviceToHost));
}

SCENARIO(fails_after_allocating) {
  float* data = device_floats(100);
  float host[100];
  if (!near_miss) cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
  std::exit(1);
}

SCENARIO(copy_of_derived) {
  float* fresh = device_floats(100);
  float* derived = HERE(device_floats(100));
  float host[100];
  if (near_miss) cudaMemset(fresh, 0, sizeof host);
  cudaMemcpy(derived, fresh, sizeof host, cudaMemcpyDeviceToDevice);
  HERE(cudaMemcpy(host, derived, sizeof host, cudaMemcpyDeviceToHost));
}

SCENARIO(write_through_neighbour) {
  std::vector<float*> all(8);
  for (float*& each : all) each = device_floats(128);
  std::sort(all.begin(), all.end());
  // The three that lie closest, since blocks may be far apart.
  float** buffers = all.data();
  for (float** first = all.data(); first + 2 < all.data() + all.size(); first++) {
    if (first[2] - first[0] < buffers[2] - buffers[0]) buffers = first;
  }
  HERE(store_run<<<1, 1>>>(buffers[0], near_miss ? 128 : buffers[2] - buffers[0] + 1));
  takes_pointers<<<1, 1>>>(buffers[1], buffers[2], nullptr, 0);
  show(cudaDeviceSynchronize());
}

SCENARIO(two_streams_share_buffer) {
  float* data = HERE(device_floats(100));
  cudaStream_t streams[] = {new_stream(), new_stream()};
  HERE(poke_byte<<<1, 1, 0, streams[0]>>>(reinterpret_cast<char*>(data), 0));
  HERE(store_at<<<1, 1, 0, streams[1]>>>(data, pick(100, 99)));
  show(cudaDeviceSynchronize());
}

SCENARIO(fresh_memory) {
  cudaMemcpy(host, device_floats(100), sizeof host, cudaMemcpyDeviceToHost);
  double wide = 0;
  std::memcpy(&wide, host, sizeof wide);
  show(std::isnan(host[99]) && std::isnan(wide));
}

SCENARIO(queries) {
  float* data = device_floats(100);
  const auto address = reinterpret_cast<CUdeviceptr>(data);
  CUdeviceptr base = 0;
  size_t size = 0;
  show(DRIVER(cuMemGetAddressRange_v2)(&base, &size, address + 8));
  std::printf("aligned %d, base %d, size %zu\n", address % 512 == 0, base == address, size);
  DRIVER(cuPointerGetAttribute)(&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address + 8);
  DRIVER(cuPointerGetAttribute)(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address + 8);
  std::printf("base %d, size %zu\n", base == address, size);
  cudaFree(data);
  show(DRIVER(cuMemGetAddressRange_v2)(&base, &size, address));
  cudaMallocPitch(reinterpret_cast<void**>(&data), &size, 700, 3);
  std::printf("pitch %zu\n", size);
}

SCENARIO(needs_all_memory_after_frees) {
  for (int round = 0; round < 4; round++) cudaFree(device_floats(8 << 20));
  size_t free = 0;
  size_t total = 0;
  cudaMemGetInfo(&free, &total);
  void* all = nullptr;
  show(cudaMalloc(&all, free));
  std::printf("all free %d\n", free == total);
}

SCENARIO(leaks) {
  for (int step = 0; step < 3; step++) {
    float* data = HERE(device_floats(100));
    if (near_miss) cudaFree(data);
  }
}

SCENARIO(ipc_exporter) {
  float* data = device_floats(100);
  host[0] = 42;
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  CUipcMemHandle handle;
  DRIVER(cuIpcGetMemHandle)(&handle, reinterpret_cast<CUdeviceptr>(data));
  const pid_t self = getpid();
  std::fwrite(&self, sizeof self, 1, stdout);
  std::fwrite(&handle, sizeof handle, 1, stdout);
  std::fflush(stdout);
  sleep(60);
}

// EXPORTER is the command that starts the other side.
SCENARIO(ipc_importer) {
  FILE* exporter = popen(std::getenv("EXPORTER"), "r");
  pid_t peer = 0;
  CUipcMemHandle handle;
  if (std::fread(&peer, sizeof peer, 1, exporter) + std::fread(&handle, sizeof handle, 1, exporter) != 2) std::exit(9);
  cudaFree(nullptr);
  CUdeviceptr data = 0;
  if (DRIVER(cuIpcOpenMemHandle_v2)(&data, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) == CUDA_SUCCESS) {
    cudaMemcpy(host, reinterpret_cast<void*>(data), sizeof host, cudaMemcpyDeviceToHost);
    std::printf("read %g, closed %d\n", host[0], DRIVER(cuIpcCloseMemHandle)(data));
  } else {
    std::puts("refused");
  }
  kill(peer, SIGTERM);
}

// Each allocator and side, at each distance from 1 to 256 bytes, with an odd and an even size: 3072 writes.
SCENARIO(overrun_matrix) {
  std::mt19937 random(7);
  for (int allocator = 0; allocator < 3; allocator++) {
    for (int round = 0; round < 4 * 256; round++) {
      const long distance = round / 4 + 1;
      size_t size = 2 * (random() % 5000 + 1) + round % 2;
      void* data = nullptr;
      if (allocator == 0) cudaMalloc(&data, size);
      if (allocator == 1) cudaMallocAsync(&data, size, nullptr);
      if (size_t pitch = 0; allocator == 2 && cudaMallocPitch(&data, &pitch, size, 3) == cudaSuccess) size = 3 * pitch;
      const long last = static_cast<long>(size) - 1;
      const long outside = round % 4 < 2 ? last + distance : -distance;
      const long inside = round % 4 < 2 ? last - (distance - 1) % last : (distance - 1) % last;
      poke_byte<<<1, 1>>>(static_cast<char*>(data), pick(outside, inside));
      allocator == 1 ? cudaFreeAsync(data, nullptr) : cudaFree(data);
    }
  }
  show(cudaDeviceSynchronize());
}
