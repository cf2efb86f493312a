#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>
#include <tuple>

#include "races.h"

SCENARIO(race_missing_wait) {
  float* data = settled_zeros();
  cudaStream_t producer = nullptr;
  HERE(cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking));
  cudaStream_t consumer = new_stream();
  HERE(WALK(producer, data, 0, 1, kCount, Step::write));
  if (near_miss) make_wait(consumer, producer);
  HERE(WALK(consumer, data, 7, 1, 1, Step::read));
  show(cudaDeviceSynchronize());
}

// A launch that touches nothing must not inherit the accesses of the one before, nor hide those of the next.
SCENARIO(race_after_idle_launch) {
  float* data = settled_zeros();
  HERE(WALK(new_stream(), data, 0, 1, kCount, Step::write));
  cudaStream_t other = new_stream();
  WALK(other, data, 0, 1, 0, Step::write);
  HERE(WALK(other, data, 0, 1, pick(1, 0), Step::write));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_with_default_stream) {
  float* data = settled_zeros();
  HERE(WALK(new_stream(pick(cudaStreamNonBlocking, cudaStreamDefault)), data, 0, 1, kCount, Step::write));
  HERE(WALK(0, data, 0, 1, kCount, Step::write));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_interleaved) {
  float* data = settled_zeros();
  HERE(WALK(new_stream(), data, 0, 2, kCount / 2, Step::write));
  HERE(WALK(new_stream(), data, pick(2, 1), 2, kCount / 2 - 1, Step::write));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_readers_and_atomics) {
  float* data = settled_zeros();
  float* totals = settled_zeros();
  for (cudaStream_t stream : {new_stream(), new_stream()}) {
    WALK(stream, data, 0, 1, kCount, Step::read);
    WALK(stream, totals, 0, 1, kCount, Step::atomic);
  }
  show(cudaDeviceSynchronize());
}

// By the last round no launch is instrumented.
SCENARIO(race_late_in_a_loop) {
  float* data = settled_zeros();
  cudaStream_t producer = new_stream();
  cudaStream_t consumer = new_stream();
  for (int round = 0; round < 20; round++) {
    HERE(WALK(producer, data, 0, 1, kCount, Step::write));
    if (round < 19 || near_miss) make_wait(consumer, producer);
    HERE(WALK(consumer, data, 0, 1, kCount, Step::read));
    cudaStreamSynchronize(consumer);
  }
}

SCENARIO(race_of_copies) {
  float* data = settled_zeros();
  float* source = settled_zeros();
  HERE(cudaMemset(data, 1, kBytes / 2));
  HERE(COPY_ASYNC(data + kCount / 2 - pick(1, 0), source, 8, new_stream()));
  show(cudaDeviceSynchronize());
}

// A wait for the device covers the streams of its green contexts.
SCENARIO(race_with_green_stream) {
  float* data = settled_zeros();
  float* source = settled_zeros();
  HERE(COPY_ASYNC(data, source, kBytes, new_green_stream()));
  show(near_miss ? cudaDeviceSynchronize() : cudaStreamSynchronize(nullptr));
  HERE(COPY_ASYNC(source, data, kBytes, new_stream()));
  show(cudaDeviceSynchronize());
}

// A copy between GPUs that names no stream comes after all earlier work of both, and before all later work.
SCENARIO(race_between_gpus) {
  cudaSetDevice(1);
  float* data = settled_zeros();
  cudaSetDevice(0);
  float* source = settled_zeros();
  if (near_miss) {
    show(cudaMemcpy(data, source, kBytes, cudaMemcpyDeviceToDevice));
  } else {
    HERE(show(COPY_ASYNC(data, source, kBytes, new_stream())));
  }
  cudaSetDevice(1);
  HERE(WALK(0, data, 0, 1, kCount, Step::read));
  show(cudaDeviceSynchronize());
}

// The launch records the event itself. A real consumer would also wait for the whole grid.
SCENARIO(race_ordered_by_a_launchs_event) {
  float* data = settled_zeros();
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaLaunchAttribute records{cudaLaunchAttributeProgrammaticEvent};
  records.val.programmaticEvent = {event, 0, 0};
  const cudaLaunchConfig_t config{dim3(1), dim3(kCount), 0, new_stream(), &records, pick(0U, 1U)};
  HERE(cudaLaunchKernelEx(&config, walk, data, 0L, 1L, kCount, Step::write));
  cudaStream_t consumer = new_stream();
  cudaStreamWaitEvent(consumer, event, 0);
  HERE(WALK(consumer, data, 0, 1, kCount, Step::read));
  show(cudaDeviceSynchronize());
}

// Only the near miss has `order` between a write on one stream and a read on another.
template <class Order>
static void hand_over(unsigned stream_flags, Order order) {
  float* data = settled_zeros();
  float* other = settled_zeros();
  cudaStream_t producer = new_stream(stream_flags);
  cudaStream_t consumer = new_stream(stream_flags);
  HERE(COPY_ASYNC(data, other, kBytes, producer));
  if (near_miss) order(producer);
  HERE(COPY_ASYNC(other, data, kBytes, consumer));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_ordered_by_timing) {
  hand_over(cudaStreamNonBlocking, [](cudaStream_t producer) {
    cudaEvent_t events[2];
    for (cudaEvent_t& event : events) {
      cudaEventCreate(&event);
      cudaEventRecord(event, producer);
    }
    float milliseconds = 0;
    while (DRIVER(cuEventElapsedTime_v2)(&milliseconds, events[0], events[1]) == CUDA_ERROR_NOT_READY) continue;
  });
}

SCENARIO(race_ordered_by_prefetch) {
  hand_over(cudaStreamDefault, [](cudaStream_t) {
    CUdeviceptr managed = 0;
    DRIVER(cuMemAllocManaged)(&managed, kBytes, CU_MEM_ATTACH_GLOBAL);
    show(DRIVER(cuMemPrefetchAsync_v2)(managed, kBytes, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, nullptr));
  });
}

SCENARIO(race_ordered_by_array_copy) {
  hand_over(cudaStreamDefault, [](cudaStream_t) {
    float value = 0;
    show(DRIVER(cuMemcpyAtoH_v2)(&value, new_array(1), 0, sizeof value));
  });
}

SCENARIO(race_free_on_owner) {
  cudaStream_t owner = new_stream();
  cudaStream_t borrower = new_stream();
  void* data = nullptr;
  float* source = settled_zeros();
  cudaMallocAsync(&data, kBytes, owner);
  make_wait(borrower, owner);
  HERE(COPY_ASYNC(data, source, kBytes, borrower));
  if (near_miss) make_wait(owner, borrower);
  show(HERE(cudaFreeAsync(data, owner)));
}

SCENARIO(race_ordered_by_host_function) {
  static volatile bool is_done = false;
  float* data = settled_zeros();
  cudaStream_t producer = new_stream();
  WALK(producer, data, 0, 1, kCount, Step::write);
  cudaLaunchHostFunc(producer, [](void*) { is_done = true; }, nullptr);
  while (!is_done) usleep(100);
  WALK(new_stream(), data, 0, 1, kCount, Step::read);
  show(cudaDeviceSynchronize());
}

// A host function may fill the source of the copy behind it. Once it is over, copies are watched again.
SCENARIO(race_after_host_function) {
  volatile float* staging = pinned(kBytes);
  float* data = settled_zeros();
  cudaStream_t stream = new_stream();
  spin_for<<<1, 1, 0, stream>>>(20);
  cudaLaunchHostFunc(stream, [](void* source) { *static_cast<float*>(source) = 1; }, const_cast<float*>(staging));
  COPY_ASYNC(data, const_cast<float*>(staging), kBytes, stream);
  show(cudaStreamSynchronize(stream));
  HERE(COPY_ASYNC(data, const_cast<float*>(staging), kBytes, stream));
  if (near_miss) cudaStreamSynchronize(stream);
  HERE(staging[1] = 2);
  show(cudaDeviceSynchronize());
}

__global__ void await_flag(volatile float* flag) {
  while (*flag == 0) continue;
}

SCENARIO(race_ordered_by_flag) {
  float* data = settled_zeros();
  float* flag = settled_zeros();
  cudaStream_t producer = new_stream();
  cudaStream_t consumer = new_stream();
  HERE(WALK(producer, data, 0, 1, kCount, Step::write));
  WALK(producer, flag, 0, 1, 1, Step::write);
  if (near_miss) await_flag<<<1, 1, 0, consumer>>>(flag);
  HERE(WALK(consumer, data, 0, 1, kCount, Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_total_read_early) {
  float* total = settled_zeros();
  cudaStream_t producer = new_stream();
  cudaStream_t consumer = new_stream();
  HERE(WALK(producer, total, 0, 0, 32, Step::atomic));
  if (near_miss) make_wait(consumer, producer);
  HERE(WALK(consumer, total, 0, 0, 1, Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_event_never_recorded) {
  float* data = settled_zeros();
  cudaStream_t producer = new_stream();
  cudaStream_t consumer = new_stream();
  cudaEvent_t written = nullptr;
  cudaEventCreate(&written);
  HERE(WALK(producer, data, 0, 1, kCount, Step::write));
  if (near_miss) cudaEventRecord(written, producer);
  cudaStreamWaitEvent(consumer, written, 0);
  HERE(WALK(consumer, data, 0, 1, kCount, Step::read));
  show(cudaDeviceSynchronize());
}

SCENARIO(race_host_reads_early) {
  volatile float* mirror = pinned(1024);
  cudaStream_t stream = new_stream();
  HERE(COPY_ASYNC(const_cast<float*>(mirror), settled_zeros(), 1024, stream));
  if (near_miss) cudaStreamSynchronize(stream);
  HERE(std::ignore = static_cast<float>(mirror[3]));
  show(cudaDeviceSynchronize());
}

// Reading the source is legal, and so is writing the half that is not in flight.
SCENARIO(race_host_refills) {
  volatile float* staging = pinned(4 * kBytes);
  float* data = device_floats(2 * kCount);
  HERE(COPY_ASYNC(data, const_cast<float*>(staging), 2 * kBytes, new_stream()));
  const float first = staging[0];
  HERE(staging[pick(kCount, 2 * kCount)] = first);
  show(cudaDeviceSynchronize());
}

SCENARIO(race_neighbour_in_system_call) {
  float* staging = pinned(2 * kBytes);
  int ends[2];
  show(pipe(ends));
  show(write(ends[1], "four", 4));
  COPY_ASYNC(staging, settled_zeros(), 400, new_stream());
  show(read(ends[0], staging + 100, 4));
  show(cudaDeviceSynchronize());
}

// The call itself must work as it does bare.
SCENARIO(race_in_system_call) {
  float* mirror = pinned(kBytes);
  int ends[2];
  show(pipe(ends));
  cudaStream_t stream = new_stream();
  HERE(COPY_ASYNC(mirror, settled_zeros(), kBytes, stream));
  if (near_miss) cudaStreamSynchronize(stream);
  show(HERE(write(ends[1], mirror, 16)));
  show(cudaDeviceSynchronize());
}

// The handler is installed first, or in the near miss between two copies.
SCENARIO(race_beside_own_handler) {
  static auto* page = static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  static volatile int faults = 0;
  const auto handler = [](int) { mprotect(page, 4096, PROT_WRITE), faults = faults + 1; };
  volatile float* mirror = pinned(2 * kBytes);
  float* data = device_floats(2 * kCount);
  cudaMemset(data, 0, 2 * kBytes);
  COPY_ASYNC(const_cast<float*>(mirror), data, near_miss ? 2 * kBytes : 0, 0);
  cudaDeviceSynchronize();
  signal(SIGSEGV, handler);
  HERE(COPY_ASYNC(const_cast<float*>(mirror), data, 2 * kBytes, 0));
  *static_cast<volatile char*>(page) = 1;
  HERE(mirror[kCount] = 1);
  show(faults);
}

// Each round has a stream and events of its own.
static void use_brief_streams(bool host_waits) {
  const long launches = std::atol(std::getenv("LAUNCHES_IN_A_ROUND"));
  float* data = settled_zeros();
  cudaStream_t lasting = new_stream();
  in_rounds([&](long round) {
    cudaStream_t brief = new_stream();
    make_wait(brief, lasting);
    for (long launch = 0; launch < launches; launch++) WALK(brief, data, launch, round, 1, Step::write);
    make_wait(lasting, brief);
    if (host_waits) cudaStreamSynchronize(brief);
    cudaStreamDestroy(brief);
  });
}

SCENARIO(race_long_run) { use_brief_streams(false); }
SCENARIO(race_long_run_with_waits) { use_brief_streams(true); }

// Each stream is gone before the next is made, but its work may not be over.
SCENARIO(race_between_brief_streams) {
  float* data = settled_zeros();
  for (long round = 0; round < 2; round++) {
    cudaStream_t brief = new_stream();
    HERE(WALK(brief, data, near_miss ? round : 0, 1, 1, Step::write));
    cudaStreamDestroy(brief);
  }
  show(cudaDeviceSynchronize());
}
