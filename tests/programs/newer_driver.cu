// These call functions that only the simulator has.
#include "races.h"

#define WRITE_ASYNC(data, stream) COPY_ASYNC(data, data + 512, 1024, stream)

namespace {

using Tomorrow = CUresult (*)(CUstream, long, long, long, long, long, long, long, long, double);

void order_by(void* function) {
  float* data = settled_zeros();
  cudaStream_t producer = new_stream();
  WRITE_ASYNC(data, producer);
  if (near_miss) show(reinterpret_cast<Tomorrow>(function)(producer, 1, 2, 3, 4, 5, 6, 7, 8, 0.5));
  HERE(WRITE_ASYNC(data, new_stream()));
  show(cudaDeviceSynchronize());
}

}  // namespace

SCENARIO(ordered_by_unknown_function) {
  cudaFree(nullptr);
  void* function = nullptr;
  reinterpret_cast<decltype(&cuGetProcAddress)>(driver_function("cuGetProcAddress_v2"))("cuStreamOfTomorrow", &function,
                                                                                        99000, 0, nullptr);
  order_by(function);
}

SCENARIO(ordered_by_unknown_symbol) {
  cudaFree(nullptr);
  order_by(driver_function("cuStreamOfTomorrow"));
}

SCENARIO(ordered_by_newer_host_function) {
  float* data = settled_zeros();
  cudaStream_t producer = new_stream();
  WRITE_ASYNC(data, producer);
  const auto launch =
      reinterpret_cast<CUresult (*)(CUstream, CUhostFn, void*, unsigned)>(driver_function("cuLaunchHostFunc_v2"));
  if (near_miss) launch(producer, [](void*) {}, nullptr, 0);
  HERE(WRITE_ASYNC(data, new_stream()));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_of_copy_with_attributes) {
  const auto data = reinterpret_cast<CUdeviceptr>(settled_zeros());
  const auto copy = reinterpret_cast<CUresult (*)(CUdeviceptr, CUdeviceptr, size_t, void*, CUstream)>(
      driver_function("cuMemcpyWithAttributesAsync"));
  HERE(copy(data, data + 2048, 1024, nullptr, new_stream()));
  HERE(copy(data + pick(1020, 1024), data + 2048, 1024, nullptr, new_stream()));
  show(cudaDeviceSynchronize());
}

SCENARIO(ordered_by_graphics) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  if (near_miss)
    reinterpret_cast<CUresult (*)(CUstream, void*)>(driver_function("cuStreamBeginCaptureToCig"))(stream, nullptr);
  WRITE_ASYNC(data, stream);
  if (near_miss) reinterpret_cast<CUresult (*)(CUstream)>(driver_function("cuStreamEndCaptureToCig"))(stream);
  HERE(WRITE_ASYNC(data, new_stream()));
  show(cudaDeviceSynchronize());
}
