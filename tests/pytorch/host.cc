// Drives PyTorch's real allocator, on the simulator. scripts/check-pytorch builds it for each release.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <cstdio>
#include <string>
#include <vector>

extern "C" void launch_store_at(float* data, long index);

// libtorch_cuda calls this as it loads, and no header declares it.
namespace c10::cuda::_internal {
void setHasPrimaryContext(bool (*test)(DeviceIndex));
}

namespace pool = c10::cuda::CUDACachingAllocator;

namespace {

void store(void* data, long index) { launch_store_at(static_cast<float*>(data), index); }

void train() {
  std::vector<c10::DataPtr> kept;
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  for (size_t step = 1; step <= 200; step++) {
    c10::DataPtr activation = pool::get()->allocate(step * 4004);
    store(activation.get(), static_cast<long>(step) * 1001 - 1);
    if (step % 7 == 0) pool::recordStream(activation, side);
    if (step % 9 == 0) kept.push_back(std::move(activation));
    void* workspace = pool::raw_alloc(step * 100);
    store(workspace, static_cast<long>(step) * 25 - 1);
    pool::raw_delete(workspace);
    if (step % 50 == 0) pool::emptyCache();
  }
  const auto statistics = pool::getDeviceStats(0);
  std::printf("allocated %ld, reserved %ld\n", statistics.allocated_bytes[0].peak, statistics.reserved_bytes[0].peak);
}

void leak() {
  std::vector<c10::DataPtr> history;
  try {
    for (;;) history.push_back(pool::get()->allocate(256 << 20));
  } catch (const c10::OutOfMemoryError&) {
    std::puts("out of memory");
  }
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string scene = arguments[1];
  c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex) { return true; });
  cudaFree(nullptr);
  pool::init(1);
  const c10::DataPtr first = pool::get()->allocate(1000);
  c10::DataPtr tensor = pool::get()->allocate(4004);
  void* address = tensor.get();
  if (scene == "train") train();
  if (scene == "limited") pool::setMemoryFraction(0.1, 0);
  if (scene == "leak" || scene == "limited") leak();
  if (scene == "fault") store(address, 1L << 33);
  if (scene == "overrun") store(address, 1001);
  if (scene == "workspace") store(pool::raw_alloc(400), 100);
  if (scene == "freed") {
    tensor.clear();
    store(address, 0);
  }
  std::printf("result %d\n", cudaDeviceSynchronize());
}
