// The simulator plays these kernels from scripts in simulator/driver/block_kernels.cpp. It finds each access in the
// machine code by its place, so no loop is unrolled.
#include "walk.h"

namespace {

constexpr int kThreads = 64;

float* zeroed(size_t count) {
  float* data = device_floats(count);
  cudaMemset(data, 0, count * sizeof(float));
  return data;
}

}  // namespace

template <bool kEndsStep>
__global__ void staged_refill(float* data, int steps) {
  __shared__ volatile float tile[kThreads];
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    tile[threadIdx.x] = step;
    __syncthreads();
    sum += tile[kThreads - 1 - threadIdx.x];
    if (kEndsStep) __syncthreads();
  }
  data[blockIdx.x * kThreads + threadIdx.x] = sum;
}

SCENARIO(block_tile_is_refilled) {
  const auto kernel = pick(staged_refill<false>, staged_refill<true>);
  float* data = zeroed(4 * kThreads);
  for (int count = 0; count < 2; count++) HERE(kernel<<<4, kThreads>>>(data, 3));
  show(cudaDeviceSynchronize());
}

template <bool kMeets>
__global__ void staged_lanes(float* data) {
  __shared__ volatile float tile[kThreads];
  tile[threadIdx.x] = threadIdx.x;
  if (kMeets) __syncwarp();
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

SCENARIO(block_lanes_swap) {
  const auto kernel = pick(staged_lanes<false>, staged_lanes<true>);
  HERE(kernel<<<1, kThreads>>>(zeroed(kThreads)));
  show(cudaDeviceSynchronize());
}

__global__ void staged_branch(float* data, int count) {
  if (threadIdx.x < count) __syncthreads();
  data[threadIdx.x] = 1;
  __syncthreads();
}

SCENARIO(block_barrier_in_a_branch) {
  HERE(staged_branch<<<1, kThreads>>>(zeroed(kThreads), pick(32, kThreads)));
  show(cudaDeviceSynchronize());
}

__global__ void staged_dynamic(float* data, int stride) {
  extern __shared__ volatile float rows[];
  rows[threadIdx.x * stride] = 1;
}

SCENARIO(block_size_is_in_elements) {
  HERE(staged_dynamic<<<1, kThreads, pick<size_t>(1, sizeof(float)) * kThreads>>>(nullptr, 1));
  show(cudaDeviceSynchronize() != cudaSuccess);
}

SCENARIO(block_index_faults) {
  HERE(staged_dynamic<<<1, kThreads, kThreads * sizeof(float)>>>(nullptr, pick(1 << 14, 1)));
  show(cudaDeviceSynchronize() != cudaSuccess);
}

template <bool kWaits>
__global__ void staged_scratch(float* data, int) {
  data[threadIdx.x] = 1;
  if (kWaits) __syncthreads();
  data[kThreads + threadIdx.x] = data[threadIdx.x ^ 32];
}

SCENARIO(block_scratch_is_read_early) {
  const auto kernel = pick(&staged_scratch<false>, &staged_scratch<true>);
  HERE(kernel<<<1, kThreads>>>(zeroed(2 * kThreads), 0));
  show(cudaDeviceSynchronize());
}

template <bool kChooses>
__global__ void staged_tail(float* data, int count) {
  __shared__ volatile float tile[kThreads];
  if (threadIdx.x < count) tile[threadIdx.x] = 1;
  __syncthreads();
  const float value = tile[threadIdx.x] * 3;
  data[threadIdx.x] = kChooses ? (threadIdx.x < count ? value : 0) : value * (threadIdx.x < count ? 1.F : 0.F);
}

SCENARIO(block_tail_is_weighted) {
  const auto kernel = pick(staged_tail<false>, staged_tail<true>);
  HERE(kernel<<<1, kThreads>>>(zeroed(kThreads), 41));
  show(cudaDeviceSynchronize());
}

template <bool kIsFlag>
__global__ void staged_update(float* total, int count) {
  if (threadIdx.x >= count) return;
  if (!kIsFlag) *total += 2;
  if (kIsFlag && *total == 0) *total = 2;
}

SCENARIO(block_threads_add_plainly) {
  const auto kernel = pick(staged_update<false>, staged_update<true>);
  HERE(kernel<<<1, kThreads>>>(zeroed(1), kThreads));
  show(cudaDeviceSynchronize());
}

SCENARIO(block_blocks_add_plainly) {
  const auto kernel = staged_update<false>;
  HERE(kernel<<<pick(8, 1), kThreads>>>(zeroed(1), 1));
  show(cudaDeviceSynchronize());
}

namespace {

// No kernel runs before it is captured.
template <class Queue>
void replay_once(const Queue& queue) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t instance = captured(stream, [&] { queue(stream); });
  cudaDeviceSynchronize();
  HERE(cudaGraphLaunch(instance, stream));
  show(cudaStreamSynchronize(stream) != cudaSuccess);
}

void refill_among_other_nodes(int others) {
  const auto kernel = pick(staged_refill<false>, staged_refill<true>);
  float* data = zeroed(4 * kThreads);
  replay_once([&](cudaStream_t stream) {
    for (int node = 0; node < others; node++) staged_lanes<true><<<1, kThreads, 0, stream>>>(data);
    for (int node = 0; node < 3; node++) HERE(kernel<<<4, kThreads, 0, stream>>>(data, 3));
    staged_branch<<<1, kThreads, 0, stream>>>(data, kThreads);
  });
}

}  // namespace

SCENARIO(block_tile_is_refilled_in_a_graph) { refill_among_other_nodes(2); }
SCENARIO(block_tile_is_refilled_in_a_large_graph) { refill_among_other_nodes(200); }

SCENARIO(block_index_faults_in_a_graph) {
  replay_once([](cudaStream_t stream) {
    HERE(staged_dynamic<<<1, kThreads, kThreads * sizeof(float), stream>>>(nullptr, pick(1 << 14, 1)));
  });
}

SCENARIO(block_lanes_swap_beside_a_graph) {
  float* data = zeroed(kThreads);
  cudaStream_t stream = new_stream();
  cudaGraphExec_t instance = captured(stream, [&] { staged_branch<<<1, kThreads, 0, stream>>>(data, kThreads); });
  cudaDeviceSynchronize();
  const auto kernel = pick(staged_lanes<false>, staged_lanes<true>);
  HERE(kernel<<<1, kThreads, 0, stream>>>(data));
  cudaGraphLaunch(instance, stream);
  show(cudaDeviceSynchronize());
}

SCENARIO(block_node_is_given_more_shared_memory) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = captured_graph(stream, [&] { staged_dynamic<<<1, kThreads, 4, stream>>>(nullptr, 1); });
  cudaGraphNode_t node = nullptr;
  size_t count = 1;
  DRIVER(cuGraphGetNodes)(graph, &node, &count);
  CUDA_KERNEL_NODE_PARAMS launch{};
  DRIVER(cuGraphKernelNodeGetParams)(node, &launch);
  launch.sharedMemBytes = kThreads * sizeof(float);
  DRIVER(cuGraphKernelNodeSetParams)(node, &launch);
  cudaGraphLaunch(instance_of(graph), stream);
  show(cudaDeviceSynchronize());
}

__global__ void peek_at_flag(float* data) { data[1] = *static_cast<volatile float*>(data); }

// A kernel that polls keeps the overlap, and so the graph gets no markers. Its kernels then report as one.
SCENARIO(block_graph_keeps_its_overlap) {
  float* data = zeroed(kThreads);
  replay_once([&](cudaStream_t stream) {
    staged_dynamic<<<1, kThreads, 4 * kThreads * sizeof(float), stream>>>(nullptr, 4);
    staged_branch<<<1, kThreads, 0, stream>>>(data, kThreads);
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, stream, &overlap, 1};
    cudaLaunchKernelEx(&config, peek_at_flag, data);
  });
}
