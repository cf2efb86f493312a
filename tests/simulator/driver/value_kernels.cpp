// What the kernel that scans values does, on the host, and the arithmetic of programs/values.cu.
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "kernels/values.h"
#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

namespace simulator {

void run_scan_kernel(const Shape& shape, const std::string& arguments, CUstream stream) {
  using namespace cudaguard;
  ScanJob<kManyTargets> job{};
  std::memcpy(&job, arguments.data(), std::min(sizeof job, arguments.size()));
  if (job.marker != 0) __atomic_store_n(reinterpret_cast<uint32_t*>(job.marker), job.mark, __ATOMIC_RELEASE);
  uint32_t ticket = job.first_ticket;
  if (job.base != nullptr)
    ticket += *reinterpret_cast<uint32_t*>(contents_of(reinterpret_cast<CUdeviceptr>(job.base), 4));
  for (const ScanTarget& target : std::span(job.targets, shape[0][1])) {
    const Block* block = nullptr;
    const char* bytes = contents_of(target.address, target.bytes, &block);
    if (bytes == nullptr || block->kind != Kind::device || block->device != stream->context->device) {
      stream->faulted = true;
      state().unnoticed_fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      return;
    }
    // Reading gigabytes would take the simulator too long.
    ScanTally tally{};
    tally.add_rest(reinterpret_cast<const unsigned char*>(bytes), 0, std::min<uint64_t>(target.bytes, 64 << 10),
                   bits_of(static_cast<FloatFormat>(target.format)), job.wants_hash != 0);
    ScanResult& result = job.results[ticket % kScanResults];
    result.kinds = tally.kinds;
    result.hash = tally.hash;
    result.oddities = tally.oddities;
    __atomic_store_n(&result.ticket, ticket++, __ATOMIC_RELEASE);
  }
}

// (float* out, const float* a, const float* b, int count)
void run_arithmetic(const std::string& name, const Shape& shape, const std::string& arguments) {
  struct {
    std::array<CUdeviceptr, 3> buffers;
    int count;
  } job{};
  std::memcpy(&job, arguments.data(), std::min(sizeof job, arguments.size()));
  const auto floats = [&](size_t index) {
    return reinterpret_cast<float*>(contents_of(job.buffers.at(index), job.count * sizeof(float)));
  };
  const auto is = [&](const char* part) { return name.find(part) != std::string::npos; };
  static int launches = 0;
  launches++;
  // Those of integers have a thread for each element, and may have too few.
  const int count = is("integers") ? std::min(job.count, static_cast<int>(shape[1][0])) : job.count;
  for (int at = 0; at < count; at++) {
    for (const size_t index : {1, 2, 0}) {
      if (index == 2 && is("root")) continue;
      const auto kind = index == 0 ? cudaguard::AccessKind::write : cudaguard::AccessKind::read;
      show_to_patch(index, job.buffers.at(index) + at * sizeof(float), sizeof(float), kind);
    }
    const float a = floats(1)[at];
    if (is("integers")) {
      floats(0)[at] = std::bit_cast<float>(std::bit_cast<uint32_t>(a) * (is("doubled") ? 2 : 1));
      continue;
    }
    const float b = floats(2)[at];
    const float result = is("divide")   ? a / b
                         : is("times")  ? a * b
                         : is("root")   ? std::sqrt(a)
                         : is("exp")    ? std::exp(a)
                         : is("choose") ? (std::isfinite(a) ? a : b)
                                        : a + static_cast<float>(launches);
    // The GPU gives every NaN that it computes the same bits.
    floats(0)[at] = std::isnan(result) ? std::bit_cast<float>(0x7FFFFFFF) : result;
  }
}

}  // namespace simulator
