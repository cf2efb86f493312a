#include "hooks/deep_memory.h"

#include "gpu/driver.h"
#include "hooks/deep_checks.h"
#include "report/sink.h"
#include "state/graphs.h"
#include "state/guarded_memory.h"

namespace cudaguard {
namespace {

// One large block would push all others out. Once really freed it is unmapped, so a write to it faults.
constexpr uint64_t kLargestQuarantined = kQuarantineBytes / 4;

void give_back(const std::vector<Quarantined>& blocks, bool wait) {
  for (const auto& [allocation, in_stream_order] : blocks) {
    const InContext in(allocation.context);
    const auto kernels = zone_kernels(allocation.context);
    if (!kernels) continue;
    CUstream stream = in_stream_order ? kernels->trailing_stream() : kernels->own_stream();
    const auto [front, tail] = red_zones(allocation);
    kernels->check(stream, std::array{front, body(allocation, Pattern::freed), tail});
    if (in_stream_order) driver().free_async(allocation.real_address(), stream);
    if (wait || !in_stream_order) driver().synchronize_stream(stream);
    report_damage();
    if (!in_stream_order) driver().free(allocation.real_address());
  }
}

bool refuses(const Operand& operand, const Transfer& transfer) {
  const auto allocation = live_allocation_at(operand.address);
  if (!allocation) return is_hidden_memory(operand.address);
  return allocation->is_padded() && span_of(operand, transfer) > allocation->end() - operand.address;
}

}  // namespace

bool forward_padded(Call& call, size_t& amount, size_t extra) {
  CUcontext context = current_context();
  if (amount == 0 || amount > SIZE_MAX / 2 || context == nullptr) return false;
  if (!zone_kernels(context)) {
    if (static std::atomic<bool> warned{false}; !warned.exchange(true)) {
      warn("deep mode's kernels did not load on this GPU; going on without red zones");
    }
    return false;
  }
  check_all_at_exit();
  amount += extra;
  const bool allocated = call.forward();
  amount -= extra;
  if (call.code() == CUDA_ERROR_OUT_OF_MEMORY) call.forward_again();
  return allocated;
}

void lay_out_zones(Allocation& allocation, CUstream stream) {
  allocation.front = options().red_zones == RedZones::both ? kRedZoneBytes : 0;
  allocation.tail = kRedZoneBytes;
  allocation.address += allocation.front;
  const auto kernels = zone_kernels(allocation.context);
  const auto [front, tail] = red_zones(allocation);
  kernels->fill(stream != nullptr ? stream : kernels->own_stream(),
                std::array{front, body(allocation, Pattern::fresh), tail});
  const RelaxedCapture relaxed;
  if (stream == nullptr) driver().synchronize_stream(kernels->own_stream());
}

void free_padded(Call& call, CUdeviceptr& address, const Allocation& allocation, CUstream stream) {
  const auto really_free = [&] {
    address = allocation.real_address();
    call.forward_waiting();
    address = allocation.address;
  };
  // During a capture, waiting for the GPU would break it; the driver decides whether the free itself does.
  const bool can_check = stream != nullptr ? allocation.context == current_context() : !any_capture();
  if (!can_check || allocation.context == nullptr || allocation.kind == MemoryKind::imported) return really_free();

  const InContext in(allocation.context);
  const auto kernels = zone_kernels(allocation.context);
  CUstream queue = stream != nullptr ? stream : kernels->own_stream();
  const bool keeps = allocation.size <= kLargestQuarantined;
  const bool idle = stream != nullptr || (call.wait([] { return driver().synchronize_context(); }));
  if (!idle || !kernels->check(queue, red_zones(allocation))) return really_free();
  if (keeps) kernels->fill(queue, std::array{body(allocation, Pattern::freed)});
  if (stream == nullptr) driver().synchronize_stream(queue);
  report_damage();
  if (!keeps) return really_free();

  if (stream != nullptr) kernels->trail(stream);
  call.answer(CUDA_SUCCESS);
  const RelaxedCapture relaxed;
  give_back(quarantine({allocation, stream != nullptr}), false);
}

bool release_quarantine(CUcontext context) {
  const RelaxedCapture relaxed;
  const std::vector<Quarantined> blocks = empty_quarantine(context);
  give_back(blocks, true);
  return !blocks.empty();
}

bool is_hidden_memory(uintptr_t address) { return quarantined_at(address) || owner_of_red_zone(address); }

bool fails_bare(const Transfer& transfer) {
  if (transfer.width == 0 || transfer.rows == 0 || transfer.slices == 0) return false;
  return refuses(transfer.destination, transfer) || (transfer.source && refuses(*transfer.source, transfer));
}

}  // namespace cudaguard
