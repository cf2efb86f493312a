// Races between the nodes of a graph, and between a replay and other work.
#include <tuple>
#include <vector>

#include "races.h"

static void run_twice(cudaGraphExec_t instance) {
  for (int replay = 0; replay < 2; replay++) show(cudaGraphLaunch(instance, nullptr));
  show(cudaDeviceSynchronize());
}

// The first launch shows what the captured one touches.
SCENARIO(race_with_replay) {
  float* data = settled_zeros();
  cudaStream_t loader = new_stream();
  cudaStream_t stream = new_stream();
  WALK(stream, data, 0, 1, kCount, Step::read);
  cudaStreamSynchronize(stream);
  cudaGraphExec_t instance = captured(stream, [&] { WALK(stream, data, 0, 1, kCount, Step::read); });
  HERE(COPY_ASYNC(data, settled_zeros(), kBytes, loader));
  if (near_miss) make_wait(stream, loader);
  show(HERE(cudaGraphLaunch(instance, stream)));
  show(cudaDeviceSynchronize());
}

static void capture_two_branches(bool warms_up) {
  float* data = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  const auto write = [&] { HERE(walk<<<1, kCount, 0, trunk>>>(data, 0, 1, kCount, Step::write)); };
  const auto read = [&] { HERE(walk<<<2, kCount, 0, branch>>>(data, 0, 1, kCount, Step::read)); };
  if (warms_up) write(), cudaDeviceSynchronize(), read(), cudaDeviceSynchronize();
  cudaGraphExec_t instance = captured(trunk, [&] {
    make_wait(branch, trunk);
    write();
    if (near_miss) make_wait(branch, trunk);
    read();
    make_wait(trunk, branch);
  });
  for (int replay = 0; replay < 3; replay++) show(cudaGraphLaunch(instance, trunk));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_between_branches) { capture_two_branches(true); }
SCENARIO(race_between_branches_that_never_ran) { capture_two_branches(false); }

SCENARIO(race_between_parts_of_branches) {
  float* data = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  cudaGraphExec_t instance = captured(trunk, [&] {
    make_wait(branch, trunk);
    HERE(walk<<<1, kCount, 0, trunk>>>(data, 0, 2, kCount / 2, Step::write));
    HERE(walk<<<2, kCount, 0, branch>>>(data, pick(2, 1), 2, kCount / 2 - 1, Step::write));
    make_wait(trunk, branch);
  });
  show(cudaGraphLaunch(instance, trunk));
  show(cudaDeviceSynchronize());
}

// The kernel was seen to write all of a small buffer, but with other numbers than those of the nodes.
SCENARIO(race_branches_divide_a_small_buffer) {
  float* data = device_floats(8);
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  WALK(trunk, data, 0, 1, 8, Step::write);
  cudaGraphExec_t instance = captured(trunk, [&] {
    make_wait(branch, trunk);
    WALK(trunk, data, 0, 1, 4, Step::write);
    WALK(branch, data, 4, 1, 4, Step::write);
    make_wait(trunk, branch);
  });
  show(cudaGraphLaunch(instance, trunk));
  show(cudaDeviceSynchronize());
}

// Replays of one instance never overlap, whatever their streams.
SCENARIO(race_between_replays) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  const auto write = [&] { HERE(WALK(stream, data, 0, 1, kCount, Step::write)); };
  cudaGraphExec_t first = captured(stream, write);
  cudaGraphExec_t second = near_miss ? first : captured(stream, write);
  show(HERE(cudaGraphLaunch(first, stream)));
  show(HERE(cudaGraphLaunch(second, new_stream())));
  show(cudaDeviceSynchronize());
}

// The same kernel and shape in three branches, each of which only its buffers tell apart.
SCENARIO(race_between_like_nodes) {
  float* data = settled_zeros();
  float* other = settled_zeros();
  float* third = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branches[] = {new_stream(), new_stream()};
  cudaGraphExec_t instance = captured(trunk, [&] {
    for (cudaStream_t branch : branches) make_wait(branch, trunk);
    HERE(WALK(trunk, data, 0, 1, 100, Step::write));
    WALK(branches[0], other, 0, 1, kCount, Step::read);
    HERE(WALK(branches[1], pick(data, third), 0, 1, 100, Step::write));
    for (cudaStream_t branch : branches) make_wait(trunk, branch);
  });
  show(cudaGraphLaunch(instance, trunk));
  show(cudaDeviceSynchronize());
}

// The host function keeps markers out, so the last kernel of a branch is credited with the accesses of all. Only the
// first comes before the other branch, and only that one shares its bytes.
SCENARIO(race_in_a_graph_with_no_markers) {
  float* data = settled_zeros();
  float* source = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  run_twice(captured(trunk, [&] {
    walk<<<1, kCount, 0, trunk>>>(data, 0, 1, 100, Step::write);
    make_wait(branch, trunk);
    walk<<<2, kCount, 0, trunk>>>(data, 100, 1, 100, Step::write);
    COPY_ASYNC(data, source, 400, branch);
    make_wait(trunk, branch);
    cudaLaunchHostFunc(trunk, [](void*) {}, nullptr);
  }));
}

// The second graph never runs by itself, so only what the first one showed is known of its kernels.
SCENARIO(race_after_an_update) {
  float* data = settled_zeros();
  float* other = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  const auto reading = [&](float* input) {
    return captured_graph(trunk, [&] {
      make_wait(branch, trunk);
      HERE(walk<<<1, kCount, 0, trunk>>>(data, 0, 1, kCount, Step::write));
      HERE(walk<<<2, kCount, 0, branch>>>(input, 0, 1, kCount, Step::read));
      make_wait(trunk, branch);
    });
  };
  cudaGraphExec_t instance = instance_of(reading(other));
  show(cudaGraphLaunch(instance, trunk));
  CUgraphExecUpdateResultInfo result{};
  show(DRIVER(cuGraphExecUpdate_v2)(instance, reading(pick(data, other)), &result));
  show(cudaGraphLaunch(instance, trunk));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_with_replay_that_never_ran) {
  float* data = settled_zeros();
  float* source = settled_zeros();
  cudaStream_t loader = new_stream();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t instance = captured(stream, [&] { WALK(stream, data, 0, 1, kCount, Step::read); });
  show(HERE(cudaGraphLaunch(instance, stream)));
  if (near_miss) make_wait(loader, stream);
  HERE(COPY_ASYNC(data, source, kBytes, loader));
  show(cudaDeviceSynchronize());
}

namespace {

using Nodes = std::vector<CUgraphNode>;

// Its calls return the node that they add.
struct HandBuilt {
  cudaGraph_t graph = nullptr;
  CUcontext context = nullptr;

  HandBuilt() {
    cudaGraphCreate(&graph, 0);
    DRIVER(cuCtxGetCurrent)(&context);
  }

  CUgraphNode add_walk(const Nodes& after, unsigned blocks, float* data, Step step) {
    long first = 0, stride = 1;
    int count = kCount;
    void* arguments[] = {&data, &first, &stride, &count, &step};
    const cudaKernelNodeParams launch{reinterpret_cast<void*>(walk), dim3(blocks), dim3(kCount), 0, arguments};
    CUgraphNode node = nullptr;
    show(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &launch));
    return node;
  }

  static CUDA_MEMSET_NODE_PARAMS zeros(float* data, size_t count) {
    return {reinterpret_cast<CUdeviceptr>(data), 0, 0, sizeof(float), count, 1};
  }

  CUgraphNode add_memset(const Nodes& after, float* data, size_t count) {
    const CUDA_MEMSET_NODE_PARAMS fill = zeros(data, count);
    CUgraphNode node = nullptr;
    show(DRIVER(cuGraphAddMemsetNode)(&node, graph, after.data(), after.size(), &fill, context));
    return node;
  }

  CUgraphNode add_copy(const Nodes& after, float* to, float* from, size_t count) {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(from);
    copy.dstDevice = reinterpret_cast<CUdeviceptr>(to);
    copy.WidthInBytes = count * sizeof(float);
    copy.Height = copy.Depth = 1;
    CUgraphNode node = nullptr;
    show(DRIVER(cuGraphAddMemcpyNode)(&node, graph, after.data(), after.size(), &copy, context));
    return node;
  }

  CUgraphNode add_host_function(const Nodes& after, CUhostFn function) {
    const CUDA_HOST_NODE_PARAMS call{function, nullptr};
    CUgraphNode node = nullptr;
    show(DRIVER(cuGraphAddHostNode)(&node, graph, after.data(), after.size(), &call));
    return node;
  }
};

}  // namespace

SCENARIO(race_between_built_kernels) {
  float* data = settled_zeros();
  HandBuilt built;
  CUgraphNode writer = HERE(built.add_walk({}, 1, data, Step::write));
  HERE(built.add_walk(pick(Nodes{}, Nodes{writer}), 2, data, Step::read));
  run_twice(instance_of(built.graph));
}

// The host function at the end orders nothing inside the graph.
SCENARIO(race_between_built_copies) {
  float* data = settled_zeros();
  HandBuilt built;
  CUgraphNode fill = HERE(built.add_memset({}, data, kCount / 2));
  CUgraphNode copy = HERE(built.add_copy({}, settled_zeros(), data + kCount / 2 - pick(1, 0), 2));
  built.add_host_function({fill, copy}, [](void*) {});
  run_twice(instance_of(built.graph));
}

SCENARIO(race_with_built_graph) {
  float* data = settled_zeros();
  float* source = settled_zeros();
  cudaStream_t stream = new_stream();
  cudaStream_t loader = new_stream();
  HandBuilt built;
  built.add_walk({}, 1, data, Step::read);
  show(HERE(cudaGraphLaunch(instance_of(built.graph), stream)));
  if (near_miss) make_wait(loader, stream);
  HERE(COPY_ASYNC(data, source, kBytes, loader));
  show(cudaDeviceSynchronize());
}

// Only the near miss has `mend` between the building of a racy graph and its first replay.
template <class Mend>
static void build_and_mend(const Mend& mend) {
  float* data = settled_zeros();
  HandBuilt built;
  CUgraphNode fill = HERE(built.add_memset({}, data, kCount));
  CUgraphNode reader = HERE(built.add_walk({}, 1, data, Step::read));
  run_twice(near_miss ? mend(built.graph, fill, reader) : instance_of(built.graph));
}

SCENARIO(race_mended_by_an_edit) {
  build_and_mend([](cudaGraph_t graph, CUgraphNode fill, CUgraphNode) {
    const CUDA_MEMSET_NODE_PARAMS elsewhere = HandBuilt::zeros(settled_zeros(), kCount);
    show(DRIVER(cuGraphMemsetNodeSetParams)(fill, &elsewhere));
    return instance_of(graph);
  });
}

SCENARIO(race_mended_by_other_arguments) {
  build_and_mend([](cudaGraph_t graph, CUgraphNode, CUgraphNode reader) {
    float* other = settled_zeros();
    long first = 0, stride = 1;
    int count = kCount;
    Step step = Step::read;
    void* arguments[] = {&other, &first, &stride, &count, &step};
    CUDA_KERNEL_NODE_PARAMS launch{};
    DRIVER(cuGraphKernelNodeGetParams_v2)(reader, &launch);
    launch.kernelParams = arguments;
    show(DRIVER(cuGraphKernelNodeSetParams_v2)(reader, &launch));
    return instance_of(graph);
  });
}

SCENARIO(race_mended_by_disabling) {
  build_and_mend([](cudaGraph_t graph, CUgraphNode fill, CUgraphNode) {
    cudaGraphExec_t instance = instance_of(graph);
    show(DRIVER(cuGraphNodeSetEnabled)(instance, fill, 0));
    return instance;
  });
}

SCENARIO(race_mended_after_capture) {
  float* data = settled_zeros();
  float* other = settled_zeros();
  cudaStream_t trunk = new_stream();
  cudaStream_t branch = new_stream();
  cudaGraph_t graph = captured_graph(trunk, [&] {
    make_wait(branch, trunk);
    HERE(COPY_ASYNC(data, other, kBytes, trunk));
    HERE(COPY_ASYNC(other, data, kBytes, branch));
    make_wait(trunk, branch);
  });
  CUgraphNode nodes[2];
  size_t count = 2;
  cudaGraphGetNodes(graph, nodes, &count);
  const auto add_edge = reinterpret_cast<CUresult (*)(CUgraph, CUgraphNode*, CUgraphNode*, size_t)>(
      driver_function("cuGraphAddDependencies"));
  if (near_miss) show(add_edge(graph, &nodes[0], &nodes[1], 1));
  run_twice(instance_of(graph));
}

// One graph that hides its order must not blind the search in the next.
SCENARIO(race_after_a_graph_with_a_host_function) {
  HandBuilt signalling;
  signalling.add_host_function({}, [](void*) {});
  run_twice(instance_of(signalling.graph));
  capture_two_branches(true);
}

SCENARIO(race_host_reads_a_replays_result) {
  volatile float* mirror = pinned(1024);
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t instance =
      captured(stream, [&] { HERE(COPY_ASYNC(const_cast<float*>(mirror), data, 1024, stream)); });
  show(HERE(cudaGraphLaunch(instance, stream)));
  if (near_miss) cudaStreamSynchronize(stream);
  HERE(std::ignore = static_cast<float>(mirror[3]));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_long_run_of_graphs) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  in_rounds([&](long round) {
    cudaGraph_t graph = captured_graph(stream, [&] { WALK(stream, data, 0, round, 1, Step::write); });
    cudaGraphExec_t instance = instance_of(graph);
    cudaGraphLaunch(instance, stream);
    cudaStreamSynchronize(stream);
    DRIVER(cuGraphExecDestroy)(instance);
    DRIVER(cuGraphDestroy)(graph);
  });
}
