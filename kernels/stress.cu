// The kernels of `cudaguard doctor --stress`.
#include "stress.h"

using namespace cudaguard;

template <class Visit>
__device__ void for_each_word(const MemoryJob& job, Visit visit) {
  const uint64_t step = uint64_t{gridDim.x} * blockDim.x;
  for (uint64_t index = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < job.words; index += step) {
    const uint64_t address = job.begin + index * sizeof(uint64_t);
    visit(address, stress_word(address, job.pass));
  }
}

extern "C" __global__ void cudaguard_stress_write(MemoryJob job) {
  for_each_word(job, [](uint64_t address, uint64_t word) { *reinterpret_cast<uint64_t*>(address) = word; });
}

extern "C" __global__ void cudaguard_stress_read(MemoryJob job) {
  auto* wrong = reinterpret_cast<WrongWords*>(job.wrong);
  for_each_word(job, [wrong](uint64_t address, uint64_t expected) {
    const uint64_t found = *reinterpret_cast<const uint64_t*>(address);
    if (found == expected || atomicAdd(&wrong->count, 1ULL) != 0) return;
    wrong->address = address;
    wrong->expected = expected;
    wrong->found = found;
  });
}

// Each step feeds the next through the integer, float, double and special-function units and shared memory, so one
// wrong bit anywhere changes the sum.
extern "C" __global__ void cudaguard_stress_compute(ArithmeticJob job) {
  constexpr int kSteps = 2048;
  __shared__ uint64_t exchanged[kStressThreads];
  uint64_t state = stress_word(threadIdx.x + uint64_t{job.seed} * kStressThreads, 0);
  for (int step = 0; step < kSteps; step++) {
    const float single = fmaf(static_cast<float>(state & 0xFFFFFF), 0.7310586f, static_cast<float>(state >> 40));
    const double wide = fma(static_cast<double>(state >> 11), 0.6180339887498949, static_cast<double>(single));
    state = (state ^ state >> 27) * 0x94D049BB133111EB + __float_as_uint(single);
    state ^= __double_as_longlong(wide) + __float_as_uint(rsqrtf(single + 1));
    if (step % 16 != 15) continue;
    exchanged[threadIdx.x] = state;
    __syncthreads();
    state += exchanged[(threadIdx.x + step) % kStressThreads] * 2;
    __syncthreads();
  }
  exchanged[threadIdx.x] = state;
  __syncthreads();
  if (threadIdx.x != 0) return;
  BlockSum result{};
  for (const uint64_t each : exchanged) result.sum = result.sum * 31 + each;
  asm("mov.u32 %0, %%smid;" : "=r"(result.multiprocessor));
  reinterpret_cast<BlockSum*>(job.sums)[blockIdx.x] = result;
}
