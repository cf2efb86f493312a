#include "hooks/handlers.h"
#include "state/recorder.h"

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
void explain_shaped_copy(Call& call, const Copy* pointer) {
  call.forward_waiting();
  const std::optional<Copy> copy = call.refused() ? peek(pointer) : std::nullopt;
  if (!copy) return;
  auto to = operand(copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstPitch,
                    copy->dstY * copy->dstPitch + copy->dstXInBytes);
  auto from = operand(copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcPitch,
                      copy->srcY * copy->srcPitch + copy->srcXInBytes);
  if (!to || !from) return;
  Transfer transfer{*to, from, copy->WidthInBytes, copy->Height};
  if constexpr (requires { copy->Depth; }) {
    transfer.slices = copy->Depth;
    transfer.destination.rows_in_slice = copy->dstHeight;
    transfer.destination.address += copy->dstZ * copy->dstHeight * copy->dstPitch;
    transfer.source->rows_in_slice = copy->srcHeight;
    transfer.source->address += copy->srcZ * copy->srcHeight * copy->srcPitch;
  }
  call.describe(text("{} x {} x {} bytes", transfer.width, transfer.rows, transfer.slices));
  call.explain(check_transfer(transfer));
}

}  // namespace

void on_transfer(Call& call, const Transfer& transfer, CUstream stream) {
  if (!on_handle_use(call, {stream}) || call.forward_waiting()) return;
  if (call.refused() && call.code() == CUDA_ERROR_INVALID_VALUE) call.explain(check_transfer(transfer));
}

void on_copy_to_host(Call& call, const Transfer& transfer) {
  const Time asked = now();
  on_transfer(call, transfer);
  if (call.forward() && transfer.width != 0) record_stream_synchronized(named_stream(call, nullptr), asked);
}

void on_shaped_copy(Call& call, const CUDA_MEMCPY2D* copy) { explain_shaped_copy(call, copy); }

void on_shaped_copy(Call& call, const CUDA_MEMCPY3D* copy) { explain_shaped_copy(call, copy); }

void on_runtime_copy_2d(Call& call, const Transfer& transfer) {
  if (call.refused() && call.code() == cudaErrorInvalidPitchValue) call.explain(check_transfer(transfer));
}

}  // namespace cudaguard
