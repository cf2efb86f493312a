// Stream-ordered memory that is freed while work on it is still queued.
#include "races.h"

static float* pooled_floats(cudaStream_t stream) {
  void* block = nullptr;
  HERE(cudaMallocAsync(&block, kBytes, stream));
  return static_cast<float*>(block);
}

// The first round loads the kernels, which waits for the GPU.
template <class Use>
static void free_under(const Use& use) {
  cudaStream_t stream = new_stream();
  float* staged = pooled_floats(stream);
  for (const int milliseconds : {0, 300}) {
    cudaStreamSynchronize(stream);
    spin_for<<<1, 1, 0, stream>>>(milliseconds);
    use(staged, stream);
  }
  if (near_miss) cudaStreamSynchronize(stream);
  HERE(cudaFree(staged));
  cudaDeviceSynchronize();
}

SCENARIO(frees_under_a_copy) {
  float* data = settled_zeros();
  free_under([&](float* staged, cudaStream_t stream) { HERE(COPY_ASYNC(staged, data, kBytes, stream)); });
}

SCENARIO(frees_under_a_memset) {
  free_under([](float* staged, cudaStream_t stream) {
    HERE(DRIVER(cuMemsetD8Async)(reinterpret_cast<CUdeviceptr>(staged), 0, kBytes, stream));
  });
}

SCENARIO(frees_under_a_kernel) {
  free_under([](float* staged, cudaStream_t stream) { HERE(store_at<<<1, 1, 0, stream>>>(staged, 0)); });
}

// The free behind the copy never runs, so it is not to blame.
SCENARIO(faults_before_an_orderly_free) {
  cudaStream_t stream = new_stream();
  float* data = settled_zeros();
  void* staged = nullptr;
  cudaMallocAsync(&staged, kBytes, stream);
  store_at<<<1, 1, 0, stream>>>(data, 0);
  spin_for<<<1, 1, 0, stream>>>(100);
  HERE(store_at<<<1, 1, 0, stream>>>(data, pick(1L << 33, 0L)));
  COPY_ASYNC(staged, data, kBytes, stream);
  cudaFreeAsync(staged, stream);
  cudaDeviceSynchronize();
}
