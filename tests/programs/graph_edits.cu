// Graphs whose buffers or instances change after they are made.
#include <tuple>

#include "mix.h"
#include "races.h"

__global__ void mix_words(uint32_t* to, const uint32_t* from, uint32_t count, uint32_t salt);
__global__ void take_range(float*, float*) {}
__global__ void take_pair(const float*, float*) {}

// Two blocks of one mapping, so that one ends where the other starts, in any mode.
static std::pair<float*, float*> neighbours() {
  constexpr size_t kPage = 2 << 20;
  cudaFree(nullptr);
  CUdeviceptr start = 0;
  DRIVER(cuMemAddressReserve)(&start, 2 * kPage, 0, 0, 0);
  CUmemAllocationProp place{};
  place.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  place.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  for (const CUdeviceptr address : {start, start + kPage}) {
    CUmemGenericAllocationHandle memory = 0;
    DRIVER(cuMemCreate)(&memory, kPage, &place, 0);
    DRIVER(cuMemMap)(address, kPage, 0, memory, 0);
  }
  return {reinterpret_cast<float*>(start), reinterpret_cast<float*>(start + kPage)};
}

SCENARIO(graph_ends_at_a_freed_neighbour) {
  float *first, *second;
  std::tie(first, second) = neighbours();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t instance = captured(stream, [&] {
    if (near_miss) return take_range<<<1, 1, 0, stream>>>(first, second);
    HERE(take_pair<<<1, 1, 0, stream>>>(first, second));
  });
  HERE(DRIVER(cuMemUnmap)(reinterpret_cast<CUdeviceptr>(second), 2 << 20));
  HERE(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}

SCENARIO(child_graph_is_replaced) {
  float* old_buffer = device_floats(1);
  float* new_buffer = device_floats(1);
  cudaStream_t stream = new_stream();
  const auto storing_to = [&](float* data) {
    return captured_graph(stream, [&] { take_range<<<1, 1, 0, stream>>>(data, nullptr); });
  };
  cudaGraph_t parent = nullptr;
  CUgraphNode child = nullptr;
  cudaGraphCreate(&parent, 0);
  DRIVER(cuGraphAddChildGraphNode)(&child, parent, nullptr, 0, storing_to(old_buffer));
  cudaGraphExec_t instance = instance_of(parent);
  if (near_miss) DRIVER(cuGraphExecChildGraphNodeSetParams)(instance, child, storing_to(new_buffer));
  HERE(cudaFree(old_buffer));
  HERE(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}

SCENARIO(edited_instance_keeps_its_order) {
  auto* total = reinterpret_cast<uint32_t*>(settled_zeros());
  cudaStream_t first = new_stream();
  const auto graph_with = [&](int milliseconds, uint32_t salt) {
    return captured_graph(first, [&] {
      spin_for<<<1, 1, 0, first>>>(milliseconds);
      mix_words<<<1, 32, 0, first>>>(total, total + 1, 1, salt);
    });
  };
  cudaGraphExec_t instance = instance_of(graph_with(200, 1));
  cudaGraphLaunch(instance, first);
  CUgraphExecUpdateResultInfo result{};
  show(DRIVER(cuGraphExecUpdate_v2)(instance, graph_with(0, 2), &result));
  cudaGraphLaunch(instance, new_stream());
  cudaDeviceSynchronize();
  uint32_t value = 0;
  cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost);
  show(static_cast<int>(value));
}
