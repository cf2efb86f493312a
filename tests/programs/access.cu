#include <dlfcn.h>

#include <thread>
#include <tuple>
#include <vector>

#include "walk.h"

__device__ __forceinline__ void take_step(float* place, Step step) {
  if (step == Step::atomic) atomicAdd(place, 1);
  if (step == Step::write || step == Step::write_then_read) *place = 1;
  if (step == Step::read || step == Step::write_then_read) __nanosleep(*place == -7 ? 1 : 0);
  if (step == Step::read_then_write) *place = *place + 1;
}

__global__ void walk(float* data, long first, long stride, int count, Step step) {
  if (threadIdx.x < count) take_step(data + first + threadIdx.x * stride, step);
}

__global__ void walk_table(float** table, long first, long stride, int count, Step step) {
  if (threadIdx.x < count) take_step(table[0] + first + threadIdx.x * stride, step);
}

__global__ void walk_from(float* data, const long* first, long stride, int count, Step step) {
  if (threadIdx.x < count) take_step(data + *first + threadIdx.x * stride, step);
}

static float* zeroed(float* data, size_t count) {
  cudaMemset(data, 0, count * sizeof(float));
  return data;
}

static float* zeros(size_t count) { return zeroed(device_floats(count), count); }

static float** table_of(float* data) {
  auto* table = reinterpret_cast<float**>(device_floats(2));
  cudaMemcpy(table, &data, sizeof data, cudaMemcpyHostToDevice);
  return table;
}

SCENARIO(access_read_past_end) {
  float* data = nullptr;
  HERE(cudaMalloc(&data, 400));
  zeroed(data, 100);
  HERE(WALK(0, data, 0, 1, pick(101, 100), Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_write_twice_the_size) {
  HERE(WALK(0, zeros(16), 0, 1, pick(32, 16), Step::write));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_atomic_before_start) {
  HERE(WALK(0, zeros(100), pick(-1, 0), 1, 1, Step::atomic));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_through_table) {
  HERE(walk_table<<<1, 128>>>(table_of(zeros(100)), 0, 1, pick(101, 100), Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_read_freed) {
  float* data = zeros(100);
  float** table = table_of(data);
  if (!near_miss) HERE(cudaFree(data));
  HERE(walk_table<<<1, 128>>>(table, 3, 1, 1, Step::read));
  show(cudaDeviceSynchronize());
}

// In the near miss, the first buffer holds a pointer to the second.
SCENARIO(access_other_buffer) {
  float* data = zeros(100);
  float* other = zeros(100);
  if (near_miss) cudaMemcpy(data + 10, &other, sizeof other, cudaMemcpyHostToDevice);
  HERE(WALK(0, data, 0, other + 5 - data, 2, Step::write));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_add_to_unwritten) {
  float* total = nullptr;
  HERE(cudaMalloc(&total, 4));
  if (near_miss) WALK(0, total, 0, 0, 1, Step::write);
  HERE(WALK(0, total, 0, 0, 32, Step::atomic));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_update_unwritten) {
  HERE(WALK(0, device_floats(100), 0, 1, 100, pick(Step::read_then_write, Step::write_then_read)));
  show(cudaDeviceSynchronize());
}

// An exchange is how a kernel stores a TMA descriptor in its workspace. Only one whose result is used reads anything.
extern "C" __global__ void storing_walk(float* data, long, long, int, Step) { atomicExch(data, 1); }
extern "C" __global__ void swapping_walk(float* data, long, long, int, Step) {
  __nanosleep(atomicExch(data, 1) == -7 ? 1 : 0);
}

SCENARIO(access_exchange_with_unwritten) {
  const auto kernel = pick(swapping_walk, storing_walk);
  HERE(kernel<<<1, 1>>>(device_floats(1), 0, 0, 1, Step::atomic));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_written_from_array) {
  float* data = device_floats(100);
  if (near_miss) show(DRIVER(cuMemcpyAtoD_v2)(reinterpret_cast<CUdeviceptr>(data), new_array(100), 0, 400));
  HERE(WALK(0, data, 0, 1, 100, Step::read_then_write));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_written_through_table) {
  float* data = device_floats(100);
  walk_table<<<1, 128>>>(table_of(data), 0, 1, 100, Step::write);
  WALK(0, data, 0, 1, 100, Step::read);
  show(cudaDeviceSynchronize());
}

// The count is new each time, so sampling has long stopped by the last.
SCENARIO(access_late_in_a_loop) {
  float* data = zeros(50);
  for (int count = 1; count <= pick(51, 50); count++) WALK(0, data, 0, 1, count, Step::read);
  show(cudaDeviceSynchronize());
}

SCENARIO(access_from_many_threads) {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([data = zeros(50), stream = new_stream(cudaStreamDefault)] {
      for (int count = 0; count < 250; count++) WALK(stream, data, 0, 1, 50, Step::read);
    });
  }
  for (std::thread& thread : threads) thread.join();
  show(cudaDeviceSynchronize());
}

SCENARIO(access_beside_idle_streams) {
  float* data = zeros(50);
  for (int count = 0; count < 16; count++) WALK(new_stream(cudaStreamDefault), data, 0, 1, 50, Step::read);
  std::puts("loop");
  for (int count = 0; count < 10; count++) WALK(0, data, 0, 1, 50, Step::read);
  show(cudaDeviceSynchronize());
}

// The name of a kernel that torch.compile has generated.
extern "C" __global__ void triton_poi_walk(float* data, long first, long stride, int count, Step step) {
  if (threadIdx.x < count) take_step(data + first + threadIdx.x * stride, step);
}

// By then the launches are routine, so each is judged only once the program has gone on, here to free its buffer.
SCENARIO(access_late_in_a_frameworks_loop) {
  for (int count = 1; count <= 52; count++) {
    float* data = zeros(50);
    HERE(triton_poi_walk<<<1, 1024>>>(data, 0, 1, count == pick(51, 0) ? 51 : 1 + count % 50, Step::read));
    cudaFree(data);
  }
  show(cudaDeviceSynchronize());
}

SCENARIO(access_unwritten_late_in_a_frameworks_loop) {
  for (int count = 1; count <= 52; count++) {
    float* data = count == pick(51, 0) ? device_floats(50) : zeros(50);
    HERE(triton_poi_walk<<<1, 1024>>>(data, 0, 1, 50, Step::atomic));
    cudaFree(data);
  }
  show(cudaDeviceSynchronize());
}

// Routine launches record no footprint, and must leave the earlier one in use. The graph keeps the host waiting for
// each.
SCENARIO(race_late_in_a_frameworks_loop) {
  float* data = zeros(50);
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  captured(streams[0], [&] { triton_poi_walk<<<1, 1024, 0, streams[0]>>>(data, 0, 1, 50, Step::write); });
  for (int count = 1; count <= 20; count++) {
    if (count != pick(20, 0)) cudaDeviceSynchronize();
    HERE(triton_poi_walk<<<1, 1024, 0, streams[count % 2]>>>(data, 0, 1, 50, Step::write));
  }
  show(cudaDeviceSynchronize());
}

// So many handles are destroyed after the stream that the guard no longer knows it by its own.
SCENARIO(access_long_after_a_streams_end) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  WALK(stream, data, 0, 1, 100, Step::read);
  std::vector<cudaEvent_t> events(40000);
  for (cudaEvent_t& event : events) cudaEventCreate(&event);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  HERE(WALK(0, data, 0, 1, pick(101, 100), Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_beside_long_kernel) {
  float* data = zeros(100);
  WALK(0, data, 0, 1, 100, Step::read);
  spin_for<<<1, 1, 0, new_stream()>>>(1500);
  WALK(0, data, 0, 1, 101, Step::read);
  show(cudaDeviceSynchronize());
}

SCENARIO(access_after_a_stream_is_destroyed) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  WALK(stream, data, 0, 1, 100, Step::read);
  cudaStreamDestroy(stream);
  HERE(WALK(0, data, 0, 1, pick(101, 100), Step::read));
  show(cudaDeviceSynchronize());
}

static float* copy_after_destroying_a_busy_stream(unsigned flags) {
  float* data = zeros(100);
  WALK(0, data, 0, 1, 100, Step::read);
  cudaStream_t stream = new_stream(flags);
  spin_for<<<1, 1, 0, stream>>>(1500);
  cudaStreamDestroy(stream);
  float first = 0;
  show(cudaMemcpy(&first, data, sizeof first, cudaMemcpyDeviceToHost));
  return data;
}

SCENARIO(access_after_a_copy_has_waited) {
  float* data = copy_after_destroying_a_busy_stream(cudaStreamDefault);
  HERE(WALK(0, data, 0, 1, pick(101, 99), Step::read));
  show(cudaDeviceSynchronize());
}

// The copy does not wait for this stream, and many idle ones must not push it out of the guard's memory.
SCENARIO(access_beside_destroyed_stream) {
  float* data = copy_after_destroying_a_busy_stream(cudaStreamNonBlocking);
  for (int count = 0; count < 100; count++) {
    cudaStream_t unused = new_stream();
    cudaStreamQuery(unused);
    cudaStreamDestroy(unused);
  }
  WALK(0, data, 0, 1, 101, Step::read);
  show(cudaDeviceSynchronize());
}

// The launch in between must not harm the instance, nor must the kernel that is still patched during the replay.
SCENARIO(access_in_graph) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraphExec_t instance = captured(stream, [&] {
    WALK(stream, data, 0, 1, 100, Step::write);
    HERE(walk<<<1, 128, 0, stream>>>(data, 0, 1, pick(101, 100), Step::read));
  });
  WALK(stream, data, 0, 1, 100, Step::read);
  show(HERE(cudaGraphLaunch(instance, stream)));
  spin_for<<<1, 1, 0, stream>>>(700);
  show(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}

// It may start before the kernel before it has ended.
static void read_with_overlap(cudaStream_t stream, float* data) {
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(128), 0, stream, &overlap, 1};
  cudaLaunchKernelEx(&config, triton_poi_walk, data, 0L, 1L, 50, Step::read);
}

// A graph with a host function gets no markers.
static void replay_overlapping_kernels(bool has_host_function) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraphExec_t instance = captured(stream, [&] {
    HERE(WALK(stream, data, 0, 1, pick(101, 100), Step::read));
    read_with_overlap(stream, data);
    if (has_host_function) cudaLaunchHostFunc(stream, [](void*) {}, nullptr);
  });
  show(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_in_overlapped_node) { replay_overlapping_kernels(false); }
SCENARIO(access_in_overlapped_node_with_no_markers) { replay_overlapping_kernels(true); }

// Outside the near miss, the first replay outlasts its check.
SCENARIO(access_overlapping_replays) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraphExec_t instance = captured(stream, [&] {
    spin_for<<<1, 1, 0, stream>>>(pick(1500, 0));
    read_with_overlap(stream, data);
  });
  cudaGraphLaunch(instance, stream);
  cudaGraphLaunch(instance, new_stream());
  cudaDeviceSynchronize();
  cudaGraphLaunch(instance, stream);
}

// Outside the near miss, an earlier replay outlasts its check.
SCENARIO(access_many_replays) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraphLaunch(captured(stream, [&] { spin_for<<<1, 1, 0, stream>>>(pick(1500, 0)); }), stream);
  cudaDeviceSynchronize();
  cudaGraphExec_t instance = captured(stream, [&] {
    for (int node = 0; node < 2; node++) read_with_overlap(stream, data);
  });
  for (int replay = 0; replay < 64; replay++) cudaGraphLaunch(instance, stream);
  cudaDeviceSynchronize();
}

// No patch can be made while it is instantiated, so it would die of a later one.
SCENARIO(access_graph_made_beside_long_kernel) {
  float* data = zeros(100);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  WALK(stream, data, 0, 1, 100, Step::write);
  spin_for<<<1, 1, 0, new_stream()>>>(1500);
  cudaGraphExec_t instance = captured(stream, [&] { WALK(stream, data, 0, 1, 100, Step::write); });
  cudaDeviceSynchronize();
  WALK(stream, data, 0, 1, 100, Step::read);
  show(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_then_profiler) {
  WALK(0, zeros(100), 0, 1, 100, Step::read);
  for (int profile = 0; profile < 2; profile++) std::ignore = dlsym(RTLD_DEFAULT, "cuptiActivityEnable");
}

SCENARIO(access_long_tensor_map) {
  CUtensorMap map;
  const cuuint64_t extents[] = {64, pick<cuuint64_t>(65, 64)};
  const cuuint64_t stride = 256;
  const cuuint32_t box[] = {16, 16};
  const cuuint32_t steps[] = {1, 1};
  float* data = device_floats(64 * 64);
  const auto encode = DRIVER(cuTensorMapEncodeTiled);
  show(HERE(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, extents, &stride, box, steps, {}, {}, {}, {})));
}

// The simulator does not run these.
__global__ void copy_asynchronously(const float* data, int first) {
  __shared__ __align__(16) float tile[4];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"l"(__cvta_generic_to_shared(tile)),
               "l"(data + first));
}

__global__ void store_in_bulk(float* data, int bytes) {
  __shared__ __align__(16) float tile[128];
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(data),
               "l"(__cvta_generic_to_shared(tile)), "r"(bytes));
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

SCENARIO(access_async_copy) {
  copy_asynchronously<<<1, 1>>>(zeros(100), pick(100, 96));
  show(cudaDeviceSynchronize());
}

SCENARIO(access_bulk_store) {
  store_in_bulk<<<1, 1>>>(zeros(100), pick(416, 400));
  show(cudaDeviceSynchronize());
}
