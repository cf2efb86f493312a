// Looks for NaN and infinity in a launch's buffers, and sums a hash. It writes only to the guard's own memory.
#include "values.h"

namespace cudaguard {
namespace {

struct Sum {
  ScanTally tally;
  uint32_t blocks_done;
};

// For a target that several blocks share. The last of them leaves it zero again.
__device__ Sum sums[kScanResults];

__device__ unsigned long long* as_atomic(uint64_t& word) { return reinterpret_cast<unsigned long long*>(&word); }

__device__ void add_atomically(ScanTally& sum, const ScanTally& part) {
  if (part.hash != 0) atomicAdd(as_atomic(sum.hash), part.hash);
  if (part.kinds == 0) return;
  atomicOr(&sum.kinds, part.kinds);
  atomicAdd(as_atomic(sum.oddities.count), part.oddities.count);
  atomicMax(as_atomic(sum.oddities.end), part.oddities.end);
  atomicMax(as_atomic(sum.oddities.not_first_nan), part.oddities.not_first_nan);
  atomicMax(as_atomic(sum.oddities.not_first_infinity), part.oddities.not_first_infinity);
  atomicMax(as_atomic(sum.oddities.not_first_unwritten), part.oddities.not_first_unwritten);
}

__device__ ScanTally scan_share(const ScanTarget& target, uint32_t blocks, bool wants_hash) {
  constexpr int kAtOnce = 4;
  const FloatBits bits = bits_of(static_cast<FloatFormat>(target.format));
  const auto* pairs = reinterpret_cast<const ulonglong2*>(target.address);
  const int64_t count = target.bytes / sizeof *pairs;
  const int64_t stride = int64_t{blocks} * kScanThreads;
  ScanTally tally{};
  // From the end, which its writer has left in the cache, to the start, which its reader needs first.
  for (int64_t last = count - 1 - (blockIdx.x * kScanThreads + threadIdx.x); last >= 0; last -= kAtOnce * stride) {
    uint64_t carries = 0;
#pragma unroll
    for (int each = 0; each < kAtOnce; each++) {
      const ulonglong2 pair = last >= each * stride ? pairs[last - each * stride] : ulonglong2{};
      carries |= bits.carries_of(pair.x) | bits.carries_of(pair.y);
    }
    if (!wants_hash && !bits.has_oddity(carries)) continue;
#pragma unroll 1
    for (int64_t at = last; at >= 0 && at > last - kAtOnce * stride; at -= stride) {
      const ulonglong2 pair = pairs[at];
      tally.add(pair.x, 2 * at, bits, wants_hash);
      tally.add(pair.y, 2 * at + 1, bits, wants_hash);
    }
  }
  if (blockIdx.x == 0 && threadIdx.x == 0)
    tally.add_rest(reinterpret_cast<const unsigned char*>(pairs), count * sizeof *pairs, target.bytes, bits,
                   wants_hash);
  for (int lane = 16; wants_hash && lane > 0; lane /= 2) tally.hash += __shfl_xor_sync(~0U, tally.hash, lane);
  if (threadIdx.x % 32 != 0) tally.hash = 0;
  return tally;
}

// False unless this block is the last.
__device__ bool join_blocks(Sum& sum, ScanTally& tally, uint32_t blocks) {
  add_atomically(sum.tally, tally);
  __threadfence();
  if (atomicAdd(&sum.blocks_done, 1) + 1 != blocks) return false;
  __threadfence();
  for (size_t word = 0; word < sizeof tally / sizeof(uint64_t); word++)
    reinterpret_cast<uint64_t*>(&tally)[word] = reinterpret_cast<volatile uint64_t*>(&sum.tally)[word];
  sum = {};
  return true;
}

template <int kTargets>
__device__ __forceinline__ void scan(const ScanJob<kTargets>& job) {
  __shared__ ScanTally of_block;
  const ScanTarget target = job.targets[blockIdx.y];
  const auto blocks = static_cast<uint32_t>(min(uint64_t{gridDim.x}, (target.bytes - 1) / kBytesPerScanBlock + 1));
  if (blockIdx.x >= blocks) return;
  const uint32_t ticket = job.first_ticket + blockIdx.y + (job.base != nullptr ? *job.base : 0);
  if (threadIdx.x == 0) of_block = {};
  if (job.marker != 0 && blockIdx.x + blockIdx.y + threadIdx.x == 0)
    *reinterpret_cast<volatile uint32_t*>(job.marker) = job.mark;
  const ScanTally own = scan_share(target, blocks, job.wants_hash != 0);
  __syncthreads();
  add_atomically(of_block, own);
  __syncthreads();
  if (threadIdx.x != 0 || (blocks > 1 && !join_blocks(sums[ticket % kScanResults], of_block, blocks))) return;
  ScanResult& result = job.results[ticket % kScanResults];
  if (of_block.kinds != 0) {
    result.oddities = of_block.oddities;
    __threadfence_system();
  }
  *reinterpret_cast<ulonglong2*>(&result) = {uint64_t{of_block.kinds} << 32 | ticket, of_block.hash};
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kScanThreads, 4) cudaguard_scan_few(const ScanJob<kFewTargets> job) {
  scan(job);
}
extern "C" __global__ void __launch_bounds__(kScanThreads, 4) cudaguard_scan_many(const ScanJob<kManyTargets> job) {
  scan(job);
}

}  // namespace cudaguard
