// Checks a launch as the real driver does, and queues its effect.
#include <cstring>
#include <span>

#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

namespace simulator {
namespace {

using Extents = std::array<unsigned, 3>;

struct Request {
  CUfunction function;
  Extents grid;
  Extents block;
  unsigned shared;
  void** arguments;
  bool cooperative = false;
  bool overlaps = false;
  Extents cluster{};
};

uint64_t volume(const Extents& extents) { return uint64_t{extents[0]} * extents[1] * extents[2]; }

int resident_blocks(uint64_t threads) { return static_cast<int>(std::min<uint64_t>(32, 2048 / threads)); }

CUresult check_cluster(const Request& request, const CUfunc_st& kernel) {
  const Extents cluster = request.cluster != Extents{} ? request.cluster : kernel.cluster;
  if (cluster == Extents{}) return CUDA_SUCCESS;
  bool fits = current_model().architecture >= 90 && volume(cluster) <= (kernel.large_clusters ? 16 : 8) &&
              (kernel.cluster == Extents{} || kernel.cluster == cluster);
  for (size_t axis = 0; axis < 3; axis++) fits = fits && request.grid.at(axis) % cluster.at(axis) == 0;
  return fits ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, "Cluster dimensions are invalid");
}

CUresult check(const Request& request, const CUfunc_st& kernel) {
  const Model& model = current_model();
  const auto& [grid_x, grid_y, grid_z] = request.grid;
  const uint64_t threads = volume(request.block);
  if (volume(request.grid) == 0 || threads == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "Dimensions must be nonzero");
  if (grid_x > static_cast<unsigned>(model.max_grid_x) || grid_y > 65535 || grid_z > 65535) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "Grid Dimension exceeds maximum value of 65535");
  }
  if (threads > static_cast<uint64_t>(kernel.launch_bound) || request.block[2] > 64) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "Requested block size exceeds maximum");
  }
  if (threads * kernel.registers > static_cast<uint64_t>(model.registers_per_block))
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (request.shared > static_cast<unsigned>(kernel.max_dynamic_shared)) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "Requested dynamic shared memory size exceeds maximum");
  }
  if (request.cooperative &&
      volume(request.grid) > static_cast<uint64_t>(resident_blocks(threads)) * model.multiprocessors) {
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  }
  return check_cluster(request, kernel);
}

using Operation = std::function<void(CUstream)>;

CUresult prepare(const char* name, const Request& request, const std::function<CUresult(Operation)>& submit) {
  return api(name, Needs::context, [&] {
    if (!state().functions.contains(request.function)) return CUDA_ERROR_INVALID_HANDLE;
    const CUfunc_st* kernel = request.function->is_library_kernel ? request.function->twin : request.function;
    if (const CUresult verdict = check(request, *kernel); verdict != CUDA_SUCCESS) return verdict;
    std::string packed;
    for (void** argument = request.arguments; const auto& [offset, size] : kernel->parameters) {
      packed.resize(offset);
      packed.append(static_cast<const char*>(*argument++), size);
    }
    announce_module(*kernel, current);
    const Shape shape{request.grid, request.block};
    return submit([kernel, shape, packed, shared = request.shared](CUstream stream) {
      patches().dynamic_shared = shared;
      if (announce_launch(*kernel, shape[0], shape[1], stream)) run_kernel(*kernel, shape, packed, stream);
    });
  });
}

Request request_in(const CUDA_KERNEL_NODE_PARAMS& node) {
  return {node.func,
          {node.gridDimX, node.gridDimY, node.gridDimZ},
          {node.blockDimX, node.blockDimY, node.blockDimZ},
          node.sharedMemBytes,
          node.kernelParams};
}

void describe_kernel(CUgraphNode_st& node, const Request& request) {
  node.type = CU_GRAPH_NODE_TYPE_KERNEL;
  node.overlaps = request.overlaps && !node.after.empty();
  node.launch = {request.function, request.grid[0],  request.grid[1], request.grid[2],
                 request.block[0], request.block[1], request.block[2]};
}

CUresult launch(const char* name, const Request& request, CUstream handle) {
  return prepare(name, request, [&](Operation operation) {
    CUstream stream = resolve(handle);
    if (stream == nullptr || stream->context != current) return CUDA_ERROR_INVALID_HANDLE;
    // On standard output, where a test compares the guarded run with the bare one.
    if (request.overlaps && stream->last_was_marker) std::puts("simulator: a write came between dependent launches");
    CUstream ahead = stream->capture == nullptr ? stream_in_the_way(stream) : nullptr;
    const CUresult queued = enqueue(ahead != nullptr ? ahead : handle, std::move(operation));
    if (stream->capture != nullptr && queued == CUDA_SUCCESS) describe_kernel(*stream->capture->shapes.back(), request);
    return queued == CUDA_SUCCESS && setting("CUDA_LAUNCH_BLOCKING", "0") == "1" ? synchronize(handle) : queued;
  });
}

}  // namespace
}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** arguments, void** /*extra*/) {
  return launch(__func__, {function, {gx, gy, gz}, {bx, by, bz}, shared, arguments}, stream);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                             unsigned bz, unsigned shared, CUstream stream, void** arguments, void** /*extra*/) {
  return launch(__func__, {function, {gx, gy, gz}, {bx, by, bz}, shared, arguments},
                stream != nullptr ? stream : CU_STREAM_PER_THREAD);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                   unsigned bz, unsigned shared, CUstream stream, void** arguments) {
  return launch(__func__, {function, {gx, gy, gz}, {bx, by, bz}, shared, arguments, true}, stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** /*extra*/) {
  Request request{function,
                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  config->sharedMemBytes,
                  arguments};
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) request.cluster = {cluster.x, cluster.y, cluster.z};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) request.overlaps = true;
  }
  return launch(__func__, request, config->hStream);
}

CUresult cuGraphAddKernelNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* node) {
  const Request request = request_in(*node);
  return prepare(__func__, request, [&](Operation operation) {
    *added = add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, {after, after + count}, std::move(operation));
    describe_kernel(**added, request);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return prepare(__func__, request_in(*launch),
                 [&](Operation operation) { return replace_operation(instance, node, std::move(operation)); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction /*function*/, int threads,
                                                     size_t /*shared*/) {
  *blocks = resident_blocks(threads);
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialClusterSize(int* blocks, CUfunction function, const CUlaunchConfig* /*config*/) {
  *blocks = function->large_clusters ? 16 : 8;
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t rank, void* address,
                                const cuuint64_t* /*extents*/, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  // The real one starts with the address too.
  if (map != nullptr) *map = {{reinterpret_cast<uint64_t>(address), rank}};
  return api(__func__, Needs::context,
             [&] { return strides[0] % 16 == 0 && box[1] <= 256 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
