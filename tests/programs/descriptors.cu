// Kernels that reach a buffer only through a TMA descriptor.
#include "../../shim/api/cudaguard.h"
#include "races.h"

namespace {

constexpr int kTileSide = 16;

CUtensorMap descriptor_of(float* data) {
  CUtensorMap map;
  const cuuint64_t extents[] = {32, kCount / 32};
  const cuuint64_t stride = 32 * sizeof(float);
  const cuuint32_t box[] = {kTileSide, kTileSide};
  const cuuint32_t steps[] = {1, 1};
  const auto encode = DRIVER(cuTensorMapEncodeTiled);
  encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, extents, &stride, box, steps, {}, {}, {}, {});
  return map;
}

void clear_floats(float* data, int count, cudaStream_t stream) {
  HERE(DRIVER(cuMemsetD8Async)(reinterpret_cast<CUdeviceptr>(data), 0, count * sizeof(float), stream));
}

}  // namespace

__device__ __forceinline__ void load_through(const void* map, int row) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) float tile[kTileSide * kTileSide];
  __shared__ uint64_t arrived;
  asm volatile(
      "{ .reg .pred done; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%1], %3;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {0, %4}], [%1];"
      "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra again; }" ::"r"(
          static_cast<unsigned>(__cvta_generic_to_shared(tile))),
      "r"(static_cast<unsigned>(__cvta_generic_to_shared(&arrived))), "l"(map), "n"(sizeof tile), "r"(row));
#endif
}

__global__ void load_tile(const __grid_constant__ CUtensorMap map, int row) { load_through(&map, row); }

// As cuDNN passes them.
struct alignas(64) ShortDescriptor {
  uint64_t words[8];
};

__global__ void load_short_tile(const __grid_constant__ ShortDescriptor map, int row) { load_through(&map, row); }

SCENARIO(input_of_a_short_descriptor_is_refilled) {
  float* data = settled_zeros();
  const CUtensorMap whole = descriptor_of(data);
  ShortDescriptor map;
  std::memcpy(&map, &whole, sizeof map);
  HERE(load_short_tile<<<1, 1, 0, new_stream()>>>(map, kTileSide));
  clear_floats(data, pick(kCount, kCount / 2), new_stream());
  show(cudaDeviceSynchronize());
}

// In the near miss, the half that the kernel does not load is refilled.
SCENARIO(described_input_is_refilled) {
  float* data = settled_zeros();
  HERE(load_tile<<<1, 1, 0, new_stream()>>>(descriptor_of(data), kTileSide));
  clear_floats(data, pick(kCount, kCount / 2), new_stream());
  show(cudaDeviceSynchronize());
}

// As Triton and grouped products do. The kernel is given the buffer too, and reads it only through the descriptor.
__global__ void load_stored_tile(const CUtensorMap* map, const float*, const float*, int row) {
  load_through(map, row);
}

// The near miss refills another buffer that the kernel is given.
SCENARIO(input_of_a_stored_descriptor_is_refilled) {
  float* data = settled_zeros();
  float* unused = settled_zeros();
  auto* stored = reinterpret_cast<CUtensorMap*>(settled_zeros());
  const CUtensorMap map = descriptor_of(data);
  cudaMemcpy(stored, &map, sizeof map, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  HERE(load_stored_tile<<<1, 1, 0, new_stream()>>>(stored, data, unused, kTileSide));
  clear_floats(pick(data, unused), kCount, new_stream());
  show(cudaDeviceSynchronize());
}

SCENARIO(described_input_is_freed_before_a_replay) {
  float* data = settled_zeros();
  CUDAGUARD_ALLOCATED(data, kBytes, 0, nullptr);
  cudaStream_t stream = new_stream();
  const auto load = [&] { load_tile<<<1, 1, 0, stream>>>(descriptor_of(data), 0); };
  load();
  cudaGraphExec_t instance = captured(stream, load);
  if (!near_miss) HERE(CUDAGUARD_FREED(data));
  show(HERE(cudaGraphLaunch(instance, stream)));
  show(cudaDeviceSynchronize());
}
