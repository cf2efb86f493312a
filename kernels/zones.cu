// Deep mode's kernels. They use nothing newer than sm_50, so that their PTX serves old GPUs and drivers.
#include "zones.h"

namespace cudaguard {
namespace {

constexpr uint64_t kGranule = sizeof(uint4);

__device__ uint8_t expected_byte(const Zone& zone, uint64_t address) {
  return static_cast<uint16_t>(zone.pattern) >> (address % 2 * 8);
}

__device__ uint32_t expected_word(const Zone& zone) { return static_cast<uint16_t>(zone.pattern) * 0x10001U; }

__device__ bool is_whole(const Zone& zone, uint64_t granule) {
  return granule >= zone.begin && granule + kGranule <= zone.begin + zone.size;
}

// Visits this thread's share of the aligned 16-byte pieces that overlap the zone, for as long as `visit` says true.
template <class Visit>
__device__ void for_each_granule(const Zone& zone, Visit visit) {
  const uint64_t step = kGranule * blockDim.x * gridDim.y;
  uint64_t granule = zone.begin / kGranule * kGranule + kGranule * (blockIdx.y * blockDim.x + threadIdx.x);
  while (granule < zone.begin + zone.size && visit(granule)) granule += step;
}

template <class Visit>
__device__ void for_each_byte(const Zone& zone, uint64_t granule, Visit visit) {
  const uint64_t end = min(granule + kGranule, zone.begin + zone.size);
  for (uint64_t address = max(granule, zone.begin); address < end; address++) {
    visit(address, *reinterpret_cast<uint8_t*>(address));
  }
}

template <class Visit>
__device__ void for_each_changed_byte(const Zone& zone, uint64_t granule, Visit visit) {
  if (is_whole(zone, granule)) {
    const uint4 found = *reinterpret_cast<const uint4*>(granule);
    const uint32_t word = expected_word(zone);
    if (found.x == word && found.y == word && found.z == word && found.w == word) return;
  }
  for_each_byte(zone, granule, [&](uint64_t address, uint8_t& byte) {
    if (byte != expected_byte(zone, address)) visit(address, byte);
  });
}

__device__ void log_damage(const ZoneJob& job, const Zone& zone, uint64_t first, uint64_t last) {
  const uint32_t position = atomicAdd(&job.log->count, 1);
  Damage& entry = job.log->entries[position % kDamageLogSize];
  entry = {zone, job.culprit, first, last, 0};
  __threadfence_system();
  *static_cast<volatile uint32_t*>(&entry.ticket) = position + 1;
}

}  // namespace

extern "C" __global__ void cudaguard_fill(ZoneJob job) {
  const Zone zone = job.zones[blockIdx.x];
  const uint32_t word = expected_word(zone);
  for_each_granule(zone, [&](uint64_t granule) {
    if (is_whole(zone, granule)) {
      *reinterpret_cast<uint4*>(granule) = {word, word, word, word};
    } else {
      for_each_byte(zone, granule, [&](uint64_t address, uint8_t& byte) { byte = expected_byte(zone, address); });
    }
    return true;
  });
}

// Repairs what it finds, so that the next launch is not blamed for it too.
extern "C" __global__ void cudaguard_check(ZoneJob job) {
  __shared__ unsigned long long first;
  __shared__ unsigned long long last;
  const Zone zone = job.zones[blockIdx.x];
  if (threadIdx.x == 0) first = ~0ULL, last = 0;
  __syncthreads();
  for_each_granule(zone, [&](uint64_t granule) {
    for_each_changed_byte(zone, granule, [&](uint64_t address, uint8_t& byte) {
      byte = expected_byte(zone, address);
      if (address < first) atomicMin(&first, address);
      if (address > last) atomicMax(&last, address);
    });
    return true;
  });
  __syncthreads();
  if (threadIdx.x == 0 && last != 0) log_damage(job, zone, first, last);
}

// One block, since it nearly always stops at the first bytes.
extern "C" __global__ void cudaguard_find_unwritten(ZoneJob job) {
  __shared__ volatile bool written;
  const Zone zone = job.zones[blockIdx.x];
  if (threadIdx.x == 0) written = false;
  __syncthreads();
  for_each_granule(zone, [&](uint64_t granule) {
    for_each_changed_byte(zone, granule, [&](uint64_t, uint8_t&) { written = true; });
    return !written;
  });
  __syncthreads();
  if (threadIdx.x == 0 && !written) log_damage(job, zone, zone.begin, zone.begin + zone.size - 1);
}

}  // namespace cudaguard
