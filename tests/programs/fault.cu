#include <cassert>
#include <cstdlib>
#include <random>
#include <vector>

#include "scenario.h"

constexpr long kFarAway = 1L << 33;

struct View {
  float* data;
  long index;
  int flags;
};

__global__ void store_at_view(View view) { view.data[view.index] = 1; }
extern "C" __global__ void store_at_untyped(float* data, long index) { data[index] = 1; }
__global__ void copy_wide(float4* data) { data[1] = data[0]; }
__global__ void assert_unless_zero(int value) { assert(value == 0); }
__global__ void embedding_lookup(int value) { assert(value == 0); }

__global__ void trap_unless_zero(int value) {
  if (value != 0) __trap();
}

// The simulator gives this one whichever error a test asks for.
__global__ void scripted(int /*fail*/) {}

__device__ __noinline__ int descend(volatile int* depth) {
  volatile int local[64];
  local[*depth % 64] = *depth - 1;
  return *depth <= 0 ? 0 : descend(&local[*depth % 64]) + local[1];
}

__global__ void recurse(int depth, int* out) {
  const int result = descend(&depth);
  if (out != nullptr) *out = result;
}

static void innocents(int count, cudaStream_t stream = nullptr) {
  for (int step = 0; step < count; step++) idle<<<1, 32, 0, stream>>>();
}

static void notice() {
  HERE(show(cudaDeviceSynchronize()));
  for (int later = 0; later < 3; later++) show(cudaFree(nullptr));
}

SCENARIO(wild_index) {
  float* data = device_floats(1000);
  innocents(50);
  HERE(store_at<<<1, 1>>>(data, pick(kFarAway, 999L)));
  innocents(50);
  cudaDeviceSynchronize();
  notice();
}

SCENARIO(wild_index_since_sync) {
  float* data = device_floats(1000);
  spin_for<<<1, 1>>>(1);
  cudaDeviceSynchronize();
  innocents(5);
  store_at<<<1, 1>>>(data, pick(kFarAway, 0L));
  notice();
}

SCENARIO(null_argument) {
  HERE(store_at<<<1, 1>>>(pick<float*>(nullptr, device_floats(1)), 0));
  notice();
}

SCENARIO(host_argument) {
  std::vector<float> weights(16);
  float* pinned = nullptr;
  cudaHostAlloc(&pinned, 64, 0);
  HERE(store_at<<<1, 1>>>(pick(weights.data(), pinned), 0));
  notice();
}

SCENARIO(host_argument_untyped) {
  std::vector<float> weights(16);
  HERE(store_at_untyped<<<1, 1>>>(pick(weights.data(), device_floats(1)), 0));
  notice();
}

SCENARIO(freed_argument) {
  store_at<<<1, 1>>>(device_floats(1), 0);
  float* data = HERE(device_floats(16 << 20));
  if (!near_miss) HERE(cudaFree(data));
  HERE(store_at<<<1, 1>>>(data, 0));
  notice();
}

SCENARIO(freed_in_struct) {
  store_at_view<<<1, 1>>>({device_floats(1), 0, 0});
  float* data = HERE(device_floats(16 << 20));
  if (!near_miss) HERE(cudaFree(data));
  HERE(store_at_view<<<1, 1>>>({data, 0, 0}));
  notice();
}

SCENARIO(other_device_argument) {
  cudaSetDevice(1);
  float* data = HERE(device_floats(1));
  cudaSetDevice(0);
  if (near_miss) cudaDeviceEnablePeerAccess(1, 0);
  HERE(store_at<<<1, 1>>>(data, 0));
  notice();
}

SCENARIO(fault_on_other_device) {
  store_at_untyped<<<1, 1, 0, new_stream()>>>(device_floats(1), 0);
  cudaSetDevice(1);
  cudaStream_t stream = new_stream();
  HERE(store_at<<<1, 1, 0, stream>>>(device_floats(1), pick(kFarAway, 0L)));
  cudaSetDevice(0);
  show(cudaStreamSynchronize(stream));
}

SCENARIO(offset_overflow) {
  const long count = 3L << 30;
  float* data = device_floats(count);
  HERE(store_at<<<1, 1>>>(data, pick(-kFarAway * 64, count - 1)));
  notice();
}

SCENARIO(misaligned_view) {
  HERE(copy_wide<<<1, 1>>>(reinterpret_cast<float4*>(device_floats(100) + pick(2, 4))));
  notice();
}

SCENARIO(failed_assert) { HERE(assert_unless_zero<<<1, 1>>>(pick(1, 0))), notice(); }
SCENARIO(embedding_assert) { HERE(embedding_lookup<<<1, 1>>>(pick(1, 0))), notice(); }
SCENARIO(trap) { HERE(trap_unless_zero<<<1, 1>>>(pick(1, 0))), notice(); }
SCENARIO(scripted_fault) { HERE(scripted<<<1, 1>>>(pick(1, 0))), notice(); }
SCENARIO(deep_recursion) { HERE(recurse<<<1, 1>>>(pick(100000, 0), nullptr)), notice(); }

SCENARIO(fault_among_streams) {
  float* data = device_floats(1000);
  store_at<<<1, 1>>>(data, 0);
  cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
  for (cudaStream_t stream : streams) innocents(10, stream);
  HERE(store_at<<<1, 1, 0, streams[1]>>>(data, pick(kFarAway, 0L)));
  for (cudaStream_t stream : streams) innocents(10, stream);
  notice();
}

SCENARIO(fault_after_many_launches) {
  float* data = device_floats(1000);
  innocents(5000);
  HERE(store_at<<<1, 1>>>(data, pick(kFarAway, 0L)));
  innocents(900);
  notice();
}

SCENARIO(dependent_launch) {
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, new_stream(), &overlap, 1};
  innocents(3, config.stream);
  HERE(cudaLaunchKernelEx(&config, store_at, device_floats(1), pick(kFarAway, 0L)));
  notice();
}

SCENARIO(slow_kernel) {
  HERE(spin_for<<<1, 1>>>(pick(1500, 1)));
  HERE(show(cudaDeviceSynchronize()));
}

SCENARIO(idle_after_launch) {
  idle<<<1, 1>>>();
  const timespec pause{1, 0};
  nanosleep(&pause, nullptr);
}

// 1000 launches of one kernel, one of which faults. Only its grid sets it apart: the bad index is in GPU memory.
__global__ void store_through(float* data, const long* indices, int which) { data[indices[which]] = 1; }

SCENARIO(planted_fault) {
  std::mt19937 random(std::atoi(std::getenv("SEED")));
  std::vector<cudaStream_t> streams(std::atoi(std::getenv("STREAMS")));
  for (cudaStream_t& stream : streams) stream = new_stream();
  std::vector<long> indices(1000);
  const size_t planted = random() % indices.size();
  indices[planted] = kFarAway;
  auto* on_device = reinterpret_cast<long*>(device_floats(2 * indices.size()));
  cudaMemcpy(on_device, indices.data(), indices.size() * sizeof(long), cudaMemcpyHostToDevice);
  float* data = device_floats(1000);
  cudaDeviceSynchronize();
  for (int launch = 0; launch < 1000; launch++) {
    store_through<<<1, 32, 0, streams[random() % streams.size()]>>>(data, on_device, launch);
  }
  std::printf("argument 2 (int): %zu\n", planted);
  cudaDeviceSynchronize();
}

// Two lines reach the same launch at the same depth, so only their return addresses tell them apart.
__attribute__((noinline)) static void store_once(float* data, long index) { store_at<<<1, 1>>>(data, index); }

SCENARIO(fault_from_a_twin_call_site) {
  float* data = device_floats(1000);
  for (int step = 0; step < 40; step++) {
    store_once(data, 1);
    HERE(store_once(data, step == 30 ? pick(kFarAway, 2L) : 2));
    store_once(data, 3);
  }
  show(cudaDeviceSynchronize());
}

SCENARIO(fault_among_equal_launches) {
  float* data = device_floats(1000);
  for (const long index : {1L, pick(kFarAway, 2L), 3L}) {
    for (int step = 0; step < 40; step++) HERE(store_at<<<1, 1>>>(data, index));
  }
  show(cudaDeviceSynchronize());
}

SCENARIO(fault_in_huge_grid) { HERE(store_at<<<1 << 21, 1>>>(device_floats(1), pick(1L << 33, 0L))), notice(); }

// Every pointer of the launch is good, so the failed allocation has no part in it.
SCENARIO(fault_after_shortage) {
  device_floats(size_t{1} << 40);
  cudaGetLastError();
  HERE(store_at<<<1, 1>>>(device_floats(1), pick(1L << 33, 0L))), notice();
}
