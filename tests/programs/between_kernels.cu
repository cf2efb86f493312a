// Faults that lie between two launches, or between a launch and a variable.
#include "../../shim/api/cudaguard.h"
#include "races.h"

__constant__ float weights[4];

__global__ void weigh_first(float* data) { *data = weights[0]; }

__global__ void weigh_by_index(float* data, int index) { *data = weights[index]; }

namespace {

void upload_weights(int first, int count, cudaStream_t stream) {
  static const float values[4] = {};
  void* address = nullptr;
  cudaGetSymbolAddress(&address, weights);
  HERE(COPY_ASYNC(static_cast<float*>(address) + first, values, count * sizeof(float), stream));
}

void upload_all_weights() {
  const float values[4] = {};
  cudaMemcpyToSymbol(weights, values, sizeof values);
}

}  // namespace

// The near miss fills only the elements that the kernel does not read.
SCENARIO(constant_is_refilled) {
  float* data = settled_zeros();
  upload_all_weights();
  HERE(weigh_first<<<1, 1, 0, new_stream()>>>(data));
  upload_weights(pick(0, 1), 3, new_stream());
  show(cudaDeviceSynchronize());
}

SCENARIO(indexed_constant_is_refilled) {
  float* data = settled_zeros();
  upload_all_weights();
  HERE(weigh_by_index<<<1, 1, 0, new_stream()>>>(data, 3));
  upload_weights(0, pick(4, 2), new_stream());
  show(cudaDeviceSynchronize());
}

__device__ float shared_total;

SCENARIO(variable_is_shared_by_streams) {
  void* total = nullptr;
  cudaGetSymbolAddress(&total, shared_total);
  cudaStream_t writer = new_stream();
  cudaStream_t reader = new_stream();
  HERE(WALK(writer, static_cast<float*>(total), 0, 1, 1, Step::write));
  if (near_miss) make_wait(reader, writer);
  HERE(WALK(reader, static_cast<float*>(total), 0, 1, 1, Step::read));
  show(cudaDeviceSynchronize());
}

// These take the steps of `walk`.
extern "C" __global__ void releasing_walk(float* data, long, long, int count, Step) {
  cudaTriggerProgrammaticLaunchCompletion();
  if (threadIdx.x < count) data[threadIdx.x] = 1;
}

extern "C" __global__ void waiting_walk(float* data, long, long, int count, Step) {
  cudaGridDependencySynchronize();
  if (threadIdx.x < count && data[threadIdx.x] == 7) __trap();
}

extern "C" __global__ void late_waiting_walk(float* data, long, long, int count, Step) {
  const float value = data[threadIdx.x % count];
  cudaGridDependencySynchronize();
  if (value == 7) __trap();
}

// Its load lies before its wait, but runs only once it has waited.
extern "C" __global__ void looping_waiting_walk(float* data, long first, long rounds, int count, Step) {
#pragma unroll 1
  for (long round = 0; round <= rounds; round++) {
    if (round != first && data[threadIdx.x % count] == 7) __trap();
    cudaGridDependencySynchronize();
  }
}

namespace {

template <class... Parameters>
void launch_early(void (*kernel)(Parameters...), int threads, cudaStream_t stream, Parameters... arguments) {
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(threads), 0, stream, &overlap, 1};
  HERE(cudaLaunchKernelEx(&config, kernel, arguments...));
}

void read_early(void (*kernel)(float*, long, long, int, Step), cudaStream_t stream, float* data) {
  launch_early(kernel, kCount, stream, data, 0L, 1L, kCount, Step::read);
}

template <class Queue>
void replay_captured(cudaStream_t stream, const Queue& queue) {
  cudaGraphExec_t instance = captured(stream, queue);
  for (int replay = 0; replay < 2; replay++) cudaGraphLaunch(instance, stream);
  show(cudaDeviceSynchronize());
}

}  // namespace

SCENARIO(dependent_launch_never_waits) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  HERE(releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write));
  read_early(pick(walk, waiting_walk), stream, data);
  show(cudaDeviceSynchronize());
}

SCENARIO(dependent_node_never_waits) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  replay_captured(stream, [&] {
    HERE(releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write));
    read_early(pick(walk, waiting_walk), stream, data);
  });
}

SCENARIO(dependent_launch_waits_too_late) {
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  HERE(releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write));
  read_early(pick(late_waiting_walk, looping_waiting_walk), stream, data);
  show(cudaDeviceSynchronize());
}

SCENARIO(dependent_node_waits_too_late) {
  float* data = settled_zeros();
  float* weights = settled_zeros();
  cudaStream_t stream = new_stream();
  replay_captured(stream, [&] {
    HERE(releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write));
    read_early(late_waiting_walk, stream, pick(data, weights));
  });
}

// Its predecessor has ended, or never lets it start early, or wrote something else.
SCENARIO(dependent_launch_needs_no_wait) {
  float* data = settled_zeros();
  float* other = settled_zeros();
  cudaStream_t stream = new_stream();
  releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write);
  cudaStreamSynchronize(stream);
  read_early(walk, stream, data);
  const auto queue = [&] {
    WALK(stream, data, 0, 1, kCount, Step::write);
    read_early(walk, stream, data);
    releasing_walk<<<1, kCount, 0, stream>>>(other, 0, 1, kCount, Step::write);
    read_early(walk, stream, data);
    releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write);
    WALK(stream, data, 0, 1, kCount, Step::read);
  };
  queue();
  replay_captured(stream, queue);
}

SCENARIO(dependent_node_reads_the_other_half) {
  float* data = device_floats(2 * kCount);
  cudaMemset(data, 0, 2 * kBytes);
  cudaDeviceSynchronize();
  cudaStream_t stream = new_stream();
  replay_captured(stream, [&] {
    releasing_walk<<<1, kCount, 0, stream>>>(data, 0, 1, kCount, Step::write);
    read_early(walk, stream, data + kCount);
  });
}

namespace {

// Two tensors of one pool.
struct Neighbours {
  float* first = settled_zeros();
  float* second = first + kCount / 2;

  // The index is in memory, as that of a page table is.
  void store_at(const long* index, cudaStream_t stream = nullptr) const {
    HERE(walk_from<<<1, 16, 0, stream>>>(second, index, 1, 16, Step::write));
  }

  static const long* in_memory(long index) {
    auto* place = reinterpret_cast<long*>(device_floats(2));
    cudaMemcpy(place, &index, sizeof index, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return place;
  }

  Neighbours() {
    for (float* tensor : {first, second}) CUDAGUARD_ALLOCATED(tensor, kBytes / 2, 0, nullptr);
  }
};

}  // namespace

// In the near miss, the GPU has been given the neighbour's address.
SCENARIO(all_stores_land_in_a_neighbour) {
  Neighbours pool;
  if (near_miss) cudaMemcpyToSymbol(weights, &pool.first, sizeof pool.first);
  pool.store_at(Neighbours::in_memory(-16));
  show(cudaDeviceSynchronize());
}

SCENARIO(index_wraps_at_32_bits) {
  constexpr long kIndex = (1L << 31) + 100;
  float* data = device_floats(kIndex + 1);
  HERE(store_at<<<1, 1>>>(data, pick<long>(static_cast<int>(kIndex), kIndex)));
  show(cudaDeviceSynchronize());
}

__global__ void store_strided(float* data, long stride, const float*) { data[threadIdx.x * stride] = 1; }

SCENARIO(overrun_faults_behind_another_buffer) {
  float* data = device_floats(100);
  const float* other = device_floats(200);
  HERE(store_strided<<<1, 64>>>(data, pick<long>(other + 200 - data, 1), other));
  show(cudaDeviceSynchronize());
}

SCENARIO(neighbour_is_given_as_an_offset) {
  Neighbours pool;
  WALK(0, pool.second, pool.first + 100 - pool.second, 1, 16, Step::write);
  pool.store_at(Neighbours::in_memory(pool.first - pool.second));
  show(cudaDeviceSynchronize());
}

__global__ void store_indirectly_far(float** table, long index) { table[0][index] = 1; }

static void store_through(const float* pointer, long index) {
  auto* table = reinterpret_cast<float**>(device_floats(2));
  cudaMemcpy(table, &pointer, sizeof pointer, cudaMemcpyHostToDevice);
  HERE(store_indirectly_far<<<1, 1>>>(table, index));
  show(cudaDeviceSynchronize() != cudaSuccess);
}

SCENARIO(loaded_pointer_is_null) { store_through(pick<float*>(nullptr, settled_zeros()), 4); }
SCENARIO(index_is_garbage) { store_through(settled_zeros(), pick(-(1L << 40), 4L)); }

SCENARIO(dependent_launch_loads_a_stale_pointer) {
  const float* pointer = pick<float*>(nullptr, settled_zeros());
  auto* table = reinterpret_cast<float**>(device_floats(2));
  cudaMemcpy(table, &pointer, sizeof pointer, cudaMemcpyHostToDevice);
  launch_early(store_indirectly_far, 1, new_stream(), table, 0L);
  show(cudaDeviceSynchronize() != cudaSuccess);
}

SCENARIO(pointer_has_an_offset_taken_off) {
  Neighbours pool;
  WALK(0, pool.second - 100, 100, 1, 16, Step::write);
  show(cudaDeviceSynchronize());
}

SCENARIO(all_replayed_stores_land_in_a_neighbour) {
  Neighbours pool;
  cudaStream_t stream = new_stream();
  const long* index = Neighbours::in_memory(pick(-16, 0));
  cudaGraphExec_t instance = captured(stream, [&] { pool.store_at(index, stream); });
  HERE(cudaGraphLaunch(instance, stream));
  show(cudaDeviceSynchronize());
}
