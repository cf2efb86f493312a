// Legal programs that hang if the guard waits, or queues work, where they do not.
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "walk.h"

// It waits for flags[0], and sets flags[1] if it gives up, which a real one would not.
__device__ void wait_for_flag(volatile int* flags) {
  for (int tries = 0; flags[0] == 0 && flags[1] == 0; tries++) {
    __nanosleep(1000000);
    if (tries == 3000) flags[1] = 1;
  }
}

__global__ void hold_gate(volatile int* flags, float*) { wait_for_flag(flags); }
__global__ void fill_gpu(volatile int* flags) { wait_for_flag(flags); }
__global__ void open_gate(volatile int* flags) { flags[0] = 1; }

static int* new_flags() {
  int* flags = nullptr;
  cudaHostAlloc(&flags, 2 * sizeof(int), 0);
  flags[0] = flags[1] = 0;
  open_gate<<<1, 1>>>(flags);  // loading it later would wait
  cudaDeviceSynchronize();
  flags[0] = 0;
  return flags;
}

static void open_and_show(int* flags) {
  *static_cast<volatile int*>(flags) = 1;
  show(cudaDeviceSynchronize());
  std::printf("gave up %d\n", flags[1]);
}

SCENARIO(allocates_beside_resident_kernel) {
  int* flags = new_flags();
  cudaStream_t client = new_stream();
  for (int round = 0; round < 5; round++) cudaFree(device_floats(15 << 20));
  hold_gate<<<1, 1, 0, new_stream()>>>(flags, nullptr);
  device_floats(100);
  for (int round = 0; round < 6; round++) {
    void* block = nullptr;
    cudaMallocAsync(&block, 60 << 20, client);
    cudaFreeAsync(block, client);
  }
  cudaStreamSynchronize(client);
  open_and_show(flags);
}

SCENARIO(allocates_behind_resident_kernel) {
  int* flags = new_flags();
  cudaStream_t stream = new_stream();
  hold_gate<<<1, 1, 0, stream>>>(flags, nullptr);
  float* data = nullptr;
  HERE(cudaMallocAsync(reinterpret_cast<void**>(&data), 400, stream));
  *static_cast<volatile int*>(flags) = 1;
  HERE(store_at<<<1, 1, 0, stream>>>(data, pick(100, 99)));
  cudaFreeAsync(data, stream);
  open_and_show(flags);
}

SCENARIO(streams_meet) {
  int* flags = new_flags();
  cudaStream_t first = new_stream();
  cudaStream_t second = new_stream();
  hold_gate<<<1, 1, 0, first>>>(flags, device_floats(100));
  open_gate<<<1, 1, 0, second>>>(flags);
  show(cudaDeviceSynchronize());
  std::printf("gave up %d\n", flags[1]);
}

// As XLA times a kernel: the host queues it behind a gate, and must open that before the gate's patience ends.
SCENARIO(queues_behind_gate) {
  int* flags = new_flags();
  float* data = device_floats(100);
  cudaStream_t stream = new_stream();
  store_at<<<1, 1, 0, stream>>>(data, 0);
  hold_gate<<<1, 1, 0, stream>>>(flags, nullptr);
  store_at<<<1, 1, 0, stream>>>(data, 1);
  open_and_show(flags);
}

static void wait_for_value(cudaStream_t stream, int* flags) {
  show(DRIVER(cuStreamWaitValue32_v2)(stream, reinterpret_cast<CUdeviceptr>(flags), 1, CU_STREAM_WAIT_VALUE_GEQ));
}

static void launch_while_it_waits_for_host(cudaStream_t waiter, bool is_destroyed) {
  int* flags = new_flags();
  float* data = device_floats(100);
  cudaStream_t other = new_stream();
  store_at<<<1, 1, 0, other>>>(data, 0);
  wait_for_value(waiter, flags);
  if (is_destroyed) cudaStreamDestroy(waiter);
  store_at<<<1, 1, 0, other>>>(data, 1);
  open_and_show(flags);
  store_at<<<1, 1, 0, other>>>(data, 2);
  show(cudaDeviceSynchronize());
}

SCENARIO(destroyed_stream_waits_for_host) { launch_while_it_waits_for_host(new_stream(), true); }
SCENARIO(green_stream_waits_for_host) { launch_while_it_waits_for_host(new_green_stream(), false); }
SCENARIO(destroyed_green_stream_waits_for_host) { launch_while_it_waits_for_host(new_green_stream(), true); }

// The wait is the program's first work, so the guard has loaded nothing yet.
static void allocate_while_it_waits_for_host(void (*hold_up)(cudaStream_t, int* flags), bool in_green_context = false) {
  cudaFuncAttributes loaded;
  cudaFuncGetAttributes(&loaded, store_at);
  int* flags = nullptr;
  cudaHostAlloc(&flags, 2 * sizeof(int), 0);
  flags[0] = flags[1] = 0;
  cudaStream_t other = new_stream();
  hold_up(in_green_context ? new_green_stream() : new_stream(), flags);
  HERE(store_at<<<1, 1, 0, other>>>(device_floats(100), pick(100, 99)));
  show(cudaStreamSynchronize(other));
  open_and_show(flags);
}

static void wait_in_host_function(cudaStream_t stream, int* flags) {
  const CUhostFn wait = [](void* data) {
    volatile int* flags = static_cast<int*>(data);
    for (int tries = 0; flags[0] == 0 && tries < 3000; tries++) usleep(1000);
    flags[1] = flags[0] == 0;
  };
  show(DRIVER(cuLaunchHostFunc)(stream, wait, flags));
}

SCENARIO(allocates_beside_value_wait) { allocate_while_it_waits_for_host(wait_for_value); }
SCENARIO(allocates_beside_green_value_wait) { allocate_while_it_waits_for_host(wait_for_value, true); }
SCENARIO(allocates_beside_host_function) { allocate_while_it_waits_for_host(wait_in_host_function); }

// A fill that ran late would destroy what the copy brought.
SCENARIO(allocates_on_a_full_gpu) {
  int* flags = new_flags();
  fill_gpu<<<2 * 132, 1024, 0, new_stream()>>>(flags);
  float* data = device_floats(1);
  float value = 42;
  cudaMemcpy(data, &value, sizeof value, cudaMemcpyHostToDevice);
  open_and_show(flags);
  cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("read %g\n", value);
}

static CUmemoryPool new_pool(CUmemLocationType place, int id) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {place, id};
  CUmemoryPool pool = nullptr;
  DRIVER(cuMemPoolCreate)(&pool, &properties);
  return pool;
}

static void use_pool(CUmemoryPool pool) {
  CUdeviceptr block = 0;
  DRIVER(cuMemAllocFromPoolAsync)(&block, 4096, pool, nullptr);
  DRIVER(cuMemFreeAsync)(block, nullptr);
  DRIVER(cuMemPoolDestroy)(pool);
}

SCENARIO(pool_out_of_reach) {
  cudaFree(nullptr);
  use_pool(std::getenv("SIM_GPUS") ? new_pool(CU_MEM_LOCATION_TYPE_DEVICE, 1)
                                   : new_pool(CU_MEM_LOCATION_TYPE_HOST_NUMA, 0));
  idle<<<1, 1>>>();
  show(cudaDeviceSynchronize());
}

SCENARIO(many_short_pools) {
  size_t before = 0, after = 0, total = 0;
  cudaMemGetInfo(&before, &total);
  for (int round = 0; round < 150; round++) use_pool(new_pool(CU_MEM_LOCATION_TYPE_DEVICE, 0));
  cudaDeviceSynchronize();
  cudaMemGetInfo(&after, &total);
  std::printf("lost a gigabyte %d\n", after + (1 << 30) < before);
}

SCENARIO(frees_beside_capture) {
  cudaStream_t stream = new_stream();
  float* data = device_floats(100);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
  idle<<<1, 1, 0, stream>>>();
  std::thread([&] {
    cudaFree(device_floats(100));
    show(cudaFree(data));
  }).join();
  cudaGraph_t graph = nullptr;
  show(cudaStreamEndCapture(stream, &graph));
}

// Each thread has the guard load its kernel, and all copies but one are dropped.
SCENARIO(threads_begin_at_once) {
  cudaFree(nullptr);
  std::vector<std::thread> threads(16);
  for (std::thread& thread : threads) thread = std::thread([] { cudaFree(device_floats(100)); });
  for (std::thread& thread : threads) thread.join();
  store_at<<<1, 1>>>(device_floats(100), 0);
  show(cudaDeviceSynchronize());
}

// The guard's last checks wait for the stream at exit, and meanwhile its owner destroys it.
SCENARIO(stream_ends_during_exit) {
  device_floats(100);
  cudaStream_t stream = new_stream();
  spin_for<<<1, 1, 0, stream>>>(1500);
  show(cudaGetLastError());
  std::thread([stream] {
    usleep(300'000);
    cudaStreamDestroy(stream);
  }).detach();
}

// The bare queue takes 1021. With a stream of its own, the launches wait for the gate through an event.
static void fill_queue_behind(void (*hold_up)(cudaStream_t, int* flags), bool on_other_stream) {
  int* flags = new_flags();
  float* data = device_floats(1024);
  cudaStream_t gated = new_stream();
  cudaStream_t filled = on_other_stream ? new_stream() : gated;
  store_at<<<1, 1, 0, filled>>>(data, 0);
  cudaDeviceSynchronize();
  hold_up(gated, flags);
  cudaEvent_t behind_gate = nullptr;
  cudaEventCreate(&behind_gate);
  cudaEventRecord(behind_gate, gated);
  cudaStreamWaitEvent(filled, behind_gate, 0);
  for (long index = 0; index < 1010; index++) store_at<<<1, 1, 0, filled>>>(data, index);
  open_and_show(flags);
}

static void wait_in_kernel(cudaStream_t stream, int* flags) { hold_gate<<<1, 1, 0, stream>>>(flags, nullptr); }

SCENARIO(fills_queue_behind_kernel) { fill_queue_behind(wait_in_kernel, false); }
SCENARIO(fills_queue_behind_value_wait) { fill_queue_behind(wait_for_value, false); }
SCENARIO(fills_queue_behind_host_function) { fill_queue_behind(wait_in_host_function, false); }
SCENARIO(fills_queue_behind_event) { fill_queue_behind(wait_in_kernel, true); }

SCENARIO(faults_deep_in_a_queue) {
  float* data = device_floats(1024);
  store_at<<<1, 1>>>(data, 0);
  spin_for<<<1, 1>>>(300);
  for (long index = 0; index < 700; index++) store_at<<<1, 1>>>(data, index);
  HERE(store_at<<<1, 1>>>(data, pick(1L << 33, 0L)));
  for (long index = 0; index < 300; index++) store_at<<<1, 1>>>(data, index);
  cudaDeviceSynchronize();
}

// The resident kernel outlasts its check, so its patch is still on when the graph is made, and when it is edited.
static void let_go_by_graph(bool is_edited) {
  new_flags();
  int* flags = nullptr;
  cudaMallocManaged(reinterpret_cast<void**>(&flags), 4096);
  flags[0] = flags[1] = 0;
  cudaStream_t client = new_stream();
  hold_gate<<<1, 1, 0, new_stream()>>>(flags, nullptr);
  const auto opening = [&] { return captured_graph(client, [&] { open_gate<<<1, 1, 0, client>>>(flags); }); };
  cudaGraphExec_t instance = instance_of(opening());
  CUgraphExecUpdateResultInfo result{};
  if (is_edited) show(DRIVER(cuGraphExecUpdate_v2)(instance, opening(), &result));
  cudaGraphLaunch(instance, client);
  show(cudaDeviceSynchronize());
  std::printf("gave up %d\n", flags[1]);
}

SCENARIO(graph_lets_resident_kernel_go) { let_go_by_graph(false); }
SCENARIO(edited_graph_lets_resident_kernel_go) { let_go_by_graph(true); }
