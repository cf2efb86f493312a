// Correct programs that are easy to harm, or to take for wrong ones.
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <cstring>
#include <thread>
#include <vector>

#include "mix.h"
#include "races.h"

SCENARIO(launches_from_fibers) {
  constexpr size_t kStackBytes = 1 << 20;
  char* stacks =
      static_cast<char*>(mmap(nullptr, 8 * kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (char* stack = stacks; stack < stacks + 8 * kStackBytes; stack += kStackBytes) {
    ucontext_t scheduler, fiber;
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, kStackBytes};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, [] { store_at<<<1, 1>>>(device_floats(1), 0); }, 0);
    swapcontext(&scheduler, &fiber);
    mprotect(stack, kStackBytes, PROT_NONE);
  }
  show(cudaDeviceSynchronize());
}

SCENARIO(child_exits_during_a_check) {
  device_floats(1);
  spin_for<<<1, 1>>>(900);
  if (fork() == 0) std::exit(0);
  int status = 0;
  wait(&status);
  show(status);
  show(cudaDeviceSynchronize());
}

SCENARIO(green_context_is_current) {
  float* data = settled_zeros();
  CUcontext context = nullptr;
  DRIVER(cuStreamGetCtx)(new_green_stream(), &context);
  DRIVER(cuCtxSetCurrent)(context);
  store_at<<<1, 1>>>(data, 0);
  show(cudaStreamSynchronize(nullptr));
}

static void show_usage(CUmemoryPool pool) {
  for (const auto attribute :
       {CU_MEMPOOL_ATTR_USED_MEM_CURRENT, CU_MEMPOOL_ATTR_USED_MEM_HIGH, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT}) {
    unsigned long long bytes = 0;
    DRIVER(cuMemPoolGetAttribute)(pool, attribute, &bytes);
    std::printf("%llu\n", bytes);
  }
}

SCENARIO(reads_pool_statistics) {
  cudaStream_t stream = new_stream();
  CUmemoryPool pool = nullptr;
  DRIVER(cuDeviceGetDefaultMemPool)(&pool, 0);
  void *first = nullptr, *second = nullptr;
  cudaMallocAsync(&first, 1000, stream);
  cudaMallocAsync(&second, 70000, stream);
  cudaFreeAsync(second, stream);
  cudaStreamSynchronize(stream);
  show_usage(pool);
  unsigned long long zero = 0;
  DRIVER(cuMemPoolSetAttribute)(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero);
  cudaFreeAsync(first, stream);
  cudaStreamSynchronize(stream);
  show_usage(pool);
}

SCENARIO(fills_a_bounded_pool) {
  cudaFree(nullptr);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  properties.maxSize = 64 << 20;
  CUmemoryPool pool = nullptr;
  DRIVER(cuMemPoolCreate)(&pool, &properties);
  CUdeviceptr block = 0;
  for (int count = 0; count < 4; count++) show(DRIVER(cuMemAllocFromPoolAsync)(&block, 16 << 20, pool, nullptr));
}

// Red zones would double each of them.
SCENARIO(fills_the_gpu_with_whole_pages) {
  int made = 0;
  for (void* block = nullptr; made < pick(2000, 900) && cudaMalloc(&block, 2 << 20) == cudaSuccess;) made++;
  std::printf("made 900: %d\n", made >= 900);
}

__managed__ float managed_variable[4];

SCENARIO(passes_managed_variable) {
  store_at<<<1, 1>>>(managed_variable, 3);
  show(cudaDeviceSynchronize());
}

SCENARIO(reads_into_the_other_half) {
  char* host = reinterpret_cast<char*>(pinned(2048));
  float* data = settled_zeros();
  int ends[2];
  show(pipe(ends));
  std::thread reader([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    show(static_cast<int>(read(ends[0], host + 1024, 8)));
    host[2047] = 1;
  });
  usleep(100'000);
  COPY_ASYNC(data, host, 1024, nullptr);
  const ssize_t written = write(ends[1], "12345678", 8);
  reader.join();
  show(static_cast<int>(written) + cudaDeviceSynchronize());
}

SCENARIO(child_reads_after_the_copy) {
  constexpr size_t kShared = 1 << 16;
  float* data = device_floats(kShared / sizeof(float));
  cudaMemset(data, 5, kShared);
  auto* shared = static_cast<char*>(mmap(nullptr, kShared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  DRIVER(cuMemHostRegister_v2)(shared, kShared, 0);
  COPY_ASYNC(shared, data, kShared, nullptr);
  int ends[2], status = pipe(ends);
  if (char token = 0; fork() == 0) _exit(read(ends[0], &token, 1) == 1 ? shared[0] : 0);
  cudaDeviceSynchronize();
  show(static_cast<int>(write(ends[1], "!", 1)));
  wait(&status);
  show(status);
}

SCENARIO(copies_between_host_buffers) {
  float* from = pinned(kBytes);
  float* to = pinned(kBytes);
  from[0] = 7;
  COPY_ASYNC(to, from, kBytes, new_stream());
  show(static_cast<int>(to[0]));
}

SCENARIO(copy_reads_during_its_call) {
  auto from = reinterpret_cast<CUdeviceptr>(pinned(kBytes));
  auto to = reinterpret_cast<CUdeviceptr>(settled_zeros());
  size_t bytes = kBytes, first = 0;
  CUmemcpyAttributes attributes{pick(CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)};
  HERE(DRIVER(cuMemcpyBatchAsync_v2)(&to, &from, &bytes, 1, &attributes, &first, 1, new_stream()));
  HERE(*reinterpret_cast<volatile float*>(from) = 9);
  show(cudaDeviceSynchronize());
}

SCENARIO(memset_is_made_to_wait) {
  float* data = settled_zeros();
  const unsigned on = 1;
  if (near_miss)
    DRIVER(cuPointerSetAttribute)(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, reinterpret_cast<CUdeviceptr>(data));
  HERE(cudaMemset(data, 0, kBytes));
  HERE(WALK(new_stream(), data, 0, 1, kCount, Step::read));
  show(cudaDeviceSynchronize());
}

__device__ volatile int* doorbell;
__global__ void ring_doorbell(bool is_due) {
  if (is_due) *doorbell = 1;
}

// The launch that rings is not sampled, and the checked ones touched nothing.
SCENARIO(hears_of_a_copy_through_a_variable) {
  auto* rung = reinterpret_cast<volatile int*>(pinned(4));
  float* host = pinned(kBytes);
  float* data = settled_zeros();
  cudaMemcpyToSymbol(doorbell, &rung, sizeof rung);
  *rung = 0;
  for (int step = 0; step < 20; step++) {
    if (step == 19) COPY_ASYNC(host, data, kBytes, nullptr);
    ring_doorbell<<<1, 1>>>(step == 19);
  }
  while (*rung == 0) continue;
  show(static_cast<int>(*static_cast<volatile float*>(host)));
  show(cudaDeviceSynchronize());
}

__global__ void swap_word(unsigned* word, bool swaps) {
  const unsigned old = *static_cast<volatile unsigned*>(word);
  if (swaps) atomicCAS(word, old, old);
}

SCENARIO(swaps_the_word_around_a_half) {
  char* halves = nullptr;
  HERE(cudaMalloc(&halves, 50));
  cudaMemset(halves, 0, 50);
  HERE(swap_word<<<1, 1>>>(reinterpret_cast<unsigned*>(halves + 48), near_miss));
  show(cudaDeviceSynchronize());
}

SCENARIO(shares_a_total_among_many_streams) {
  float* total = settled_zeros();
  std::vector<cudaStream_t> streams(300);
  for (cudaStream_t& stream : streams) stream = new_stream();
  for (cudaStream_t stream : streams) WALK(stream, total, 0, 0, 1, Step::atomic);
  show(cudaDeviceSynchronize());
}

__global__ void mix_struct(Mixing job);

// The last launch is not sampled, and differs from the first only inside its struct.
SCENARIO(count_in_a_struct_shrinks) {
  auto* words = reinterpret_cast<uint32_t*>(device_floats(8));
  auto* zeros = reinterpret_cast<uint32_t*>(settled_zeros());
  cudaMemset(words, 0, 32);
  cudaStream_t first = new_stream();
  cudaStream_t second = new_stream();
  for (const uint32_t count : {8, 2, 2}) {
    cudaDeviceSynchronize();
    mix_struct<<<1, 32, 0, first>>>({words, zeros, count, 0});
    if (count < 8) COPY_ASYNC(words + count, zeros, (8 - count) * sizeof(uint32_t), second);
  }
  show(cudaDeviceSynchronize());
}
