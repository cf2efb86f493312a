#include "hooks/deep_checks.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/recording.h"

namespace cudaguard {
namespace {

// Nothing for a CUDA array, which has no address.
std::optional<Operand> operand(CUmemorytype type, const void* on_host, CUdeviceptr on_device, size_t pitch,
                               size_t offset) {
  if (type == CU_MEMORYTYPE_ARRAY) return std::nullopt;
  const uintptr_t base = type == CU_MEMORYTYPE_HOST ? address_of(on_host) : on_device;
  return Operand{base != 0 ? base + offset : 0, type == CU_MEMORYTYPE_DEVICE, pitch};
}

template <class Copy>
std::optional<Transfer> transfer_of(const Copy& copy) {
  auto to = operand(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstPitch,
                    copy.dstY * copy.dstPitch + copy.dstXInBytes);
  auto from = operand(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcPitch,
                      copy.srcY * copy.srcPitch + copy.srcXInBytes);
  if (!to || !from) return std::nullopt;
  Transfer transfer{*to, from, copy.WidthInBytes, copy.Height};
  if constexpr (requires { copy.Depth; }) {
    transfer.slices = copy.Depth;
    transfer.destination.rows_in_slice = copy.dstHeight;
    transfer.destination.address += copy.dstZ * copy.dstHeight * copy.dstPitch;
    transfer.source->rows_in_slice = copy.srcHeight;
    transfer.source->address += copy.srcZ * copy.srcHeight * copy.srcPitch;
  }
  return transfer;
}

void forward_transfer(Call& call, const Transfer& transfer) {
  if (is_deep(call) && fails_bare(transfer)) call.answer(CUDA_ERROR_INVALID_VALUE);
  call.forward_waiting();
  if (is_deep(call)) report_damage();
  if (call.refused() && call.code() == CUDA_ERROR_INVALID_VALUE) call.explain(check_transfer(transfer));
}

template <class Copy>
void forward_shaped_copy(Call& call, const Copy* copy) {
  const std::optional<Transfer> transfer = copy != nullptr ? transfer_of(*copy) : std::nullopt;
  if (!transfer) return;
  forward_transfer(call, *transfer);
  if (!call.forward()) call.describe(text("{} x {} x {} bytes", transfer->width, transfer->rows, transfer->slices));
}

}  // namespace

void on_transfer(Call& call, const Transfer& transfer, CUstream stream) {
  stream = named_stream(call, stream);
  if (!on_handle_use(call, {stream})) return;
  if (is_deep(call) && transfer.source && !fails_bare(transfer) && !capture_of(stream))
    check_before_copy_to_host(transfer, stream);
  forward_transfer(call, transfer);
}

void on_copy_to_host(Call& call, const Transfer& transfer) {
  const Time asked = now();
  on_transfer(call, transfer);
  if (call.forward() && transfer.width != 0) record_stream_synchronized(named_stream(call, nullptr), asked);
}

void on_shaped_copy(Call& call, const CUDA_MEMCPY2D* copy) { forward_shaped_copy(call, copy); }

void on_shaped_copy(Call& call, const CUDA_MEMCPY3D* copy) { forward_shaped_copy(call, copy); }

void on_runtime_copy_2d(Call& call, const Transfer& transfer) {
  if (call.refused() && call.code() == cudaErrorInvalidPitchValue) call.explain(check_transfer(transfer));
}

}  // namespace cudaguard
